#include "subjects/project/syntax/docker_stage.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/images.h"

namespace kernfit::subjects {
namespace {

std::size_t bytes_of_run(const InstallerRun& run) {
  std::size_t sum = sizeof(InstallerRun) + run.index.size() + run.environment.size();
  for (const auto* list : {&run.requirements, &run.constraints, &run.overrides}) {
    for (const Wanted& each : *list)
      sum += sizeof(Wanted) + each.name.size() + each.extras.size() + each.specifier.size() +
             each.place.path.size() + each.index.size() + each.url.size();
  }
  for (const auto* list : {&run.extra_indexes, &run.find_links}) {
    for (const Traced& each : *list) sum += each.bytes();
  }
  for (const std::string& name : run.removed) sum += sizeof(std::string) + name.size();
  return sum;
}

// Where `path` lands when `source` is copied to `destination`.
std::string copied_path(const std::string& path, const std::string& source,
                        const std::string& destination) {
  return path == source ? destination : resolve_path(destination, path_below(path, source));
}

void take_built_files(const Declaration& theirs, Declaration& own) {
  own.included.insert(own.included.end(), theirs.included.begin(), theirs.included.end());
  own.lists.insert(own.lists.end(), theirs.lists.begin(), theirs.lists.end());
  for (const Problem& problem : theirs.problems) own.add_problem(problem);
  own.apt_pins.insert(own.apt_pins.end(), theirs.apt_pins.begin(), theirs.apt_pins.end());
  if (!theirs.image.empty()) own.builder_images.push_back(theirs.image);
}

// The other stage's installs follow the stage's own. With `replaces`, they did not see what is
// installed here, so their builds take its place.
void take_installs(const Declaration& theirs, bool replaces, Declaration& own) {
  const int steps = std::exchange(own.steps, own.steps + theirs.steps);
  std::map<bool, std::map<std::string, int>> first_steps;
  for (Pin pin : theirs.pins) {
    // A companion such as torchvision does not choose again what an earlier step has installed.
    const std::string family = pin.name.starts_with("torch") ? "torch" : pin.name;
    const int first = first_steps[pin.is_constraint].try_emplace(family, pin.step).first->second;
    pin.upgrades = pin.upgrades || (replaces && pin.step == first);
    pin.step += steps;
    own.pins.push_back(std::move(pin));
  }
  if (!theirs.installs.empty()) {
    const std::size_t first = own.installs.size() - (own.has_open_install ? 1 : 0);
    const Texts removed = own.has_open_install ? own.installs.back().removed : Texts();
    own.installs.resize(first);
    for (const InstallerRun& run : theirs.installs) own.installs.emplace_back(run).step += steps;
    InstallerRun& run = own.installs[first];
    run.removed.insert(run.removed.end(), removed.begin(), removed.end());
    run.upgrades = run.upgrades || (replaces && first > 0);
    own.has_open_install = theirs.has_open_install;
  }
  own.bystanders.insert(own.bystanders.end(), theirs.bystanders.begin(), theirs.bystanders.end());
  own.uninstalled.insert(own.uninstalled.end(), theirs.uninstalled.begin(),
                         theirs.uninstalled.end());
}

void take_packages(const Declaration& theirs, bool replaces, Declaration& own) {
  take_installs(theirs, replaces, own);
  for (const Traced& name : theirs.other_packages) own.add_other_package(name);
  own.other_package_count += theirs.other_package_count - theirs.other_packages.size();
  own.pythons_with_other_packages |= theirs.pythons_with_other_packages;
  if (own.held_package.empty()) own.held_package = theirs.held_package;
  if (own.optional_package.empty()) own.optional_package = theirs.optional_package;
  if (own.selector_place.empty()) own.selector_place = theirs.selector_place;
  own.installed_setups.insert(theirs.installed_setups.begin(), theirs.installed_setups.end());
  own.own_packages.insert(theirs.own_packages.begin(), theirs.own_packages.end());
  if (!theirs.python.parts.empty() || !theirs.has_system_python) {
    own.python = theirs.python;
    own.pythons = theirs.pythons;
    own.newest_python = theirs.newest_python;
  }
  own.has_system_python = own.has_system_python && theirs.has_system_python;
}

bool holds_packages(const DockerStage& stage, const std::string& path) {
  static const RE2 kAboveConda("/opt|/root|/home(/[^/]+)?");
  return is_usual_package_folder(path) ||
         (!stage.declaration.has_system_python && RE2::FullMatch(path, kAboveConda)) ||
         std::ranges::any_of(stage.shell.made.environments, [&](const std::string& folder) {
           return is_within(folder, path) || path == folder + "/lib";
         });
}

}  // namespace

std::size_t bytes_of(const DockerStage& stage) {
  const Declaration& own = stage.declaration;
  std::size_t sum = sizeof(DockerStage) + bytes_of(stage.shell) + stage.name.size() +
                    own.optional_package.size() + own.held_package.size() +
                    own.start_check.value_or("").size() +
                    (stage.copied_from.size() + stage.doubtful_copies.size()) * sizeof(Location);
  const auto add = [&](std::size_t bytes) { sum += 2 * sizeof(std::string) + bytes; };
  for (const auto* names : {&own.installed_setups, &own.own_packages, &own.named}) {
    for (const std::string& name : *names) add(name.size());
  }
  for (const auto* texts : {&own.builder_images, &own.other_packages, &own.uninstalled}) {
    for (const Traced& text : *texts) add(text.bytes());
  }
  for (const auto* pins : {&own.pins, &own.bystanders}) {
    for (const Pin& pin : *pins) add(pin.bytes());
  }
  for (const InstallerRun& run : own.installs) add(bytes_of_run(run));
  for (const std::string& path : own.included) add(path.size());
  for (const AptPin& pin : own.apt_pins) add(pin.name.bytes() + pin.version.bytes());
  for (const Problem& each : own.problems) add(each.place.path.size() + each.reason.size());
  for (const Gap& each : own.gaps) add(each.name.size() + each.reason.size());
  for (const ArchList& list : own.lists) add(list.bytes());
  return sum;
}

bool has_packages(const DockerStage& stage) {
  return !stage.declaration.pins.empty() || stage.declaration.other_package_count > 0;
}

bool is_usual_package_folder(const std::string& path) {
  static const RE2 kFolder(
      R"((/|/usr(/local)?(/lib(64)?)?|.*/envs/[^/]+|.*/()"
      R"([^/]*(-packages|env|envs|conda\d?|mamba|forge\d?)|python[\d.]*|\.local|\.pixi))(/lib)?)");
  return RE2::FullMatch(path, kFolder);
}

void share_files(const DockerStage& other, const std::string& source,
                 const std::string& destination, Shell& shell, Reading& reading) {
  const MadeFiles& made = other.shell.made;
  const std::size_t entries =
      other.shell.mounts.size() + made.texts.size() + made.wheels.size() + made.environments.size();
  reading.budget.charge_bytes(bytes_of(other.shell) + 2 * (entries + 1) * destination.size());
  const std::string as_file = resolve_path(destination, file_name(source));
  for (const auto& [inside, path] : other.shell.mounts) {
    if (inside != source && is_within(inside, source))
      shell.mounts.emplace_back(copied_path(inside, source, destination), path);
    if (!is_within(source, inside)) continue;
    const std::string own = copied_path(source, inside, path);
    if (reading.sources.exists(own)) shell.mounts.emplace_back(destination, own);
    if (reading.sources.has_file(own)) shell.mounts.emplace_back(as_file, own);
  }
  for (const auto& [path, text] : made.texts) {
    if (is_within(path, source)) shell.made.texts[copied_path(path, source, destination)] = text;
    if (path == source) shell.made.texts[as_file] = text;
  }
  for (const auto& [folder, build] : made.wheels) {
    if (is_within(folder, source))
      shell.made.wheels.emplace(copied_path(folder, source, destination), build);
  }
  for (const std::string& folder : made.environments) {
    if (is_within(folder, source))
      shell.made.environments.insert(copied_path(folder, source, destination));
  }
}

void copy_from_stage(const DockerStage& other, const std::string& source, const Location& place,
                     DockerStage& stage, Reading& reading) {
  static const RE2 kOneFile(R"(.*[^./]\.(so[.\d]*|a|sh|json|txt|toml|lock|ya?ml|onnx|bin|pth?))");
  reading.budget.charge_bytes(bytes_of(other));
  Declaration& own = stage.declaration;
  const Declaration& theirs = other.declaration;
  if (stage.copied_from.insert(other.number).second) take_built_files(theirs, own);
  own.check_counts();
  if (RE2::FullMatch(source, kOneFile) || stage.has_packages_of.contains(other.number)) return;
  own.named.insert(theirs.named.begin(), theirs.named.end());
  for (const Gap& gap : theirs.gaps) own.add_gap(gap);
  if (!holds_packages(other, source)) {
    if (has_packages(other)) stage.doubtful_copies[other.number] = {place, !theirs.pins.empty()};
    return;
  }
  stage.has_packages_of.insert(other.number);
  stage.doubtful_copies.erase(other.number);
  stage.doubtful_copies.insert(other.doubtful_copies.begin(), other.doubtful_copies.end());
  // The framework that came with the other stage's image is in no pin.
  const bool is_on_framework = other.has_framework_image && !theirs.makes_environment;
  const auto release_in = [&](const Traced& image) {
    return identify_image(image, reading.knowledge).framework_image;
  };
  if (is_on_framework && theirs.image != own.image.str() &&
      (release_in(own.image) == nullptr || release_in(own.image) != release_in(theirs.image)))
    own.add_gap(doubt_about_copy(place));
  take_packages(theirs, !is_on_framework, own);
  own.check_counts();
}

Declaration declaration_of(const DockerStage& stage) {
  Declaration declaration = stage.declaration;
  if (!declaration.pins.empty()) return declaration;
  for (const auto& [number, copy] : stage.doubtful_copies) {
    const Gap gap = doubt_about_copy(copy.place);
    const bool has_framework = has_packages(stage) || stage.has_framework_image;
    declaration.add_gap(
        copy.has_pins || !has_framework ? gap : Gap::of_unknown_needs(gap.name, gap.place));
  }
  return declaration;
}

Gap doubt_about_copy(const Location& place) {
  return {"what is copied from another stage", place,
          "that stage has packages that may use the GPU, and kernfit cannot tell whether they come "
          "along",
          false, "build the image, and check that"};
}

}  // namespace kernfit::subjects
