#include "subjects/names.h"

#include <re2/re2.h>

#include "base/text.h"
#include "io/archive/member_tree.h"
#include "io/file.h"
#include "subjects/binaries/archive_volume.h"
#include "subjects/resolver/replay.h"

namespace kernfit::subjects {
namespace {

std::string read_standard_input() {
  const os::File input = io::open_input("-");
  std::string text;
  std::string block(64 * kKiB, '\0');
  while (const std::size_t got = input.read(block)) {
    text.append(block, 0, got);
    if (text.size() > io::kLargestText)
      throw ReadError("standard input: too large: it is over 32 MiB");
  }
  if (trim(text).empty()) throw ReadError("standard input: it is empty");
  return text;
}

}  // namespace

std::vector<FoundProject> take_typed_requirements(std::vector<Subject>& subjects,
                                                  const ProjectOptions& options) {
  static const RE2 kNamed(
      R"([A-Za-z0-9][\w.-]* *(\[[\w., -]*\])? *(([<>!~=]=|[<>]) *\d[\w.*+!]*[ ,]*)*)");
  std::vector<FoundProject> projects;
  std::string names;
  const auto take = [&](const Subject& subject) {
    if (const auto* name = std::get_if<Subject::Name>(&subject.kind)) {
      if (!RE2::FullMatch(name->requirement, kNamed))
        throw UsageError(
            subject.shown +
            ": write a package's name, as in pip:vllm, pip:torch==2.8.0 or 'pip:jax[cuda12]'");
      names += name->requirement + "\n";
      return true;
    }
    if (!std::holds_alternative<Subject::Input>(subject.kind)) return false;
    if (projects.empty())
      projects.push_back(
          typed_project(Sources("."), "standard input", read_standard_input(), options));
    return true;
  };
  std::erase_if(subjects, take);
  if (names.empty()) return projects;
  if (!projects.empty()) throw UsageError("give packages either as pip:NAME or on standard input");
  // The files of the current folder have no say.
  projects.push_back(typed_project({std::make_shared<io::MemberTree>(""), "/"}, "the command line",
                                   names, options));
  projects.back().project.is_named = true;
  return projects;
}

std::vector<Subject> wheels_asked_for(const Project& project, const Request& request,
                                      const Knowledge& knowledge) {
  if (!request.asks_index) throw ReadError("a package's wheel cannot be listed offline");
  ProjectOptions options = project.options;
  if (options.python.parts.empty())
    options.python =
        options.own_python.parts.empty() ? LibraryVersion{{3, 12}} : options.own_python;
  Declaration declaration = project.declarations.front();
  for (InstallerRun& run : declaration.installs) run.skips_needs = true;
  Resolver resolver(request, knowledge);
  const Replay found = replay(declaration, options, resolver, knowledge);
  if (found.refusal) throw ReadError(found.refusal->reason);
  if (!found.left_out.empty()) throw ReadError(found.left_out.front().reason);
  std::vector<Subject> wheels;
  for (const auto& [name, release] : found.releases) {
    if (release.form != Release::Form::kWheel)
      throw ReadError(name + ": the index has no wheel of it");
    wheels.push_back({release.address, shown_subject(release.address), Subject::Archive()});
  }
  return wheels;
}

}  // namespace kernfit::subjects
