#include "subjects/project/declaration.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/secrets/secrets.h"
#include "base/text.h"

namespace kernfit::subjects {

std::size_t Pin::bytes() const {
  std::size_t sum = sizeof(Pin) + name.size() + admitted.size() + environment.size();
  for (const Traced* text :
       {&written_name, &extras, &specifier, &url, &build, &selector, &slot, &locked, &sibling})
    sum += text->bytes();
  for (const Traced& index : indexes) sum += index.bytes();
  return sum;
}

void check_pin_count(std::size_t count) {
  constexpr std::size_t kMostPins = 1000;
  require_at_most(count, kMostPins, "pins of GPU packages");
}

std::size_t ArchList::bytes() const {
  std::size_t sum = sizeof(ArchList) + place.path.size() + image.bytes();
  for (const ListItem& item : items)
    sum += sizeof(ListItem) + item.text.bytes() + item.code.size() * sizeof(CodeImage);
  return sum;
}

void Declaration::add_problem(Problem problem) {
  constexpr std::size_t kMostProblems = 100;
  constexpr std::size_t kKeptEnd = 200;
  // A reason may quote any amount of the project's text. Its end gives the cause, and is kept.
  const std::string& reason = problem.reason = without_secrets(problem.reason);
  if (reason.size() > 3 * kKeptEnd)
    problem.reason = reason.substr(0, kKeptEnd) + "..." + reason.substr(reason.size() - kKeptEnd);
  if (problems.size() == kMostProblems) problem.reason = "more than 100 lines cannot be read";
  if (problems.size() <= kMostProblems) return problems.push_back(std::move(problem));
  problems.back().matters = problems.back().matters || problem.matters;
}

void Declaration::add_gap(Gap gap) {
  constexpr std::ptrdiff_t kMostOfAKind = 10;
  const auto is_same = [&](const Gap& each) {
    return each.place == gap.place && each.reason == gap.reason;
  };
  if (std::ranges::count(gaps, gap.yields_to_framework, &Gap::yields_to_framework) < kMostOfAKind &&
      std::ranges::none_of(gaps, is_same))
    gaps.push_back(std::move(gap));
}

void Declaration::add_other_package(const Traced& name) {
  constexpr std::size_t kMostKept = 3;
  if (other_package_count++ < kMostKept) other_packages.push_back(name);
}

void Declaration::add_optional_package(const std::string& name, const Traced& written) {
  named.insert(name);
  if (optional_package.empty()) optional_package = written;
}

void Declaration::check_counts() const {
  constexpr std::size_t kMostLists = 1000;
  check_pin_count(pins.size() + bystanders.size() + apt_pins.size() + uninstalled.size());
  require_at_most(lists.size(), kMostLists, "lists of architectures");
}

const SourceFile* Reading::open(const std::string& path) const {
  const SourceFile* file = sources.open(path);
  budget.charge_bytes(path.size() + (file != nullptr ? file->text.size() / 4 : 0));
  return file;
}

void Reading::add_pin(Pin pin) const {
  // The request is compared with each of the catalogue's builds of the package.
  constexpr std::uint64_t kBuilds = 100;
  budget.charge_text(pin.admitted + pin.locked.str() + pin.extras.str(), kBuilds);
  budget.charge_bytes(pin.bytes());
  declaration.pins.push_back(std::move(pin));
  declaration.check_counts();
}

InstallerRun& Reading::install() const {
  if (!std::exchange(declaration.has_open_install, true)) declaration.installs.emplace_back();
  return declaration.installs.back();
}

void Reading::want(Wanted wanted, RequirementRole role) const {
  if (role == RequirementRole::kNotInstalled || wanted.pythons == 0) return;
  budget.charge_bytes(wanted.name.size() + wanted.index.size() + wanted.place.path.size());
  InstallerRun& run = install();
  std::vector<Wanted>& list = role == RequirementRole::kInstalled    ? run.requirements
                              : role == RequirementRole::kConstraint ? run.constraints
                                                                     : run.overrides;
  constexpr std::size_t kMostWanted = 2000;
  if (list.size() < kMostWanted) return list.push_back(std::move(wanted));
  run.obstacle = "it lists over 2,000 packages";
}

int Reading::end_install() const {
  const int step = install().step = ++declaration.steps;
  declaration.has_open_install = false;
  return step;
}

std::optional<Pythons> Reading::pythons_of(std::string_view marker, bool kernel_suits) const {
  budget.charge_text(marker, std::popcount(kAnyPython) / 4);
  return marker_holds(marker, options.platform, options.stated_python(declaration), kernel_suits);
}

Pythons Reading::pythons_in(std::string_view specifier) const {
  budget.charge_text(specifier, std::popcount(kAnyPython));
  return admitted_pythons(specifier);
}

void Reading::allow_pythons(std::string_view specifier) const {
  if (const Pythons allowed = declaration.pythons & pythons_in(specifier))
    declaration.pythons = allowed;
  declaration.newest_python = newest_of(declaration.pythons);
}

Inclusion::Inclusion(Reading& reading, const SourceFile& file, const Location& place)
    : nesting_(reading.budget), reading_(reading) {
  constexpr std::size_t kMostInclusions = 1000;
  if (std::ranges::count(reading.open_files, file.path) > 0)
    throw SyntaxError(place,
                      "an include cycle: " + join(reading.open_files, ", ") + ", " + file.path);
  if (reading.declaration.included.size() >= kMostInclusions)
    throw SyntaxError(place, "more than 1000 includes");
  reading.budget.charge_text(file.text);
  reading.open_files.push_back(file.path);
  reading.declaration.included.push_back(file.path);
}

}  // namespace kernfit::subjects
