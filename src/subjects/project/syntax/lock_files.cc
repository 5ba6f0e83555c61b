#include "subjects/project/syntax/lock_files.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "subjects/project/syntax/lock_formats.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

using LockedByName = std::multimap<std::string, const LockedPackage*>;

// Whether the lock has nothing that the manifest allows for this package.
bool is_stale(const Reading& reading, const Wanted& wanted, const LockedByName& locked) {
  const auto [first, last] = locked.equal_range(wanted.name);
  bool is_installed = false;
  for (auto each = first; each != last; ++each) {
    const LockedPackage& package = *each->second;
    reading.budget.charge_text(wanted.specifier + package.version.str() + package.index.str());
    if ((package.pythons & wanted.pythons) == 0) continue;
    is_installed = true;
    // Pre-releases are beyond `admits`.
    const std::string version = package.version.str();
    const bool is_final = version.find_first_not_of("0123456789.") >= version.find('+');
    const bool names_index = !wanted.index.empty() || package.has_own_index;
    if ((!is_final || version.empty() || admits(wanted.specifier, version)) &&
        (!names_index ||
         variant_of_index(wanted.index.str()) == variant_of_index(package.index.str())))
      return false;
  }
  return is_installed || first == last;
}

std::set<std::string> stale_names(const Reading& reading, const LockedByName& locked) {
  const InstallerRun& run = reading.install();
  std::set<std::string> overridden;
  std::set<std::string> stale;
  for (const Wanted& each : run.overrides) {
    overridden.insert(each.name);
    if (locked.contains(each.name) && is_stale(reading, each, locked)) stale.insert(each.name);
  }
  for (const Wanted& each : run.requirements) {
    if (!overridden.contains(each.name) && (each.pythons & reading.declaration.pythons) != 0 &&
        is_stale(reading, each, locked))
      stale.insert(each.name);
  }
  return stale;
}

Pin locked_pin(Pin pin, const LockedPackage& package) {
  pin.pythons &= package.pythons;
  pin.index_doubt = package.is_built ? "it is built from source" : "";
  pin.version_doubt = pin.pin_doubt = "";
  if (!pin.url.empty()) return pin;
  pin.locked = package.version;
  pin.url = package.url;
  const std::string variant = variant_of_index(package.index.str());
  // The manifest's own words for the index are kept, since a fix edits those.
  if (!pin.indexes.empty() && variant_of_index(pin.indexes.front().str()) == variant) return pin;
  pin.has_default_index = variant.empty();
  pin.indexes.clear();
  if (!variant.empty()) pin.indexes = {Traced(package.index.str())};
  return pin;
}

// The manifest's pins, each split if its version differs by Python, and then the other packages.
std::vector<Pin> locked_pins(const Reading& reading, const std::vector<LockedPackage>& packages,
                             const std::vector<Pin>& declared, const std::set<std::string>& stale) {
  std::vector<Pin> pins;
  std::vector<Pin> others;
  for (const Pin& pin : declared) {
    if (stale.contains(pin.name)) pins.push_back(pin);
  }
  for (const LockedPackage& package : packages) {
    if (package.is_own || stale.contains(package.name) ||
        !reading.knowledge.catalogue().is_gpu_package(package.name))
      continue;
    reading.declaration.named.insert(package.name);
    if (package.pythons == 0)
      reading.declaration.add_optional_package(package.name, package.written_name);
    Pin other;
    other.name = package.name;
    other.written_name = package.written_name;
    reading.budget.charge(declared.size());
    for (const Pin& pin : declared) {
      if (pin.name != package.name || (pin.pythons & package.pythons) == 0) continue;
      pins.push_back(locked_pin(pin, package));
      if (!pin.is_constraint) other.pythons &= ~pin.pythons;
    }
    if ((other.pythons & package.pythons & reading.declaration.pythons) != 0)
      others.push_back(locked_pin(other, package));
    check_pin_count(pins.size() + others.size());
  }
  pins.insert(pins.end(), others.begin(), others.end());
  return pins;
}

void want_locked(const Reading& reading, const SourceFile& lock,
                 const std::vector<LockedPackage>& packages) {
  InstallerRun& run = reading.install();
  std::map<std::string, Location> places;
  for (const Wanted& each : run.requirements) places.emplace(each.name, each.place);
  run.requirements = run.constraints = run.overrides = {};
  run.resolution = run.exclude_newer = run.obstacle = "";
  run.is_locked = run.skips_needs = true;
  if (lock.is_private) run.obstacle = "its lock file lies outside the project";
  for (const LockedPackage& package : packages) {
    if (package.pythons == 0 || package.is_own || lock.is_private) continue;
    const Location place = places.emplace(package.name, package.written_name.place()).first->second;
    if (package.is_built || (package.version.empty() && package.url.empty())) {
      reading.declaration.add_gap(Gap::of_unknown_needs("a package from an address", place));
      if (reading.knowledge.catalogue().is_gpu_package(package.name))
        run.obstacle = "the package at " + place.str() + " is built from source";
      continue;
    }
    reading.want({package.name, "", package.version.empty() ? "" : "==" + package.version.str(),
                  package.pythons, place, package.index, package.url});
  }
}

// A fix may have given a pin another index.
void add_moved_pins(const std::vector<Pin>& pins, const LockedByName& locked,
                    std::set<std::string>& stale) {
  for (const Pin& pin : pins) {
    const auto [first, last] = locked.equal_range(pin.name);
    const std::string variant =
        pin.has_default_index ? "" : variant_of_index(pin.indexes.front().str());
    const auto differs = [&](const auto& each) {
      return (each.second->pythons & pin.pythons) != 0 &&
             variant_of_index(each.second->index.str()) != variant;
    };
    if (pin.name.starts_with("torch") && pin.index_doubt.empty() &&
        std::any_of(first, last, differs))
      stale.insert(pin.name);
  }
}

}  // namespace

void apply_lock_file(const Reading& reading, const SourceFile& lock, const Selection& selection,
                     bool is_edited, std::vector<Pin>& pins) {
  // It is no Inclusion, which would charge for parsing all of it.
  reading.declaration.included.push_back(lock.path);
  const std::vector<LockedPackage> packages = read_locked_packages(reading, lock, selection);
  LockedByName locked;
  for (const LockedPackage& package : packages) {
    locked.emplace(package.name, &package);
    if (package.pythons == 0 || package.is_own ||
        reading.knowledge.catalogue().is_gpu_package(package.name))
      continue;
    if (package.name.starts_with("nvidia-") || package.name.starts_with("cuda-"))
      reading.declaration.add_gap(
          Gap::of_unknown_needs("what needs NVIDIA's libraries", lock.shown));
    // Without a manifest, nothing else has named them.
    if (reading.install().requirements.empty()) note_other_package(reading, package.written_name);
  }
  std::set<std::string> stale;
  if (!selection.is_frozen || is_edited) stale = stale_names(reading, locked);
  if (is_edited) add_moved_pins(pins, locked, stale);
  pins = locked_pins(reading, packages, pins, stale);
  if (stale.empty()) return want_locked(reading, lock, packages);
  if (is_edited) return;
  reading.install().obstacle = lock.shown + " does not agree with its manifest";
  for (Pin& pin : pins) {
    if (stale.contains(pin.name) && locked.contains(pin.name))
      pin.pin_doubt = "the lock file has another build than the manifest asks for";
  }
}

}  // namespace kernfit::subjects
