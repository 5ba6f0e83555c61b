#include "subjects/project/syntax/loose_commands.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "subjects/project/discovery.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

constexpr std::size_t kLongestCommand = 2000;

// Gives the variant that the word names, if any.
std::string add_package(const std::string& word, const Catalogue& catalogue,
                        LooseInstall& install) {
  static const RE2 kPackage(
      R"(([A-Za-z][\w.-]*)(?:\[.*\])?(?:(?:==?|<=?|~=)(\d[\d.]*\d)(?:\+(\w+))?)?.*)", RE2::Latin1);
  std::string name, version, variant;  // NOLINT(readability-isolate-declaration)
  if (!RE2::FullMatch(word, kPackage, &name, &version, &variant)) return "";
  name = name == "pytorch" ? "torch" : normalise_name(name);
  const bool is_toolkit = name == "cudatoolkit" || name == "pytorch-cuda";
  if (name == "cpuonly") return "cpu";
  if (!is_toolkit && !catalogue.is_gpu_package(name)) {
    if (!catalogue.is_plain_package(name) && !contains(word.substr(0, name.size()), "."))
      install.others.push_back(name);
    return "";
  }
  if (!is_toolkit && install.package.empty()) install.package = name;
  // A companion goes with its lead.
  if (!version.empty() && (is_toolkit || name == install.package))
    install.choices.push_back(version);
  return variant;
}

// Nothing if it names only plain packages, or asks for a build without CUDA.
std::optional<LooseInstall> read_arguments(const std::string& arguments,
                                           const Catalogue& catalogue) {
  static const RE2 kWord(R"(([^\s"'`\\]+))", RE2::Latin1);
  LooseInstall install;
  re2::StringPiece rest(arguments);
  static const RE2 kTakesName("-[ncp]|--(name|channel|prefix|group|extra|python)");
  std::string previous;
  for (std::string word; RE2::FindAndConsume(&rest, kWord, &word); previous = word) {
    if (RE2::FullMatch(previous, kTakesName)) continue;
    const std::string variant =
        contains(word, "/") ? variant_of_index(word) : add_package(word, catalogue, install);
    if (!variant.empty() && !variant.starts_with("cu")) return std::nullopt;
    if (!variant.empty()) install.choices.push_back(variant);
  }
  return install.package.empty() && install.others.empty() ? std::nullopt : std::optional(install);
}

}  // namespace

bool may_hold_commands(const std::string& path) {
  static const RE2 kPaths(
      R"((?i)(.*/)?((readme|install(ation)?)(\.md|\.rst|\.txt)?|(gnu)?makefile|justfile|taskfile\.ya?ml|[^/]*\.ipynb))");
  return RE2::FullMatch(path, kPaths);
}

std::vector<LooseInstall> find_loose_installs(const Sources& sources,
                                              const std::vector<std::string>& paths,
                                              const Catalogue& catalogue) {
  constexpr std::size_t kMostInstalls = 1000;
  static const RE2 kCommand(
      R"((?i)\b(?:pip[\d.]*\)?|conda|mamba|micromamba|uv|poetry) +(?:-\S+ +)*(?:install|add|create) ((?:\\\r?\n|[^\n`#;&|])*))",
      RE2::Latin1);
  std::vector<LooseInstall> installs;
  for (const std::string& path : paths) {
    const std::string text = read_start(sources.shown(path), kLargestSource);
    re2::StringPiece rest(text);
    re2::StringPiece arguments;
    const char* counted_to = text.data();
    std::size_t line = 1;
    while (installs.size() < kMostInstalls && RE2::FindAndConsume(&rest, kCommand, &arguments)) {
      line += std::count(counted_to, arguments.data(), '\n');
      counted_to = arguments.data();
      std::optional<LooseInstall> install =
          read_arguments(std::string(arguments.substr(0, kLongestCommand)), catalogue);
      if (!install) continue;
      install->path = path;
      install->place = sources.shown(path) + ":" + std::to_string(line);
      installs.push_back(std::move(*install));
    }
  }
  return installs;
}

}  // namespace kernfit::subjects
