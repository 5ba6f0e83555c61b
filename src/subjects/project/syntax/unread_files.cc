#include "subjects/project/syntax/unread_files.h"

#include <re2/re2.h>

#include "base/re2_text.h"
#include "base/text.h"

namespace kernfit::subjects {
namespace {

// Any package that one of these lists may bring a framework.
bool lists_python_packages(const std::string& name) {
  static const RE2 kNames(
      R"(pixi\.lock|pyproject\.toml|)"
      R"(requirements[\w.-]*\.lock|[\w.-]*conda-lock\.ya?ml|conda-[\w-]+\.lock|cog\.yaml|spack\.yaml)");
  return RE2::FullMatch(name, kNames);
}

// The first word that names a GPU package or CUDA, if any.
std::string_view find_gpu_name(const SourceFile& file, const Reading& reading) {
  static const RE2 kWord(R"(([A-Za-z][\w-]{1,60}))", RE2::Latin1);
  static const RE2 kAboutCuda("(^|-)(lib|go)?(cuda|cudnn|cublas|nvidia|nvcc)");
  reading.budget.charge_bytes(file.text.size() * 2);
  std::set<std::string> seen;
  std::string_view first;
  re2::StringPiece rest(file.text);
  for (re2::StringPiece word; RE2::FindAndConsume(&rest, kWord, &word);) {
    const std::string name = normalise_name(view_of(word));
    if (!seen.insert(name).second) continue;
    reading.budget.charge(1);
    const bool is_package = reading.knowledge.catalogue().is_gpu_package(name);
    if (is_package) reading.declaration.named.insert(name);
    if (first.empty() && (is_package || RE2::PartialMatch(name, kAboutCuda))) first = view_of(word);
  }
  return first;
}

}  // namespace

bool is_unread_format(const std::string& name) {
  static const RE2 kOthers(
      R"(cargo\.toml|go\.mod|package\.json|pom\.xml|build\.gradle(\.kts)?|.*\.csproj|)"
      R"(meson\.build|(flake|default|shell)\.nix|(singularity|apptainer)(\.[\w.-]+)?|meta\.yaml)");
  return lists_python_packages(name) || RE2::FullMatch(name, kOthers);
}

void note_unread_file(Reading& reading, const SourceFile& file) {
  const std::string name(file_name(file.path));
  const std::string_view word = find_gpu_name(file, reading);
  const std::string unread = name == "pyproject.toml"
                                 ? "kernfit does not read all of its tools' tables"
                                 : "kernfit does not read this format";
  const bool is_for_python = lists_python_packages(to_lower(name));
  if (!word.empty()) {
    reading.declaration.add_gap({name, file.place(word.data() - file.text.data()),
                                 unread + ", and this line is about the GPU", !is_for_python});
  } else if (is_for_python) {
    reading.declaration.add_gap({name, file.shown, unread, true});
  }
}

}  // namespace kernfit::subjects
