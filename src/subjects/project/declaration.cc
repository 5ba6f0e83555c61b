#include "subjects/project/declaration.h"

#include <algorithm>

#include "base/secrets/secrets.h"
#include "base/text.h"

namespace kernfit::subjects {

void Declaration::add_problem(Problem problem) {
  constexpr std::size_t kMostProblems = 100;
  constexpr std::size_t kKeptEnd = 200;
  spend(kStepsPerRecord + (problem.place.size() + problem.reason.size()) * kStepsPerByte);
  // A reason quotes the project's text, and ends with the cause.
  const std::string& reason = problem.reason = without_secrets(problem.reason);
  if (reason.size() > 3 * kKeptEnd)
    problem.reason = reason.substr(0, kKeptEnd) + "..." + reason.substr(reason.size() - kKeptEnd);
  if (problems.size() == kMostProblems) problem.reason = "more than 100 lines cannot be read";
  if (problems.size() <= kMostProblems) return problems.push_back(std::move(problem));
  problems.back().matters = problems.back().matters || problem.matters;
}

void Declaration::add_gap(Gap gap) {
  constexpr std::ptrdiff_t kMostOfAKind = 10;
  spend(kStepsPerItem + gaps.size() * kStepsPerComparison);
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

void Declaration::allow_pythons(std::string_view specifier) {
  if (const Pythons allowed = pythons & admitted_pythons(specifier)) pythons = allowed;
  newest_python = newest_of(pythons);
}

void Declaration::check_counts() const {
  constexpr std::size_t kMost = 1000;
  require_at_most(pins.size() + bystanders.size() + apt_pins.size() + uninstalled.size(), kMost,
                  "pins of GPU packages");
  require_at_most(lists.size(), kMost, "lists of architectures");
}

Inclusion::Inclusion(Reading& reading, const SourceFile& file, const std::string& place)
    : reading_(reading) {
  constexpr std::size_t kMostInclusions = 1000;
  if (std::ranges::count(reading.open_files, file.path) > 0)
    throw SyntaxError(place,
                      "an include cycle: " + join(reading.open_files, ", ") + ", " + file.path);
  if (reading.declaration.included.size() >= kMostInclusions)
    throw SyntaxError(place, "more than 1000 includes");
  reading.open_files.push_back(file.path);
  reading.declaration.included.push_back(file.path);
}

}  // namespace kernfit::subjects
