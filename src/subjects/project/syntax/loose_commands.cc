#include "subjects/project/syntax/loose_commands.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

constexpr std::size_t kLongestCommand = 2000;

// Gives the variant that the word names, if any.
std::string add_package(const std::string& word, const Catalogue& catalogue,
                        LooseInstall& install) {
  static const RE2 kPackage(
      R"(([A-Za-z](?:[\w.-]*\w)?)(?:\[.*\])?(?:(?:==?|<=?|~=)(\d[\d.]*\d)(?:\+(\w+))?)?.*)",
      RE2::Latin1);
  // These install, build or check a project, and it does not run with them.
  static const RE2 kTool(
      "pip(x|env|-tools)?|uv|poetry(-.*)?|pdm|hatch|flit|pixi|(micro)?mamba|conda(-lock)?|"
      "virtualenv|"
      "build|twine|pre-commit|tox|nox|ruff|mypy|flake8|pylint|isort");
  std::string name, version, variant;  // NOLINT(readability-isolate-declaration)
  if (!RE2::FullMatch(word, kPackage, &name, &version, &variant)) return "";
  name = name == "pytorch" ? "torch" : normalise_name(name);
  const bool is_toolkit = name == "cudatoolkit" || name == "pytorch-cuda";
  if (name == "cpuonly") return "cpu";
  if (!is_toolkit && !catalogue.is_gpu_package(name)) {
    if (!catalogue.is_plain_package(name) && !RE2::FullMatch(name, kTool))
      install.others.push_back(name);
    return "";
  }
  if (!is_toolkit && install.package.empty()) install.package = name;
  // Only the first GPU package's version is a choice: that of torchvision follows from torch's.
  if (!version.empty() && (is_toolkit || name == install.package))
    install.choices.push_back(version);
  return variant;
}

// The name of the repository or the wheel at an address. Empty for a folder or an index.
std::string name_at_address(const std::string& word) {
  static const RE2 kName(
      R"((?:git|hg)\+.*?(?:egg=([\w.-]+).*|/([\w.-]+?)(?:\.git)?/?(?:[@#][^:]*)?[.,)]*)|)"
      R"(\w+://.*/([^/-]+)[^/]*\.(?:whl|zip|tar\.gz).*)",
      RE2::Latin1);
  std::string egg, repository, file;  // NOLINT(readability-isolate-declaration)
  RE2::FullMatch(word, kName, &egg, &repository, &file);
  return normalise_name(egg + repository + file);
}

// Tells the packages from the rest of a sentence such as "pip install numpy and timm, and run it".
// A word that it does not know is taken for a package.
class Sentence {
 public:
  bool is_prose(const std::string& word, const std::string& previous) {
    static const RE2 kAmongPackages(
        R"((?i)\(?(an?|and|or|then|also|plus|both|with|as|well|the|this|these|them|it|its|your|all|any|)"
        R"(first|again|instead|latest|packages?|library|libraries|modules?|install)\W*)",
        RE2::Latin1);
    static const RE2 kEndsCommand(
        R"((?i)(but|to|that|if|in|into|on|of|for|from|at|by|before|after|when|which|so|you|using|via|)"
        R"(is|are|was|will|should|can|may|does|did|fails|works|run|start|launch|open|try|use|)"
        R"(commands?|steps?)\W*|\(.*)",
        RE2::Latin1);
    if (previous.ends_with('.') && !previous.starts_with('.')) has_ended_ = true;
    if (word == "install") has_ended_ = false;
    if (RE2::FullMatch(word, kAmongPackages)) return true;
    has_ended_ = has_ended_ || RE2::FullMatch(word, kEndsCommand);
    return has_ended_;
  }

 private:
  bool has_ended_ = false;
};

// Nothing if it names only plain packages, or asks for a build without CUDA.
std::optional<LooseInstall> read_arguments(std::string arguments, bool is_uv,
                                           const Catalogue& catalogue) {
  static const RE2 kWord(R"(([^\s"'`\\]+))", RE2::Latin1);
  static const RE2 kTakesName(
      "-[ncprEG]|--(name|channel|prefix|group|extras?|python|with(out)?|only|file|requirement)");
  static const RE2 kFile(R"(.*\.(txt|in|ya?ml|toml|lock)\W*)", RE2::Latin1);
  static const RE2 kRemoteList(
      R"re((?:^|\s)(?:-r|--(?:with-)?requirements?|--file)[\s=\\"']*(\w+://\S*))re", RE2::Latin1);
  // uv's --with names packages, and Poetry's names groups.
  static const RE2 kWith(R"(--with[\s=])", RE2::Latin1);
  if (is_uv && RE2::GlobalReplace(&arguments, kWith, " ") > 0)
    std::ranges::replace(arguments, ',', ' ');
  LooseInstall install;
  if (std::string address; RE2::PartialMatch(arguments, kRemoteList, &address))
    install.others.push_back(std::move(address));
  Sentence sentence;
  re2::StringPiece rest(arguments);
  std::string previous;
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word); previous = word) {
    if (RE2::FullMatch(previous, kTakesName) || RE2::FullMatch(word, kFile)) continue;
    const std::size_t other_count = install.others.size();
    const std::string variant =
        contains(word, "/") ? variant_of_index(word) : add_package(word, catalogue, install);
    if (sentence.is_prose(word, previous)) install.others.resize(other_count);
    if (std::string name = name_at_address(word);
        !name.empty() && !catalogue.is_plain_package(name))
      install.others.push_back(std::move(name));
    if (!variant.empty() && !variant.starts_with("cu")) return std::nullopt;
    if (!variant.empty()) install.choices.push_back(variant);
  }
  return install.package.empty() && install.others.empty() ? std::nullopt : std::optional(install);
}

// The lines of a notebook's JSON strings, with continued lines joined. Every character keeps its
// offset, so that a place in the result is a place in the file.
std::string unescape_notebook(std::string text) {
  static const RE2 kContinuation(R"re(\\\\(?:\\r)?\\n(?:"\s*,\s*")?)re", RE2::Latin1);
  for (std::size_t at = 0; (at = text.find_first_of("\\\"", at)) != std::string::npos;) {
    re2::StringPiece rest = piece_of(std::string_view(text).substr(at));
    const bool is_quote = text[at] == '"' || rest.size() == 1;
    const bool ends_line = is_quote || text[at + 1] == 'n';
    std::size_t size = is_quote ? 1 : 2;
    if (!is_quote && text[at + 1] == '\\' && RE2::Consume(&rest, kContinuation))
      size = text.size() - at - rest.size();
    text.replace(at, size, size, ends_line ? '\n' : ' ');
    at += size;
  }
  return text;
}

}  // namespace

bool may_hold_commands(const std::string& path) {
  static const RE2 kPaths(
      R"((?i)(.*/)?((readme|install(ation)?)(\.md|\.rst|\.txt)?|(gnu)?makefile|justfile|taskfile\.ya?ml|[^/]*\.ipynb))");
  return RE2::FullMatch(path, kPaths);
}

void add_loose_installs(const std::string& text, const std::string& path, const std::string& shown,
                        const Catalogue& catalogue, std::vector<LooseInstall>& installs) {
  constexpr std::size_t kMostInstalls = 1000;
  static const RE2 kCommand(
      R"((?i)\b(?:pip[\d.]*\)?|conda|mamba|micromamba|(uv)(?: tool)?|pipx|poetry) +(?:-\S+ +)*(?:install|add|create) ((?:\\\r?\n|[^\n`#;&|])*))",
      RE2::Latin1);
  const std::string lines = path.ends_with(".ipynb") ? unescape_notebook(text) : text;
  re2::StringPiece rest(lines);
  re2::StringPiece uv;
  re2::StringPiece arguments;
  const char* counted_to = text.data();
  std::size_t line = 1;
  while (installs.size() < kMostInstalls && RE2::FindAndConsume(&rest, kCommand, &uv, &arguments)) {
    const char* start = text.data() + (arguments.data() - lines.data());
    line += std::count(counted_to, start, '\n');
    counted_to = start;
    std::optional<LooseInstall> install = read_arguments(
        std::string(view_of(arguments).substr(0, kLongestCommand)), !uv.empty(), catalogue);
    if (!install) continue;
    install->path = path;
    install->place = Location(shown, line);
    installs.push_back(std::move(*install));
  }
}

}  // namespace kernfit::subjects
