#include "rules/packages/compiler_findings.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "rules/advice.h"
#include "rules/packages/missing_libraries.h"
#include "rules/packages/package_advice.h"

namespace kernfit::rules {
namespace {

struct CompilerCase {
  const CompilerChoice& choice;
  const CompilerRow& row;
  const Context& context;

  // "ptxas 12.1".
  std::string name() const { return row.tool + " " + choice.release->str(); }
};

// The releases that suit the framework, the GPU and the driver.
std::optional<std::pair<ToolkitVersion, ToolkitVersion>> usable_releases(const CompilerCase& c) {
  const Machine& machine = c.context.machine;
  const std::optional<ToolkitVersion> own = c.context.component.cuda;
  auto newest = newest_usable_cuda(machine, own ? std::optional(own->major) : std::nullopt);
  if (!newest) return std::nullopt;
  if (c.row.emits_ptx) newest = std::min(*newest, machine.driver().cuda);
  const ToolkitVersion oldest =
      std::max({machine.architecture()->first_toolkit, ToolkitVersion{newest->major, 0},
                c.row.least_cuda.value_or(ToolkitVersion{})});
  return oldest <= newest ? std::optional(std::pair(oldest, *newest)) : std::nullopt;
}

Plan advise_compiler(const CompilerCase& c) {
  const Component& component = c.context.component;
  const auto usable = usable_releases(c);
  if (c.row.bundled) {
    return advise_other_release(c.context).value_or(manual(fmt::format(
        "take a build of {} for {}", component.name, toolkits_for(c.context.machine).str())));
  }
  if (!usable) {
    return advise_other_release(c.context).value_or(
        manual(fmt::format("move {} and its {} together to {}", component.name, c.row.tool,
                           toolkits_for(c.context.machine).str())));
  }
  const auto [oldest, newest] = *usable;
  const std::string wanted =
      fmt::format("the {} of {}", c.row.tool, ToolkitSpan{oldest, newest}.str());
  if (!c.row.variable.empty()) return manual(fmt::format("set {} to {}", c.row.variable, wanted));
  const std::optional<Copy>& copy = c.choice.copy;
  const Package& package = copy && copy->package ? *copy->package : *component.package;
  const Supply* supply = c.context.software().tool(c.row.tool, newest);
  const bool is_conda = package.installer == Installer::kConda;
  const auto is_in_packages = [](const std::string& place) { return place.starts_with("{site}"); };
  const bool looks_there =
      is_conda || (package.is_from_wheel() && find_first(c.row.search, is_in_packages) != nullptr);
  if (supply == nullptr || !looks_there || (is_conda ? supply->conda : supply->pip).empty()) {
    return manual(fmt::format("install {}, where {} looks first", wanted, component.name));
  }
  const std::string range =
      fmt::format(">={},<{}.{}", oldest.str(), newest.major, newest.minor + 1);
  const bool is_outside = copy && !copy->package;
  return plan_of(
      Manual{"install " + wanted + (is_outside ? ", and keep that copy from coming first" : "")},
      Install{package.installer, {(is_conda ? supply->conda : supply->pip) + range}});
}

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
  if (const auto upgrade = advise_newer_driver(machine, needed, floor))
    finding.fixes.insert(finding.fixes.begin(), *upgrade);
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
