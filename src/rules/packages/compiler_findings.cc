#include "rules/packages/compiler_findings.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "rules/host/compat_advice.h"
#include "rules/packages/compiler_advice.h"
#include "rules/packages/missing_libraries.h"

namespace kernfit::rules {
namespace {

Finding explain(const CompilerCase& c, Cause cause, Verdict verdict, std::string summary,
                const std::string& why) {
  Finding finding = make_finding(cause, verdict, std::move(summary), c.choice.where());
  if (const std::optional<Copy>& copy = c.choice.copy; c.choice.is_found())
    finding.evidence.push_back(
        {"from", copy && copy->package ? copy->package->str() : c.choice.found_by});
  if (!why.empty()) finding.evidence.push_back({"why", why});
  if (verdict != Verdict::kFails && !c.row.effect.empty())
    finding.evidence.push_back({"so", c.row.effect});
  finding.fixes = {advise_compiler(c)};
  return finding;
}

std::optional<Finding> judge_absent(const CompilerCase& c) {
  const auto is_this_tool = [&](const MissingLibrary& library) {
    return library.family == c.row.tool;
  };
  if (!c.row.if_missing || find_first(c.context.component.loading.missing, is_this_tool) != nullptr)
    return std::nullopt;
  Finding finding =
      explain(c, Cause::kLibraryMissing, *c.row.if_missing,
              fmt::format("{} cannot find {}", c.context.component.str(), c.row.tool), "");
  add_places(finding, c.choice.searched);
  add_symptom(finding, c.row.missing_symptom);
  return finding;
}

std::optional<Finding> judge_age(const CompilerCase& c) {
  const Machine& machine = c.context.machine;
  const Architecture* architecture = machine.architecture();
  const ToolkitVersion release = *c.choice.release;
  const std::string user = c.context.component.str();
  const std::string sm = sm_name(machine.capability());
  if (release < c.row.least_cuda.value_or(release)) {
    if (!c.row.if_missing) return std::nullopt;
    return explain(
        c, Cause::kCompilerTooOld, *c.row.if_missing,
        fmt::format("{} is too old for {}", c.name(), user),
        fmt::format("it takes none older than {}, and finds no other", c.row.least_cuda->str()));
  }
  if (!c.row.bundled && architecture != nullptr &&
      release > architecture->last_toolkit.value_or(release)) {
    return explain(c, Cause::kCompilerDroppedArch, c.row.otherwise,
                   fmt::format("{} no longer knows this GPU", c.name()),
                   fmt::format("{} compiles with it at run time, and {} ends with CUDA {}", user,
                               sm, architecture->last_toolkit->str()));
  }
  const bool is_too_old =
      architecture != nullptr
          ? release < architecture->first_toolkit && !architecture->former_capability
          : release <= machine.knowledge().toolkits().back().version;
  if (!is_too_old || !c.row.if_too_old) return std::nullopt;
  Finding finding =
      explain(c, Cause::kCompilerTooOld, *c.row.if_too_old,
              fmt::format("{} is older than this GPU", c.name()),
              fmt::format("{} compiles with it at run time, and {} came {}", user, sm,
                          architecture != nullptr ? "with CUDA " + architecture->first_toolkit.str()
                                                  : "later"));
  add_symptom(finding, replace_all(c.row.too_old_symptom, "{sm}",
                                   std::to_string(machine.capability().packed())));
  return finding;
}

std::optional<Finding> judge_against_driver(const CompilerCase& c) {
  const Machine& machine = c.context.machine;
  const ToolkitVersion release = *c.choice.release;
  const Answer suits = c.row.emits_ptx
                           ? machine.compiles(machine.knowledge().toolkit_up_to(release).ptx)
                           : machine.runs_programs_of(release);
  if (suits != Answer::kNo) return std::nullopt;
  Finding finding = explain(
      c, c.row.emits_ptx ? Cause::kPtxTooNew : Cause::kDriverTooOld, c.row.otherwise,
      fmt::format("{} is too new for the driver", c.name()),
      fmt::format("{} compiles with it at run time, and {} implements CUDA {}",
                  c.context.component.str(), machine.driver().str(), machine.driver().cuda.str()));
  const ToolkitVersion needed = c.row.emits_ptx ? release : ToolkitVersion{release.major, 0};
  const auto floor =
      c.row.emits_ptx ? machine.driver_for(release) : machine.driver_for_programs_of(release);
  add_driver_fixes(finding, c.context, needed, floor);
  return finding;
}

std::optional<Finding> judge_choice(const CompilerCase& c) {
  if (!c.choice.is_found()) return judge_absent(c);
  if (c.choice.release) {
    std::optional<Finding> finding = judge_age(c);
    if (finding && c.choice.is_in_fork) {
      finding->verdict = Verdict::kRuns;
      finding->evidence.push_back(
          {"but", "that is what its releases do, and this build is a fork"});
    }
    // A bundled compiler works with any driver that its framework works with.
    return finding || c.row.bundled ? finding : judge_against_driver(c);
  }
  if (c.row.if_too_old != Verdict::kFails) return std::nullopt;
  return explain(c, Cause::kCompilerTooOld, Verdict::kUnknown,
                 fmt::format("whether the {} of {} knows this GPU cannot be told", c.row.tool,
                             c.context.component.str()),
                 "the file does not state its release");
}

}  // namespace

std::vector<const CompilerChoice*> compilers_used(const Component& component,
                                                  const Machine& machine) {
  std::vector<const CompilerChoice*> used;
  std::set<std::string> tools;
  for (const CompilerChoice& choice : component.loading.compilers) {
    const std::optional<Capability> floor =
        machine.knowledge().software().compilers[choice.row].min_capability;
    if (machine.capability() >= floor.value_or(Capability{}) && tools.insert(choice.tool).second) {
      used.push_back(&choice);
    }
  }
  return used;
}

std::vector<Finding> judge_compilers(const Context& context) {
  std::vector<Finding> findings;
  for (const CompilerChoice* choice : compilers_used(context.component, context.machine)) {
    if (auto finding =
            judge_choice({*choice, context.software().compilers[choice->row], context})) {
      findings.push_back(std::move(*finding));
    }
  }
  return findings;
}

}  // namespace kernfit::rules
