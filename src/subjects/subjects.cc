#include "subjects/subjects.h"

#include <algorithm>

#include "subjects/container/image_stack.h"
#include "subjects/files.h"
#include "subjects/only.h"
#include "subjects/project/gaps.h"
#include "subjects/project/project_stack.h"

namespace kernfit::subjects {
namespace {

bool has_gpu_binaries(const Stack& stack) {
  return std::ranges::any_of(stack.components, [](const Component& each) {
    return each.is_loaded &&
           (each.framework || std::ranges::any_of(each.binaries, &Binary::concerns_cuda));
  });
}

// A folder that nothing marks as a project is one too, unless its binaries answer the question.
void add_unmarked_projects(const std::vector<Subject>& subjects, const ProjectOptions& options,
                           const Knowledge& knowledge, Contents& contents) {
  if (has_gpu_binaries(contents.binaries) || !contents.binaries.environment.empty()) return;
  for (const Subject& subject : subjects) {
    std::optional<Project> project = read_unmarked_project(subject.typed, options, knowledge);
    if (project && !project->is_empty()) contents.projects.push_back(std::move(*project));
  }
}

// In a project, the binaries of examples and tests do not count. Those that do count show what its
// build files could not tell.
void weigh_built_files(Contents& contents) {
  for (Component& component : contents.binaries.components)
    component.is_loaded = component.is_loaded && !is_aside(component.name);
  for (Unreadable& file : contents.binaries.unreadable)
    file.matters = file.matters && !is_aside(file.name);
  if (!has_gpu_binaries(contents.binaries)) return;
  for (Project& project : contents.projects)
    std::erase_if(project.gaps, [](const ProjectGap& each) { return each.ends_with_build; });
}

Contents read_projects_and_files(const std::vector<Subject>& subjects, Request request,
                                 const ProjectOptions& options, const Knowledge& knowledge) {
  Contents contents{{}, {}, request.only};
  std::vector<Subject> with_files;
  for (const Subject& subject : subjects) {
    std::optional<Project> project =
        request.is_listing() ? std::nullopt : read_project(subject.typed, options, knowledge);
    if (!project || !project->is_one_file) with_files.push_back(subject);
    if (!project || project->is_empty()) continue;
    request.excluded.insert(request.excluded.end(), project->environments.begin(),
                            project->environments.end());
    request.excluded.push_back(project->sources.shown(".git"));
    contents.projects.push_back(std::move(*project));
  }
  if (contents.projects.empty()) {
    contents.binaries = read_files(subjects, request, knowledge);
    if (!request.is_listing() && !request.only)
      add_unmarked_projects(subjects, options, knowledge, contents);
    return contents;
  }
  if ((with_files.empty() && !request.python) ||
      (request.only && !contents.as_stack(knowledge).components.empty()))
    return contents;
  request.skips_documents = true;
  contents.binaries = read_files(with_files, request, knowledge);
  weigh_built_files(contents);
  return contents;
}

}  // namespace

Stack Contents::as_stack(const Knowledge& knowledge) const {
  Stack stack = binaries;
  for (const Project& project : projects) {
    Stack declared = stack_of(project, 0, knowledge);
    if (const std::optional<ProjectGap> gap = find_command_gap(project, knowledge))
      add_gap(*gap, 0, declared);
    Only(only).keep_declared(declared);
    stack.add(std::move(declared));
  }
  return stack;
}

Contents read_subjects(const std::vector<Subject>& subjects, const Request& request,
                       const ProjectOptions& project_options,
                       const std::optional<Platform>& image_platform, const Knowledge& knowledge) {
  std::vector<Subject> others = subjects;
  std::erase_if(others, [](const Subject& each) { return each.is_image(); });
  const bool has_only_images = !subjects.empty() && others.empty() && !request.python;
  Contents contents = has_only_images
                          ? Contents()
                          : read_projects_and_files(others, request, project_options, knowledge);
  for (const Subject& subject : subjects) {
    if (!subject.is_image()) continue;
    Stack image = read_image(std::get<ImageName>(subject.kind), image_platform, request, knowledge);
    Only(request.only).keep_in_image(image);
    contents.binaries.environment = subjects.size() == 1 ? image.environment : "";
    contents.binaries.environment_is_active = true;  // a fix goes into its Dockerfile
    contents.binaries.add(std::move(image));
  }
  return contents;
}

}  // namespace kernfit::subjects
