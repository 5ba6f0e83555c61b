#include "rules/packages/project_verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "rules/component_verdict.h"

namespace kernfit::rules {
namespace {

// The declarations that count, if all that they ask for is fine.
std::string fine_declarations(const Stack& stack, const std::vector<Verdict>& verdicts) {
  std::vector<std::string> names;
  if (std::ranges::any_of(stack.unreadable, &Unreadable::matters)) return "";
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const Component& each = stack.components[i];
    if (!each.is_declared() || !each.is_loaded) continue;
    if (verdicts[i] < Verdict::kJit) return "";
    if (names.empty() || names.back() != each.declared()->part)
      names.push_back(each.declared()->part);
  }
  return join_at_most(names, 3);
}

}  // namespace

void allow_for_pythons(const Stack& stack, std::vector<Verdict>& verdicts,
                       std::vector<Finding>& findings) {
  using Key = std::pair<std::string, std::string>;  // a declaration, and a package in it
  std::map<Key, std::string> working;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const Component& each = stack.components[i];
    const auto* package = each.declared_as<DeclaredPackage>();
    if (package != nullptr && !package->pythons.empty() && verdicts[i] >= Verdict::kUnknown)
      working.try_emplace({each.declared()->part, each.declared()->id},
                          each.str() + " is for " + package->pythons);
  }
  if (working.empty()) return;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const Declared* declared = stack.components[i].declared();
    if (declared != nullptr && working.contains({declared->part, declared->id}))
      verdicts[i] = std::max(verdicts[i], Verdict::kUnknown);
  }
  for (Finding& finding : findings) {
    const auto other = working.find({finding.part, finding.declaration});
    if (other == working.end() || finding.verdict >= Verdict::kUnknown) continue;
    finding.verdict = Verdict::kUnknown;
    finding.evidence.push_back(
        {"unknown", "it depends on the Python, which --python-version names: " + other->second});
  }
}

std::vector<Finding> judge_routes(const Stack& stack, const std::vector<Verdict>& verdicts,
                                  const Machine& machine,
                                  const std::shared_ptr<const Neighbours>& neighbours) {
  std::vector<Finding> findings;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const Component& route = stack.components[i];
    if (route.is_loaded || !route.is_declared() || !route.declared()->is_route ||
        verdicts[i] >= Verdict::kJit)
      continue;
    Component taken = route;
    taken.is_loaded = true;
    judge_component({taken, stack, machine, neighbours}, Verdict::kRuns, findings);
  }
  // A route with a CPU-only build is meant for another platform, so that is no fault. A file that
  // two routes include is reported once.
  std::set<std::pair<Location, std::string>> said;
  std::erase_if(findings, [&](const Finding& each) {
    return each.verdict >= Verdict::kJit || each.cause == Cause::kCpuOnlyBuild ||
           !said.emplace(each.where, each.summary).second;
  });
  constexpr std::size_t kMostShown = 5;
  sort_findings(findings);
  if (findings.size() > kMostShown) findings.resize(kMostShown);
  const std::string fine = findings.empty() ? "" : fine_declarations(stack, verdicts);
  for (Finding& finding : findings) {
    if (finding.cause != Cause::kNotChecked)
      finding.fixes = {
          manual("if you install from " + finding.part + ", give that file to kernfit fix")};
    if (finding.verdict == Verdict::kUnknown) continue;
    const char* extent = finding.verdict == Verdict::kPartial ? " in part" : "";
    finding.verdict = Verdict::kUnknown;
    finding.evidence.push_back(
        {"unknown",
         fmt::format("{} fails{}{}; which one you install from is not known", finding.part, extent,
                     fine.empty() ? "" : ", and " + fine + " runs")});
  }
  return findings;
}

std::optional<Finding> note_judged_builds(const Stack& stack,
                                          const std::vector<Verdict>& verdicts) {
  constexpr std::size_t kMostShown = 10;
  Finding note = make_finding(Cause::kNotChecked, Verdict::kRuns,
                              "judged by the catalogue, with nothing installed");
  note.basis = Basis::kDeclared;
  const Component* first = nullptr;
  for (std::size_t i = 0; i < verdicts.size() && note.evidence.size() < kMostShown; ++i) {
    const Component& each = stack.components[i];
    if (!each.is_declared() || !each.package || !each.cuda || !each.is_loaded ||
        verdicts[i] < Verdict::kJit)
      continue;
    const DeclaredPackage& declared = *each.declared_as<DeclaredPackage>();
    std::string build = each.str() + (each.cuda ? ", for CUDA " + each.cuda->str() : "");
    if (!declared.pythons.empty()) build += ", on " + declared.pythons;
    note.evidence.push_back({"build", std::move(build)});
    if (first == nullptr) first = &each;
  }
  if (first == nullptr) return std::nullopt;
  note.where = first->declared()->place;
  if (first->declared_as<DeclaredPackage>()->pythons.empty())
    note.evidence.push_back({"python", first->python.parts.empty()
                                           ? "not stated, so any that has such a wheel"
                                           : first->python.str()});
  return note;
}

}  // namespace kernfit::rules
