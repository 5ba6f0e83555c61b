#include "rules/container/requirement.h"

#include <algorithm>

#include "base/text.h"

namespace kernfit::rules {
namespace {

// Missing numbers count as zero. Nothing for an operator that is none.
std::optional<Answer> compare(std::vector<int> own, std::string_view sign,
                              std::vector<int> wanted) {
  own.resize(std::max(own.size(), wanted.size()));
  wanted.resize(own.size());
  const std::map<std::string_view, bool> outcomes = {{"=", own == wanted}, {"!=", own != wanted},
                                                     {"<", own < wanted},  {"<=", own <= wanted},
                                                     {">", own > wanted},  {">=", own >= wanted}};
  if (!outcomes.contains(sign)) return std::nullopt;
  return outcomes.at(sign) ? Answer::kYes : Answer::kNo;
}

std::optional<Answer> evaluate_term(std::string_view term, const Machine& machine) {
  const std::size_t begin = std::min(term.find_first_of("<>=!"), term.size());
  const std::size_t end = std::min(term.find_first_not_of("<>=!", begin), term.size());
  const std::string key = to_lower(term.substr(0, begin));
  const std::string_view sign = term.substr(begin, end - begin);
  const std::string value = to_lower(term.substr(end));
  if (key == "brand") {
    if (value.empty() || (sign != "=" && sign != "!=")) return std::nullopt;
    if (!machine.target().brand) return Answer::kUnknown;
    return (machine.target().brand == value) == (sign == "=") ? Answer::kYes : Answer::kNo;
  }
  const std::optional<std::vector<int>> wanted = parse_dotted(value);
  if (!wanted) return std::nullopt;
  if (key == "cuda")
    return compare({machine.driver().cuda.major, machine.driver().cuda.minor}, sign, *wanted);
  if (key == "arch")
    return compare({machine.capability().major, machine.capability().minor}, sign, *wanted);
  if (key != "driver") return std::nullopt;
  if (!machine.driver().version) return Answer::kUnknown;
  std::vector<int> own = parse_dotted(machine.driver().version->str()).value_or(std::vector<int>());
  constexpr int kNewestOfBranch = 9999;
  if (own.size() == 1) own.push_back(kNewestOfBranch);
  return compare(own, sign, *wanted);
}

}  // namespace

RequirementOutcome evaluate_requirement(std::string_view expression, const Machine& machine) {
  Answer best = trim(expression).empty() ? Answer::kYes : Answer::kNo;
  for (const std::string_view alternative : split(expression, ' ')) {
    if (alternative.empty() || best == Answer::kYes) continue;
    Answer all = Answer::kYes;
    for (const std::string_view term : split(alternative, ',')) {
      if (term.empty() || all == Answer::kNo) continue;
      const std::optional<Answer> answer = evaluate_term(term, machine);
      if (!answer) return {Answer::kNo, std::string(term)};
      all = std::min(all, *answer);
    }
    best = std::max(best, all);
  }
  return {best, ""};
}

}  // namespace kernfit::rules
