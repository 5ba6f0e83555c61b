#include "io/net/remote_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <mutex>
#include <optional>
#include <thread>

#include "base/progress.h"
#include "io/archive/members.h"
#include "io/net/connection.h"
#include "io/temporary_file.h"

namespace kernfit::io {
namespace {

constexpr std::uint64_t kLargestDownload = 64 * kGiB;
constexpr int kPartialContent = 206;

template <class Action>
auto with_retries(const Action& action) {
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    try {
      return action();
    } catch (const PassingError& error) {
      if (attempt == kAttempts) {
        throw ArchiveError(fmt::format("{} ({} attempts)", error.what(), kAttempts));
      }
    } catch (const ReadError& error) {
      throw ArchiveError(error.what());
    }
    std::this_thread::sleep_for(attempt * std::chrono::milliseconds(300));
  }
}

std::uint64_t number_after(std::string_view text, std::size_t position) {
  std::uint64_t number = 0;
  if (position < text.size()) std::from_chars(&text[position], text.data() + text.size(), number);
  return number;
}

// A response, and how far into the file it has come.
struct Transfer {
  std::unique_ptr<HttpResponse> response;
  std::uint64_t position = 0;
  std::uint64_t file_size = 0;  // zero if the server sends the whole file and no range

  void fill(std::span<char> out) {
    while (!out.empty()) {
      const std::size_t got = response->read(out);
      if (got == 0) throw PassingError("the download was cut off");
      out = out.subspan(got);
      position += got;
    }
  }

  void skip_to(std::uint64_t offset) {
    for (std::string skipped; position < offset; fill(skipped)) {
      skipped.resize(std::min<std::uint64_t>(offset - position, 64 * kKiB));
    }
  }
};

void throw_if_passing(int status) {
  if (status >= 500 || status == 408 || status == 429)
    throw PassingError(fmt::format("the server answered HTTP {}", status));
}

Transfer start_transfer(const Url& url, std::uint64_t offset, const HttpSettings& settings) {
  Transfer transfer{http_get(url, {fmt::format("Range: bytes={}-", offset)}, settings)};
  const int status = transfer.response->status();
  if (status == kPartialContent) {
    const std::string range = transfer.response->header("Content-Range");  // bytes 0-9/10
    transfer.position = number_after(range, range.find_first_of("0123456789"));
    transfer.file_size = number_after(range, range.find('/') + 1);
    if (transfer.position > offset) throw ReadError("the server sent another range than was asked");
  } else if (status != 200) {
    throw_if_passing(status);
    std::string message = fmt::format("the server answered HTTP {}", status);
    if (status == 404) message += ": there is no such file";
    if (status == 401 || status == 403) message += ": access is refused";
    throw ReadError(message);
  }
  return transfer;
}

// Keeps a few responses open, so that reading on from where one stands needs no new request.
class RangedFile final : public ByteSource {
 public:
  RangedFile(Url url, HttpSettings settings, Transfer first)
      : url_(std::move(url)), settings_(std::move(settings)), size_(first.file_size) {
    idle_.push_back(std::move(first));
  }

  std::uint64_t size() const override { return size_; }

  void fill(std::uint64_t offset, std::span<char> out) const override {
    if (out.empty()) return;
    std::optional<Transfer> near = take_transfer_before(offset);
    Transfer used = with_retries([&] {
      Transfer transfer = near ? std::move(*near) : start_transfer(url_, offset, settings_);
      near.reset();
      if (transfer.file_size != size_)
        throw ReadError("it changed on the server while it was read");
      transfer.skip_to(offset);
      transfer.fill(out);
      return transfer;
    });
    constexpr std::size_t kMostIdle = 6;
    const std::lock_guard lock(mutex_);
    if (used.position < size_) idle_.push_back(std::move(used));
    if (idle_.size() > kMostIdle) idle_.erase(idle_.begin());
  }

 private:
  std::optional<Transfer> take_transfer_before(std::uint64_t offset) const {
    const std::lock_guard lock(mutex_);
    // The distance to one that is past the offset wraps around, and so is the largest.
    const auto nearest = std::min_element(idle_.begin(), idle_.end(), [&](auto& a, auto& b) {
      return offset - a.position < offset - b.position;
    });
    if (nearest == idle_.end() || offset - nearest->position > kMiB) return std::nullopt;
    Transfer transfer = std::move(*nearest);
    idle_.erase(nearest);
    return transfer;
  }

  Url url_;
  HttpSettings settings_;
  std::uint64_t size_;
  mutable std::mutex mutex_;
  mutable std::vector<Transfer> idle_;  // the longest unused first
};

std::unique_ptr<ByteSource> download(HttpResponse& response, const HttpSettings& settings) {
  TemporaryFile file(settings.first_of({"TMPDIR"}));
  const std::uint64_t stated = number_after(response.header("Content-Length"), 0);
  reading_progress().total += stated;
  std::string block(256 * kKiB, '\0');
  std::uint64_t total = 0;
  while (const std::size_t got = response.read(block)) {
    if (std::max(stated, total += got) > kLargestDownload) {
      throw ReadError("too large: the download is over 64 GiB");
    }
    file.write({block.data(), got});
    if (stated > 0) reading_progress().done += got;
  }
  return file.finish();
}

}  // namespace

std::unique_ptr<ByteSource> open_remote_file(const std::string& address,
                                             const HttpSettings& settings) {
  const Url url = Url::parse(address);
  return with_retries([&]() -> std::unique_ptr<ByteSource> {
    Transfer first = start_transfer(url, 0, settings);
    if (first.file_size == 0) return download(*first.response, settings);
    return std::make_unique<RangedFile>(url, settings, std::move(first));
  });
}

Document fetch_document(const Url& url, const std::vector<std::string>& headers,
                        const HttpSettings& settings) {
  return with_retries([&] {
    const std::unique_ptr<HttpResponse> response = http_get(url, headers, settings);
    Document document{response->status(), ""};
    throw_if_passing(document.status);
    std::string block(64 * kKiB, '\0');
    while (const std::size_t got = document.status == 200 ? response->read(block) : 0) {
      if (document.body.size() > kLargestText)
        throw ReadError("too large: the server's answer is over 32 MiB");
      document.body.append(block, 0, got);
    }
    return document;
  });
}

}  // namespace kernfit::io
