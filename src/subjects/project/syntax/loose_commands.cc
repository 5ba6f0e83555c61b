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

// Nothing if it names only plain packages, or asks for a build without CUDA.
std::optional<LooseInstall> read_arguments(std::string_view arguments, const Catalogue& catalogue) {
  static const RE2 kWord(R"(([^\s"'`\\]+))", RE2::Latin1);
  static const RE2 kTakesName(
      "-[ncprEG]|--(name|channel|prefix|group|extras?|python|with(out)?|only|file|requirement)");
  static const RE2 kFile(R"(.*\.(txt|in|ya?ml|toml|lock)\W*)", RE2::Latin1);
  // In a sentence such as "pip install numpy and run it", the command ends at one of these.
  static const RE2 kProse(
      R"((?i)(an?|and|or|but|to|then|the|this|that|these|them|it|its|if|in|into|on|of|for|from|with|as|)"
      R"(at|by|is|are|was|will|should|can|may|does|did|fails|works|first|again|instead|before|after|)"
      R"(when|which|so|you|your|all|any|using|via|commands?|steps?)\W*|\(.*)",
      RE2::Latin1);
  LooseInstall install;
  std::optional<std::size_t> before_prose;
  // A notebook's line ends in an escape.
  re2::StringPiece rest = piece_of(arguments.substr(0, arguments.find("\\n")));
  std::string previous;
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word); previous = word) {
    if (RE2::FullMatch(previous, kTakesName) || RE2::FullMatch(word, kFile)) continue;
    if (!before_prose &&
        (RE2::FullMatch(word, kProse) || (previous.ends_with('.') && !previous.starts_with('.'))))
      before_prose = install.others.size();
    if (std::string name = name_at_address(word);
        !name.empty() && !catalogue.is_plain_package(name))
      install.others.push_back(std::move(name));
    const std::string variant =
        contains(word, "/") ? variant_of_index(word) : add_package(word, catalogue, install);
    if (!variant.empty() && !variant.starts_with("cu")) return std::nullopt;
    if (!variant.empty()) install.choices.push_back(variant);
  }
  if (before_prose) install.others.resize(*before_prose);
  return install.package.empty() && install.others.empty() ? std::nullopt : std::optional(install);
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
      R"((?i)\b(?:pip[\d.]*\)?|conda|mamba|micromamba|uv(?: tool)?|pipx|poetry) +(?:-\S+ +)*(?:install|add|create) ((?:\\\r?\n|[^\n`#;&|])*))",
      RE2::Latin1);
  re2::StringPiece rest(text);
  re2::StringPiece arguments;
  const char* counted_to = text.data();
  std::size_t line = 1;
  while (installs.size() < kMostInstalls && RE2::FindAndConsume(&rest, kCommand, &arguments)) {
    line += std::count(counted_to, arguments.data(), '\n');
    counted_to = arguments.data();
    std::optional<LooseInstall> install =
        read_arguments(view_of(arguments).substr(0, kLongestCommand), catalogue);
    if (!install) continue;
    install->path = path;
    install->place = Location(shown, line);
    installs.push_back(std::move(*install));
  }
}

}  // namespace kernfit::subjects
