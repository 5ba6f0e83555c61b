#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <span>

#include "base/text.h"
#include "subjects/project/syntax/arch_lists.h"
#include "subjects/project/syntax/branches.h"
#include "subjects/project/syntax/shell_words.h"

namespace kernfit::subjects {
namespace {

struct CmakeCommand {
  std::string name;
  Traced arguments;  // without comments
};

// Without the blanks and comments at its start.
re2::StringPiece skip_cmake_comments(std::string_view text) {
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\f"), text.size()));
    if (!text.starts_with('#')) return {text.data(), text.size()};
    // #[==[ ends at ]==].
    const std::size_t level = text.starts_with("#[") ? text.find_first_not_of('=', 2) : text.size();
    const std::string closer =
        level < text.size() && text[level] == '[' ? "]" + std::string(level - 2, '=') + "]" : "\n";
    const std::size_t end = text.find(closer);
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + closer.size());
  }
}

std::vector<CmakeCommand> split_cmake_commands(const SourceFile& file) {
  static const RE2 kStart(R"(([A-Za-z_]\w*)\s*\()", RE2::Latin1);
  const Traced text(file);
  std::vector<CmakeCommand> commands;
  re2::StringPiece rest = skip_cmake_comments(text.str());
  for (std::string name; RE2::Consume(&rest, kStart, &name);) {
    CmakeCommand command{to_lower(name), {}};
    const std::size_t begin = rest.data() - text.str().data();
    std::size_t at = begin;
    bool is_quoted = false;
    for (int depth = 1; (depth += is_quoted ? 0
                                            : static_cast<int>(text[at] == '(') -
                                                  static_cast<int>(text[at] == ')')) > 0;
         ++at) {
      if (at >= text.size())
        throw SyntaxError(file.place(begin), "no bracket closes " + name + "(");
      if (text[at] == '#' && !is_quoted) at = std::min(text.str().find('\n', at), text.size());
      if (text[at] == '"') is_quoted = !is_quoted;
      if (text[at] == '\\') command.arguments.append(text, at++);
      command.arguments.append(text, at);
    }
    rest = skip_cmake_comments(std::string_view(text.str()).substr(at + 1));
    commands.push_back(std::move(command));
  }
  return commands;
}

Traced joined(std::span<const Traced> words) {
  Traced text;
  for (const Traced& word : words) {
    if (word == "CACHE" || word == "PARENT_SCOPE") break;
    (text += Traced(text.empty() ? "" : " ")) += word;
  }
  return text;
}

class CmakeFile {
 public:
  explicit CmakeFile(Reading& reading) : reading_(reading) {
    variables_.others_are_unknown = true;
    variables_.values = {{"CUDA_NVCC_FLAGS", {}}, {"CMAKE_CUDA_FLAGS", {}}};
    for (const std::string name : {"CUDA_VERSION", "CUDA_VERSION_MAJOR", "CUDAToolkit_VERSION",
                                   "CUDAToolkit_VERSION_MAJOR", "CMAKE_CUDA_COMPILER_VERSION"})
      variables_.values[name] = Traced(name);  // if() reads it with or without ${}
  }

  void read(const SourceFile& file) {
    const Inclusion inclusion(reading_, file, file.shown);
    const std::vector<CmakeCommand> commands = split_cmake_commands(file);
    for (std::size_t i = 0; i < commands.size(); ++i) {
      const std::vector<Traced> words = words_of(commands[i]);
      // Only a loop around a single command is followed; it mostly turns numbers into flags.
      if (commands[i].name == "foreach" && words.size() > 1 && i + 2 < commands.size() &&
          commands[i + 2].name == "endforeach") {
        const bool names_list = words.size() == 4 && words[2] == "LISTS";
        const Traced items =
            names_list ? variables_.values[words[3].str()] : joined(std::span(words).subspan(1));
        reading_.budget.charge_text(items);
        for (const Traced& item : items.split("; ")) {
          reading_.budget.charge_bytes(words[0].size() + commands[i + 1].name.size());
          reading_.budget.charge_text(commands[i + 1].arguments);
          variables_.values[words[0].str()] = item;
          follow(commands[i + 1].name, words_of(commands[i + 1]));
        }
        i += 2;
      } else {
        follow(commands[i].name, words);
      }
    }
  }

  void add_lists() {
    ArchList flags =
        parse_nvcc_flags((value_of("CUDA_NVCC_FLAGS") += value_of("CMAKE_CUDA_FLAGS")) += options_);
    const bool is_doubtful = doubtful_.contains("CUDA_NVCC_FLAGS") ||
                             doubtful_.contains("CMAKE_CUDA_FLAGS") || doubtful_.contains("");
    for (ListItem& item : flags.items)
      item.is_sure = !replaced_.contains("CUDA_NVCC_FLAGS") &&
                     !replaced_.contains("CMAKE_CUDA_FLAGS") &&
                     sure_places_.contains(item.text.place());
    add_list(reading_, std::move(flags), is_doubtful);
    if (!has_target_lists_)
      add_values(value_of("CMAKE_CUDA_ARCHITECTURES"), ListSyntax::kCmake,
                 doubtful_.contains("CMAKE_CUDA_ARCHITECTURES"));
    add_values(value_of("TORCH_CUDA_ARCH_LIST"), ListSyntax::kTorch,
               doubtful_.contains("TORCH_CUDA_ARCH_LIST"));
  }

 private:
  std::vector<Traced> words_of(const CmakeCommand& command) {
    const std::string& text = command.arguments.str();
    uses_doubt_ = false;
    for (std::size_t at = 0; (at = text.find("${", at)) != std::string::npos;) {
      at += 2;
      const std::size_t end = std::min(text.find_first_of("$}", at), text.size());
      uses_doubt_ =
          uses_doubt_ || (text[end] == '}' && doubtful_.contains(text.substr(at, end - at)));
    }
    return split_words(command.arguments, variables_, reading_.budget);
  }

  Traced value_of(const std::string& name) {
    return Traced(variables_.values[name]) += Traced(" ");
  }

  void add_values(const Traced& values, ListSyntax syntax, bool is_doubtful) {
    add_list(reading_, parse_arch_values(values, syntax, reading_.knowledge), is_doubtful);
  }

  // "CUDA_VERSION VERSION_GREATER 9.0", where the toolkit is known.
  std::optional<bool> compare_toolkit(const std::string& text) const {
    static const RE2 kComparison(
        R"((?:CUDA|CUDAToolkit|CMAKE_CUDA_COMPILER)_VERSION(_MAJOR)? (?:VERSION_)?(LESS|GREATER|)_?(EQUAL|) (\d+)(?:\.(\d+))?(?:\.0+)?)");
    std::string only_major, order, equal, major, minor;  // NOLINT(readability-isolate-declaration)
    std::optional<ToolkitVersion> own = reading_.options.toolkit;
    if (!own || !RE2::FullMatch(text, kComparison, &only_major, &order, &equal, &major, &minor))
      return std::nullopt;
    if (!only_major.empty()) own->minor = 0;
    const ToolkitVersion other{parse_number(major).value_or(0), parse_number(minor).value_or(0)};
    // The compiler's own version has a third number, so it is greater than its release.
    const bool is_greater = *own > other || (*own == other && text.starts_with("CMAKE"));
    if (is_greater) return order == "GREATER";
    return *own == other ? !equal.empty() : order == "LESS";
  }

  // A default, or a block for CUDA as a whole, is taken to hold.
  std::optional<bool> evaluate(std::span<const Traced> words) const {
    static const RE2 kTaken(
        R"((?i)NOT (DEFINED )?\w*ARCH\w*( .*)?|\w*(CUDA|GPU)(Toolkit)?(_FOUND|_COMPILER|_ENABLED?)?|UNIX|NOT (WIN32|MSVC|APPLE))");
    const std::string text = joined(words).str();
    if (RE2::FullMatch(text, kTaken)) return true;
    const bool is_negated = text.starts_with("NOT ");
    const std::optional<bool> holds = compare_toolkit(text.substr(is_negated ? 4 : 0));
    return holds ? std::optional(*holds != is_negated) : std::nullopt;
  }

  void set(const std::string& name, const Traced& value, bool appends) {
    static const RE2 kAboutArchitecture(R"(sm_|compute_|^[\d\x01][\w.;+ \x01-]*$|^(native|Auto))");
    Traced& old = variables_.values[name];
    reading_.budget.charge_search(value.str(), old.str());
    const bool is_doubtful = uses_doubt_ || branches_.is_in_doubt();
    const bool changes =
        is_doubtful &&
        RE2::PartialMatch(replace_all(value.str(), old.empty() ? " " : old.str(), ""),
                          kAboutArchitecture);
    if (changes) doubtful_.insert(name);
    const bool may_replace = changes && !contains(value.str(), old.str());
    if (may_replace && !appends) replaced_.insert(name);
    for (const ListItem& item : parse_nvcc_flags(value).items) {
      reading_.budget.charge_search(old.str(), item.text.str());
      if (!branches_.is_in_doubt() && item.text.extent() && !contains(old.str(), item.text.str()))
        sure_places_.insert(item.text.place());
    }
    // Of two branches, either may be the one that is taken.
    if ((appends || may_replace) && !old.empty()) {
      (old += Traced(" ")) += value;
    } else {
      old = value;
    }
  }

  void follow(const std::string& name, std::span<const Traced> words) {
    if (name == "if") branches_.open(evaluate(words));
    if (name == "function" || name == "macro") branches_.open(std::nullopt);
    if (name == "else" || name == "elseif") branches_.turn(name == "else" ? true : evaluate(words));
    if (name == "endif" || name == "endfunction" || name == "endmacro") branches_.close();
    if (!words.empty() && !branches_.is_off()) run(name, words);
  }

  void include(const Traced& name) {
    const std::string path = resolve_path(folder_of(reading_.open_files.front()),
                                          name.sub(name.is_known() ? 0 : 2).str());
    const SourceFile* file = reading_.open(path);
    if (file != nullptr && std::ranges::count(reading_.open_files, path) == 0) read(*file);
  }

  void run(const std::string& name, std::span<const Traced> words) {
    const auto property = std::ranges::find(words, "CUDA_ARCHITECTURES", &Traced::str);
    if (name == "list" && words.size() > 1 && words[0].str().starts_with("REMOVE"))
      replaced_.insert(words[1].str());
    if (name == "set") {
      set(words[0].str(), joined(words.subspan(1)), false);
    } else if ((name == "list" || name == "string") && words[0] == "APPEND" && words.size() > 2) {
      set(words[1].str(), joined(words.subspan(2)), true);
    } else if (name == "cuda_select_nvcc_arch_flags") {
      const Traced values = words.size() > 1 ? joined(words.subspan(1)) : Traced("Auto");
      ArchList list = parse_arch_values(values, ListSyntax::kTorch, reading_.knowledge);
      list.extends_torch = false;
      add_list(reading_, std::move(list), uses_doubt_);
    } else if (name.starts_with("set_") && property != words.end() && words[0] != "CACHE") {
      has_target_lists_ = true;
      add_values(joined({property + 1, words.end()}), ListSyntax::kCmake,
                 uses_doubt_ || branches_.is_in_doubt());
    } else if (name.ends_with("compile_options") || name.starts_with("cuda_")) {
      (options_ += joined(words)) += Traced(" ");
      if (contains(joined(words).str(), "arch") && (uses_doubt_ || branches_.is_in_doubt()))
        doubtful_.insert("");
    } else if (name == "include") {
      include(words[0]);
    }
  }

  Reading& reading_;
  Variables variables_;
  std::set<std::string> doubtful_;  // variables; "" stands for the options of targets
  std::set<std::string> replaced_;  // doubtful variables that may have lost earlier values
  std::set<Location> sure_places_;  // of the flags that no condition governs
  Branches branches_;
  Traced options_;
  bool uses_doubt_ = false;
  bool has_target_lists_ = false;
};

}  // namespace

void read_cmake_file(Reading& reading, const SourceFile& file) {
  CmakeFile cmake(reading);
  cmake.read(file);
  cmake.add_lists();
}

}  // namespace kernfit::subjects
