#include "project/declaration.h"

#include <algorithm>

#include "model/text.h"

namespace kernfit {

void Declaration::add_problem(Problem problem) {
  constexpr std::size_t kMostProblems = 100;
  constexpr std::size_t kKeptEnd = 200;
  spend(kStepsPerRecord + (problem.place.size() + problem.reason.size()) * kStepsPerByte);
  // A reason quotes the project's text, and ends with the cause.
  const std::string& reason = problem.reason;
  if (reason.size() > 3 * kKeptEnd)
    problem.reason = reason.substr(0, kKeptEnd) + "..." + reason.substr(reason.size() - kKeptEnd);
  if (problems.size() == kMostProblems) problem.reason = "more than 100 lines cannot be read";
  if (problems.size() <= kMostProblems) return problems.push_back(std::move(problem));
  problems.back().matters = problems.back().matters || problem.matters;
}

void Declaration::check_counts() const {
  constexpr std::size_t kMost = 1000;
  require_at_most(pins.size() + bystanders.size() + apt_pins.size(), kMost, "pins of GPU packages");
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

}  // namespace kernfit
