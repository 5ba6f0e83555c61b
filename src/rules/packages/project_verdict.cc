#include "rules/packages/project_verdict.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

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

class PythonsTried {
 public:
  // The likeliest comes first.
  void add(const std::string& python, Verdict verdict) {
    if (verdicts_.empty()) likeliest_ = python;
    Verdict& worst = verdicts_.try_emplace(python, verdict).first->second;
    worst = std::min(worst, verdict);
  }

  Texts working() const {
    Texts pythons;
    for (const auto& [python, verdict] : verdicts_) {
      if (verdict >= Verdict::kJit) pythons.push_back(python);
    }
    return pythons;
  }

  // Another Python's findings are news only if it fares worse.
  bool is_news(const std::string& python) const {
    return python == likeliest_ || verdicts_.at(python) < verdicts_.at(likeliest_);
  }

 private:
  std::string likeliest_;
  std::map<std::string, Verdict> verdicts_;
};

void blame_python(const std::string& python, const Texts& working, std::span<Finding> findings) {
  for (Finding& finding : findings) {
    if (finding.verdict >= Verdict::kUnknown) continue;
    finding.verdict = Verdict::kUnknown;
    finding.evidence.push_back(
        {"unknown", fmt::format("it depends on the Python, which --python-version names: this is "
                                "for {}, and it runs on {}",
                                python, join_in_prose(working))});
  }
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

void weigh_pythons_tried(const Stack& stack, const std::vector<Part>& parts,
                         const std::vector<std::size_t>& ends, std::vector<Verdict>& verdicts,
                         std::vector<Finding>& findings) {
  std::map<std::string, PythonsTried> tried;  // for each declaration
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const Declared* declared = stack.components[i].declared();
    if (declared != nullptr && !declared->python_tried.empty())
      tried[declared->part].add(declared->python_tried,
                                parts[i].counts ? verdicts[i] : Verdict::kNoGpuCode);
  }
  // Backwards, so that dropping a component's findings leaves the places of the others.
  for (std::size_t i = verdicts.size(); i-- > 0;) {
    const Declared* declared = stack.components[i].declared();
    if (declared == nullptr || declared->python_tried.empty()) continue;
    const PythonsTried& pythons = tried.at(declared->part);
    const auto first = findings.begin() + static_cast<std::ptrdiff_t>(i == 0 ? 0 : ends[i - 1]);
    const auto last = findings.begin() + static_cast<std::ptrdiff_t>(ends[i]);
    const Texts working = pythons.working();
    if (!working.empty()) {
      verdicts[i] = std::max(verdicts[i], Verdict::kUnknown);
      blame_python(declared->python_tried, working, {first, last});
    }
    if (!pythons.is_news(declared->python_tried)) findings.erase(first, last);
  }
}

void allow_for_other_routes(const Stack& stack, const std::vector<Verdict>& verdicts,
                            Result& result) {
  std::map<std::string, Verdict> routes;
  std::set<std::string> failing;
  for (std::size_t i = 0; i < verdicts.size(); ++i) {
    const Component& each = stack.components[i];
    const Declared* declared = each.declared();
    if (each.is_loaded && verdicts[i] == Verdict::kFails) {
      // Whatever is built or lies there fails on every route.
      if (declared == nullptr || each.declared_as<DeclaredList>() != nullptr) return;
      failing.insert(declared->part);
    }
    if (declared == nullptr || each.is_loaded || !declared->is_alternative) continue;
    Verdict& verdict = routes.try_emplace(declared->part, verdicts[i]).first->second;
    verdict = std::min(verdict, verdicts[i]);
  }
  const auto* working = find_first(routes, [](const auto& each) {
    return each.second == Verdict::kRuns || each.second == Verdict::kJit;
  });
  const bool is_all_read = std::ranges::none_of(stack.unreadable, &Unreadable::matters);
  if (working == nullptr || failing.size() != 1 || !is_all_read) return;
  result.verdict = Verdict::kPartial;
  for (Finding& finding : result.findings) {
    if (finding.verdict != Verdict::kFails) continue;
    finding.verdict = Verdict::kPartial;
    finding.evidence.push_back(
        {"routes", fmt::format("{} fails, and {} runs", *failing.begin(), working->first)});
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
    finding.verdict = Verdict::kPartial;
    finding.evidence.push_back(
        {"routes", fmt::format("{} fails{}{}", finding.part, extent,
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
