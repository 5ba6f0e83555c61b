// Joins what the readers of binaries and of projects find in the subjects.
#include <algorithm>

#include "base/secrets/secrets.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/progress_bar.h"
#include "subjects/container/image_stack.h"
#include "subjects/project/gaps.h"
#include "subjects/project/project_stack.h"
#include "targets/named_target.h"

namespace kernfit::cli {
namespace {

subjects::Request request_of(const Invocation& invocation, formats::Depth depth) {
  const Options& options = invocation.options;
  return {options.subjects,
          options.python,
          options.only,
          depth,
          std::chrono::seconds(options.network_timeout_seconds),
          invocation.environment,
          {}};
}

void keep_only(const std::string& name, Stack& stack) {
  std::erase_if(stack.components, [&](const Component& each) {
    return normalise_name(each.name) != normalise_name(name) && each.declared->part != name;
  });
  for (Component& component : stack.components)
    component.is_loaded = component.is_loaded || component.declared->part == name;
  std::erase_if(stack.unreadable, [&](const Unreadable& file) { return file.name != name; });
}

std::optional<Platform> shared_platform(const std::vector<Target>& targets) {
  const auto is_alike = [&](const Target& each) {
    return each.platform == targets.front().platform;
  };
  return !targets.empty() && std::ranges::all_of(targets, is_alike) ? targets.front().platform
                                                                    : std::nullopt;
}

bool has_gpu_binaries(const Stack& stack) {
  return std::ranges::any_of(stack.components, [](const Component& each) {
    return each.is_loaded &&
           (each.framework || std::ranges::any_of(each.binaries, &Binary::concerns_cuda));
  });
}

// A folder that nothing marks as a project is one too, unless its binaries answer the question.
void add_unmarked_projects(const Invocation& invocation, const subjects::ProjectOptions& options,
                           Subjects& subjects) {
  if (has_gpu_binaries(subjects.binaries) || !subjects.binaries.environment.empty()) return;
  for (const std::string& subject : invocation.options.subjects) {
    std::optional<subjects::Project> project =
        subjects::read_unmarked_project(subject, options, invocation.knowledge);
    if (project && !project->is_empty()) subjects.projects.push_back(std::move(*project));
  }
}

Subjects read_files(const Invocation& invocation, formats::Depth depth,
                    const std::optional<Platform>& platform) {
  subjects::ProjectOptions options = project_options(invocation);
  if (platform) options.platform = *platform;
  subjects::Request request = request_of(invocation, depth);
  Subjects subjects;
  subjects.only = request.only;
  for (const std::string& subject : invocation.options.subjects) {
    std::optional<subjects::Project> project =
        depth == formats::Depth::kVerdict
            ? subjects::read_project(subject, options, invocation.knowledge)
            : std::nullopt;
    if (!project || project->is_empty()) continue;
    if (project->is_one_file) std::erase(request.subjects, subject);
    request.excluded.insert(request.excluded.end(), project->environments.begin(),
                            project->environments.end());
    request.excluded.push_back(project->sources.shown(".git"));
    subjects.projects.push_back(std::move(*project));
  }
  subjects.join_projects(invocation.knowledge);
  const bool is_done =
      !subjects.projects.empty() && ((request.subjects.empty() && !request.python) ||
                                     (request.only && !subjects.stack.components.empty()));
  if (is_done) return subjects;
  request.skips_documents = !subjects.projects.empty();
  subjects.binaries = subjects::read_subjects(request, invocation.knowledge);
  if (subjects.projects.empty()) {
    if (depth == formats::Depth::kVerdict && !request.only)
      add_unmarked_projects(invocation, options, subjects);
    return subjects;
  }
  for (Component& component : subjects.binaries.components)
    component.is_loaded = component.is_loaded && !is_aside(component.name);
  for (Unreadable& file : subjects.binaries.unreadable)
    file.matters = file.matters && !is_aside(file.name);
  if (has_gpu_binaries(subjects.binaries)) {
    for (subjects::Project& project : subjects.projects)
      std::erase_if(project.gaps,
                    [](const subjects::ProjectGap& each) { return each.ends_with_build; });
  }
  return subjects;
}

void add_image(const subjects::ImageName& name, const Invocation& invocation, formats::Depth depth,
               Stack& all) {
  const Options& options = invocation.options;
  const auto platform = options.platform
                            ? std::optional(targets::read_platform_option(*options.platform))
                            : std::nullopt;
  Stack stack =
      subjects::read_image(name, platform, request_of(invocation, depth), invocation.knowledge);
  if (options.only && !stack.containers.empty()) {
    const auto is_it = [&](const std::string& each) {
      return normalise_name(file_name(each)) == normalise_name(*options.only);
    };
    std::erase_if(stack.components, [&](const Component& each) {
      return !is_it(each.name) && !is_it(each.brought_by);
    });
    if (stack.components.empty())
      throw UsageError("--only " + *options.only + ": no such package or file in " + name.shown);
    for (Component& component : stack.components) component.is_loaded = true;
  }
  const std::size_t first_subject = all.components.empty() ? 0 : all.components.back().subject + 1;
  for (Component& component : stack.components) {
    component.subject += first_subject;
    all.components.push_back(std::move(component));
  }
  all.unreadable.insert(all.unreadable.end(), stack.unreadable.begin(), stack.unreadable.end());
  all.containers.insert(all.containers.end(), stack.containers.begin(), stack.containers.end());
  for (const auto& [path, origin] : stack.origins) {
    constexpr std::size_t kLongest = 200;
    const std::string harmless = without_secrets(origin);
    all.origins[path] =
        harmless.size() > kLongest ? harmless.substr(0, kLongest) + "..." : harmless;
  }
  all.environment = options.subjects.size() == 1 ? stack.environment : "";
  all.environment_is_active = true;
}

}  // namespace

subjects::ProjectOptions project_options(const Invocation& invocation) {
  const Options& options = invocation.options;
  subjects::ProjectOptions project;
  project.extras = options.extras;
  for (const std::string& setting : options.build_args) {
    const std::size_t sign = setting.find('=');
    if (sign == std::string::npos)
      throw UsageError("--build-arg " + setting + ": write NAME=VALUE");
    project.build_args[setting.substr(0, sign)] = setting.substr(sign + 1);
  }
  if (options.platform) project.platform = targets::read_platform_option(*options.platform);
  project.python = release_of(options.python_version);
  if (!options.python_version.empty() && project.python.parts.size() < 2)
    throw UsageError("\"" + options.python_version + "\" is not a Python version such as 3.11");
  if (!options.toolkit.empty())
    project.toolkit = targets::read_toolkit_option(options.toolkit, invocation.knowledge);
  return project;
}

void Subjects::join_projects(const Knowledge& knowledge) {
  constexpr std::size_t kSubjectsEach = 100'000;
  stack = binaries;
  for (std::size_t i = 0; i < projects.size(); ++i) {
    const std::size_t first_subject = (i + 1) * kSubjectsEach;
    Stack declared = subjects::stack_of(projects[i], first_subject, knowledge);
    if (const std::optional<subjects::ProjectGap> gap =
            subjects::find_command_gap(projects[i], knowledge))
      subjects::add_gap(*gap, first_subject, declared);
    if (only) keep_only(*only, declared);
    stack.components.insert(stack.components.end(), declared.components.begin(),
                            declared.components.end());
    stack.unreadable.insert(stack.unreadable.end(), declared.unreadable.begin(),
                            declared.unreadable.end());
  }
}

Subjects read_with_projects(const Invocation& invocation, formats::Depth depth,
                            const std::vector<Target>& targets) {
  const ProgressBar bar;
  const std::optional<Platform> platform =
      shared_platform(complete_targets(targets, {}, invocation));
  Invocation of_files = invocation;
  std::erase_if(of_files.options.subjects, [](const std::string& each) {
    return subjects::recognise_image(each).has_value();
  });
  const bool has_only_images = !invocation.options.subjects.empty() &&
                               of_files.options.subjects.empty() && !invocation.options.python;
  Subjects subjects = has_only_images ? Subjects() : read_files(of_files, depth, platform);
  for (const std::string& subject : invocation.options.subjects) {
    if (const std::optional<subjects::ImageName> name = subjects::recognise_image(subject))
      add_image(*name, invocation, depth, subjects.binaries);
  }
  if (invocation.gate) invocation.gate->apply_to(subjects.binaries);
  subjects.join_projects(invocation.knowledge);
  return subjects;
}

Stack read_stack(const Invocation& invocation, formats::Depth depth) {
  return read_with_projects(invocation, depth).stack;
}

void name_kernels(Stack& stack, const std::set<std::string>& paths, const Invocation& invocation) {
  const ProgressBar bar;
  // That would take another pass over a whole layer.
  std::set<std::string> outside_images = paths;
  for (const Container& image : stack.containers)
    std::erase_if(outside_images,
                  [&](const std::string& path) { return path.starts_with(image.name + "!"); });
  subjects::read_kernel_names(stack, outside_images,
                              request_of(invocation, formats::Depth::kKernels),
                              invocation.knowledge);
}

}  // namespace kernfit::cli
