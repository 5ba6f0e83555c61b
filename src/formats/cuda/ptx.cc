#include "formats/cuda/ptx.h"

#include <cctype>

#include "base/text.h"

namespace kernfit::formats {
namespace {

// Splits PTX into words and single punctuation marks, dropping comments and strings.
class Tokens {
 public:
  explicit Tokens(io::Window& window) : window_(window) {
    constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
    if (window.view(0, kByteOrderMark.size()).starts_with(kByteOrderMark)) {
      offset_ = kByteOrderMark.size();
    }
  }

  // Empty at the end. Valid until the next call.
  std::string_view next() {
    token_.clear();
    while (token_.empty() && peek() != '\0') {
      const char first = take();
      if (is_word_letter(first)) {
        token_ = first;
        take_while(is_word_letter);
      } else if (first == '/' && peek() == '/') {
        take_while([](char letter) { return letter != '\n' && letter != '\r'; });
        if (!toolkit_) toolkit_ = toolkit_in_banner(token_);
        token_.clear();
      } else if (first == '/' && peek() == '*') {
        skip_block_comment();
      } else if (first == '"') {
        take_while([](char letter) { return letter != '"' && letter != '\n'; });
        take();
        token_.clear();
      } else if (std::isspace(static_cast<unsigned char>(first)) == 0) {
        token_ = first;
      }
    }
    return token_;
  }

  std::optional<ToolkitVersion> toolkit() const { return toolkit_; }

 private:
  static bool is_word_letter(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' ||
           letter == '.' || letter == '$' || letter == '%';
  }

  char peek() {
    if (ahead_.empty()) {
      ahead_ = window_.view(offset_, 1);
      offset_ += ahead_.size();
    }
    return ahead_.empty() ? '\0' : ahead_.front();
  }

  char take() {
    const char letter = peek();
    if (letter != '\0') ahead_.remove_prefix(1);
    return letter;
  }

  template <class Predicate>
  void take_while(Predicate wanted) {
    constexpr std::size_t kLongestToken = 64 * kKiB;
    while (peek() != '\0' && wanted(peek())) {
      const char letter = take();
      if (token_.size() < kLongestToken) token_ += letter;
    }
  }

  void skip_block_comment() {
    take();
    while (peek() != '\0' && !(take() == '*' && peek() == '/')) {
    }
    take();
  }

  io::Window& window_;
  std::uint64_t offset_ = 0;
  std::string_view ahead_;
  std::string token_;
  std::optional<ToolkitVersion> toolkit_;
};

bool is_name(std::string_view token) {
  const char first = token.front();
  return std::isalpha(static_cast<unsigned char>(first)) != 0 || first == '_' || first == '$' ||
         first == '%';
}

// Follows the declarations at the top level, such as ".visible .entry NAME (...) {...}".
class Declarations {
 public:
  explicit Declarations(ImageContents& contents) : contents_(contents) {}

  void take(std::string_view token) {
    if (token == "(" || token == "{") {
      ++depth_;
    } else if (token == ")" || token == "}") {
      --depth_;
      if (depth_ == 0 && token == "}") current_ = {};
    } else if (depth_ == 0) {
      take_outer(token);
    }
  }

  bool finished() const { return depth_ == 0 && !current_.open; }

 private:
  enum class Kind : std::uint8_t { kNone, kKernel, kFunction, kVariable };
  struct Declaration {
    Kind awaits_name = Kind::kNone;
    bool open = false;
    bool external = false;
    bool visible = false;
  };

  void take_outer(std::string_view token) {
    if (token == ";") {
      current_ = {};
    } else if (token == ".extern" || token == ".visible") {
      (token == ".extern" ? current_.external : current_.visible) = true;
      current_.open = true;
    } else if (token == ".entry") {
      await(Kind::kKernel);
    } else if (token == ".func") {
      await(Kind::kFunction);
    } else if (token == ".global" || token == ".const") {
      await(Kind::kVariable);
    } else if (is_name(token)) {
      if (!current_.external) define(token);
      current_.awaits_name = Kind::kNone;
    }
  }

  void await(Kind kind) {
    current_.awaits_name = kind;
    current_.open = true;
  }

  void define(std::string_view name) {
    constexpr std::size_t kMostNameBytes = 16 * kMiB;
    if (current_.awaits_name == Kind::kKernel) {
      name_bytes_ += sizeof(std::string) + name.size();
      if (name_bytes_ > kMostNameBytes) throw TooLarge("over 16 MiB of kernel names");
      contents_.add_kernel(name);
    }
    if (current_.awaits_name == Kind::kVariable) contents_.add_variable(name);
    if (current_.awaits_name == Kind::kFunction) contents_.has_code |= current_.visible;
  }

  ImageContents& contents_;
  Declaration current_;
  std::int64_t depth_ = 0;
  std::size_t name_bytes_ = 0;
};

// ".target" lists one architecture among options such as "debug".
std::optional<Arch> read_target(Tokens& tokens, std::string_view& following) {
  std::optional<Arch> arch;
  do {
    if (const auto named = Arch::parse(tokens.next())) arch = named;
    following = tokens.next();
  } while (following == ",");
  return arch;
}

}  // namespace

bool looks_like_ptx(std::string_view head) {
  const io::MemorySource source(head);
  io::SourceWindow window(source);
  Tokens tokens(window);
  // Other assemblers have a .version directive too, but theirs takes a string.
  return tokens.next() == ".version" && PtxVersion::parse(tokens.next());
}

std::optional<Arch> ptx_target_in(std::string_view head) {
  const io::MemorySource source(head);
  io::SourceWindow window(source);
  Tokens tokens(window);
  if (tokens.next() != ".version" || tokens.next().empty() || tokens.next() != ".target")
    return std::nullopt;
  std::string_view following;
  return read_target(tokens, following);
}

Ptx read_ptx(io::Window& window) {
  Tokens tokens(window);
  const auto version =
      tokens.next() == ".version" ? PtxVersion::parse(tokens.next()) : std::nullopt;
  if (!version) throw ReadError("corrupt: the PTX does not start with a valid .version");
  std::string_view token;
  const auto arch = tokens.next() == ".target" ? read_target(tokens, token) : std::nullopt;
  if (!arch) throw ReadError("truncated or corrupt: the PTX has no valid .target");

  Ptx ptx{*arch, *version, {}};
  Declarations declarations(ptx.contents);
  for (; !token.empty(); token = tokens.next()) declarations.take(token);
  if (!declarations.finished()) {
    throw ReadError("truncated or corrupt: the PTX ends in the middle of a declaration");
  }
  ptx.contents.toolkit = tokens.toolkit();
  return ptx;
}

}  // namespace kernfit::formats
