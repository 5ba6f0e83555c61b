// dlopen and dlsym take names, so a file that reaches the driver has "libcuda.so.1" or "cuInit" in
// its data. Both kinds are sought, since a compiler may turn a short name into instructions, and a
// program may put a library's name together at run time.
#include "formats/cuda/sign_search.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"
#include "formats/byte_search.h"
#include "formats/cuda/cubin.h"
#include "model/version.h"

namespace kernfit::formats {
namespace {

// How far the bytes on either side of a needle are looked at.
constexpr std::size_t kSignContext = 256;

struct Surroundings {
  std::string_view before;
  std::string_view after;
};

bool is_letter_or_digit(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

bool names_driver(const Surroundings& at) {
  return (at.before.ends_with("libc") && at.after.starts_with("so")) ||
         (at.before.ends_with("nvc") && at.after.starts_with("dll"));
}

// Not "icuInit" or "cuInitialise".
bool names_cu_init(const Surroundings& at) {
  return at.before.ends_with('c') && at.after.starts_with('\0') &&
         (at.before.size() < 2 || !is_letter_or_digit(at.before[at.before.size() - 2]));
}

bool names_nvrtc(const Surroundings& at) {
  return at.before.ends_with("libn") ||
         (at.before.ends_with('n') &&
          (at.after.starts_with("64_") || at.after.starts_with("CompileProgram")));
}

bool names_nvenc(const Surroundings& at) {
  return at.before.ends_with('N');
}

// FFmpeg's messages about NVENC's version.
bool is_nvenc_message(const Surroundings& at) {
  return (at.before.ends_with("Loaded N") && at.after.starts_with("version")) ||
         (at.before.ends_with("driver for n") && at.after.starts_with("is %s"));
}

// A compiler's own data has the .target directive too, but without an architecture after it.
bool starts_ptx(const Surroundings& at) {
  const std::string_view target =
      at.after.substr(std::min(at.after.find_first_not_of(" \t"), at.after.size()));
  return target.starts_with("sm_") && target.size() > 3 &&
         std::isdigit(static_cast<unsigned char>(target[3])) != 0 &&
         contains(at.before, ".version");
}

bool starts_cubin(const Surroundings& at) {
  return looks_like_cubin("\177ELF" + std::string(at.after.substr(0, 16)));
}

struct Needle {
  std::string_view text;
  GpuSign sign;
  bool (*confirms)(const Surroundings&);
};

// find_bytes filters by a needle's first and fourth bytes, so each starts where those are a rare
// pair.
constexpr auto kNeedles = std::to_array<Needle>({
    {"uda.", GpuSign::kDriver, names_driver},
    {"uInit", GpuSign::kDriver, names_cu_init},
    {"vrtc", GpuSign::kNvrtc, names_nvrtc},
    {"vEncodeAPICreateInstance", GpuSign::kNvenc, names_nvenc},
    {"venc ", GpuSign::kNvenc, is_nvenc_message},
    {".target", GpuSign::kPtx, starts_ptx},
    {"\177ELF", GpuSign::kCubin, starts_cubin},
});

// The driver version that FFmpeg's NVENC needs. FFmpeg prints it with "%s", so it is a separate
// string, which linkers place near the messages.
std::string driver_beside(const Surroundings& at) {
  constexpr int kFirstWithNvenc = 300;
  for (const std::string_view side : {at.after, at.before}) {
    const std::vector<std::string_view> texts = split(side, '\0');
    // The first and the last are cut off.
    for (std::size_t i = 1; i + 1 < texts.size(); ++i) {
      const auto driver = texts[i].find('.') == 3 ? DriverVersion::parse(texts[i]) : std::nullopt;
      if (driver && driver->branch() >= kFirstWithNvenc) return driver->str();
    }
  }
  return "";
}

}  // namespace

SignWindow::SignWindow(io::Window& window, io::Range starts, bool is_on)
    : window_(window), starts_(starts), is_on_(is_on), searched_(starts.offset) {
  if (is_on_ && starts.offset > 0)
    view(starts.offset - std::min<std::uint64_t>(starts.offset, kSignContext), kSignContext);
}

std::string_view SignWindow::view(std::uint64_t offset, std::size_t wanted) {
  const std::string_view bytes = window_.view(offset, wanted);
  last_view_ = offset;
  const std::uint64_t end = std::min(offset + bytes.size(), starts_.end() + kSignContext);
  if (!is_on_ || end <= std::max(held_end_, offset)) return bytes;
  if (offset > held_end_) {
    search(held_end_);
    held_.clear();
    held_end_ = offset;
  }
  held_ += bytes.substr(held_end_ - offset, end - held_end_);
  held_end_ = end;
  if (held_.size() > 2 * kSignContext) {
    search(held_end_ - kSignContext);
    held_.erase(0, held_.size() - 2 * kSignContext);
  }
  return bytes;
}

std::vector<SignAt> SignWindow::finish() {
  // A sign may reach past the last start. A stream is searched whole, and cannot go back.
  if (is_on_ && starts_.end() < size() && held_end_ >= last_view_) view(held_end_, kSignContext);
  if (is_on_) search(held_end_);
  return std::move(found_);
}

void SignWindow::search(std::uint64_t end) {
  constexpr std::size_t kMostOfEach = 4096;
  const std::uint64_t start = held_end_ - held_.size();
  const std::uint64_t first = std::max(searched_, start);
  end = std::min(end, starts_.end());
  if (first >= end) return;
  searched_ = end;
  const std::string_view bytes = held_;
  for (const Needle& needle : kNeedles) {
    const std::string_view area = bytes.substr(0, end - start + needle.text.size() - 1);
    std::size_t& times = times_found_[needle.text];
    for (std::size_t at = first - start; times < kMostOfEach; ++at) {
      const std::size_t further = find_bytes(area.substr(at), needle.text);
      if (further == std::string_view::npos) break;
      at += further;
      const Surroundings around{bytes.substr(0, at).substr(at - std::min(at, kSignContext)),
                                bytes.substr(at, kSignContext).substr(needle.text.size())};
      if (!needle.confirms(around)) continue;
      ++times;
      found_.push_back({start + at, needle.sign,
                        needle.confirms == is_nvenc_message ? driver_beside(around) : ""});
    }
  }
}

bool has_plenty_of_fatbins(const Layout& layout) {
  return std::ranges::any_of(layout.sections, [](const DataSection& section) {
    return section.use != SectionUse::kData && section.use != SectionUse::kSymbolNames &&
           section.range.size >= kPlentyOfFatbins;
  });
}

void add_signs(const std::vector<SignAt>& found, const Layout& layout, const Sweep& sweep,
               IndirectUse& use) {
  std::uint64_t in_fatbins = 0;
  for (const Fatbin& fatbin : sweep.fatbins) in_fatbins += fatbin.range.size;
  if (in_fatbins >= kPlentyOfFatbins || has_plenty_of_fatbins(layout)) return;
  const auto holder_of = [](const auto& sorted, std::uint64_t offset) {
    const auto next = std::ranges::partition_point(
        sorted, [&](const auto& each) { return each.range.end() <= offset; });
    return next != sorted.end() && next->range.holds(offset) ? &*next : nullptr;
  };
  for (const SignAt& each : found) {
    const DataSection* section = holder_of(layout.sections, each.offset);
    if (section == nullptr || section->use != SectionUse::kData ||
        holder_of(sweep.fatbins, each.offset) != nullptr)
      continue;
    use.signs.insert(each.sign);
    use.nvenc_driver = std::max(use.nvenc_driver, each.nvenc_driver);
  }
}

}  // namespace kernfit::formats
