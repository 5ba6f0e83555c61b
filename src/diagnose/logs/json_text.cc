#include "diagnose/logs/json_text.h"

#include <re2/re2.h>

#include <algorithm>
#include <istream>
#include <nlohmann/json.hpp>

#include "base/secrets/secret_words.h"
#include "base/text.h"
#include "io/bytes.h"

namespace kernfit::diagnose {
namespace {

class PieceBuffer final : public std::streambuf {
 public:
  PieceBuffer(std::string_view start, const std::function<std::string_view()>& next) : next_(next) {
    offer(start);
  }

  // The JSON parser buffers all that it has read since its last string or number began. Call this
  // when it has dropped that buffer.
  void note_release() { held_ = 0; }

 private:
  int_type underflow() override {
    constexpr std::size_t kMostHeld = 64 * kMiB;
    // The parser's error message would spell out each control character in this many bytes.
    constexpr std::size_t kBytesPerControl = 8;
    if (held_ > kMostHeld) throw ReadError("a notebook with a value of more than 64 MiB");
    const std::string_view piece = next_();
    const std::size_t controls =
        std::ranges::count_if(piece, [](unsigned char byte) { return byte < ' '; });
    held_ += piece.size() + controls * kBytesPerControl;
    offer(piece);
    return gptr() == egptr() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  void offer(std::string_view piece) {
    char* begin = const_cast<char*>(piece.data());
    setg(begin, begin, begin + piece.size());
  }

  const std::function<std::string_view()>& next_;
  std::size_t held_ = 0;
};

// Builds no document, so a notebook full of pictures takes little memory.
class OutputFinder final : public nlohmann::json::json_sax_t {
 public:
  OutputFinder(PieceBuffer& buffer, const std::function<void(std::string_view)>& take)
      : buffer_(buffer), take_(take) {}

  bool key(std::string& name) override {
    if (is_text_) take_("\n");
    is_text_ = name == "text" || name == "text/plain";
    is_line_ = name == "traceback" || name == "evalue";
    return release();
  }

  bool string(std::string& value) override {
    if (is_text_ || is_line_) take_(value);
    if (is_line_) take_("\n");
    return release();
  }

  bool number_integer(std::int64_t /*value*/) override { return release(); }
  bool number_unsigned(std::uint64_t /*value*/) override { return release(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return release(); }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return nest(1); }
  bool start_array(std::size_t /*size*/) override { return nest(1); }
  bool end_object() override { return nest(-1); }
  bool end_array() override { return nest(-1); }

  bool parse_error(std::size_t byte, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    throw ReadError("a notebook that is cut off or damaged at byte " + std::to_string(byte));
  }

 private:
  bool release() {
    buffer_.note_release();
    return true;
  }

  bool nest(int levels) {
    constexpr int kDeepest = 64;
    depth_ += levels;
    if (depth_ > kDeepest) throw ReadError("a notebook that is nested more than 64 levels deep");
    return true;
  }

  PieceBuffer& buffer_;
  const std::function<void(std::string_view)>& take_;
  bool is_text_ = false;
  bool is_line_ = false;
  int depth_ = 0;
};

std::string unquote_json(const std::string& quoted) {
  const auto value = nlohmann::json::parse(quoted, nullptr, false);
  return value.is_string() ? value.get<std::string>() : quoted;
}

}  // namespace

std::optional<std::string> unwrap_json_line(std::string_view line) {
  static const RE2 kStart(R"(\s*(\[?\{\s*"|\["|"[\w.@-]+"\s*:\s*"|".*\\n",?$))", RE2::Latin1);
  static const RE2 kString(R"re((?:"([\w.@-]+)"\s*:\s*)?("(?:[^"\\]|\\.)*"))re", RE2::Latin1);
  static const RE2 kMessageKey("(?i)log|msg|message|text|textPayload|line|event|error|exception");
  static const RE2 kFactKey("(?i)gpu|driver|cuda|capability");
  re2::StringPiece rest(line.data(), line.size());
  if (!kStart.Match(rest, 0, rest.size(), RE2::ANCHOR_START, nullptr, 0)) return std::nullopt;
  std::string text;
  std::string key;
  std::string quoted;
  while (RE2::FindAndConsume(&rest, kString, &key, &quoted)) {
    const std::string value = unquote_json(quoted);
    if (secrecy_of(key) == Secrecy::kSure) continue;
    // Times, levels and the like are dropped, or they would separate a message from its next line.
    if (RE2::PartialMatch(key, kFactKey)) {
      text += key + ": ";
    } else if (!RE2::FullMatch(key, kMessageKey) &&
               (!contains(value, " ") || contains(key, "time"))) {
      continue;
    }
    text += value + (value.ends_with('\n') ? "" : "\n");
  }
  // A message may follow a record that was printed without a line end.
  static const RE2 kAfterRecord(R"([^"]*?[}\]] *([A-Za-z].* .*))", RE2::Latin1);
  std::string after;
  if (RE2::FullMatch(rest, kAfterRecord, &after)) text += after + "\n";
  return text;
}

bool is_notebook(std::string_view start) {
  static const RE2 kNotebook(
      R"re(^\s*\{\s*"(cells|nbformat|metadata)"(?s:.*)"(cell_type|nbformat)"\s*:)re", RE2::Latin1);
  return RE2::PartialMatch(re2::StringPiece(start.data(), start.size()), kNotebook);
}

void read_notebook(std::string_view start, const std::function<std::string_view()>& next,
                   const std::function<void(std::string_view)>& take) {
  PieceBuffer buffer(start, next);
  std::istream stream(&buffer);
  OutputFinder finder(buffer, take);
  nlohmann::json::sax_parse(stream, &finder);
}

}  // namespace kernfit::diagnose
