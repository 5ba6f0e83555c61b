#include "rules/container/container_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "rules/advice.h"
#include "rules/container/requirement.h"
#include "rules/make_finding.h"

namespace kernfit::rules {
namespace {

// NVIDIA deletes old tags, so an old driver may be left with none.
std::optional<Plan> advise_older_image(const Machine& machine) {
  std::set<ToolkitVersion> toolkits;
  for (const CudaImage& image : machine.knowledge().catalogue().cuda_images) {
    if (!image.is_deleted && image.cuda() <= machine.driver().cuda) toolkits.insert(image.cuda());
  }
  if (toolkits.empty()) return std::nullopt;
  return manual("build on an image for " +
                ToolkitSpan{*toolkits.begin(), *toolkits.rbegin()}.str());
}

std::optional<Finding> judge_requirement(const std::string& name, const std::string& expression,
                                         const Container& container, const Machine& machine) {
  const RequirementOutcome outcome = evaluate_requirement(expression, machine);
  if (outcome.is_met == Answer::kYes) return std::nullopt;
  const std::string first(trim(expression).substr(0, trim(expression).find(' ')));
  const bool is_sure = outcome.is_met == Answer::kNo;
  Cause cause = first.starts_with("arch") ? Cause::kFeatureNeedsNewerGpu : Cause::kDriverTooOld;
  if (!outcome.invalid_term.empty()) cause = Cause::kNotCompatibility;
  Finding finding = make_finding(
      cause, is_sure ? Verdict::kFails : Verdict::kUnknown,
      is_sure ? "the image is refused on this machine" : "the image may be refused on this machine",
      container.where);
  finding.basis = Basis::kDeclared;
  if (!outcome.invalid_term.empty()) {
    finding.evidence = {
        {"why", fmt::format("{} holds \"{}\", which is not valid", name, outcome.invalid_term)}};
    finding.fixes = {manual("mend that variable in the image")};
    return finding;
  }
  const bool has_others = first.size() < trim(expression).size();
  finding.evidence = {
      {"why", fmt::format("{} asks for {}{}; {} implements CUDA {}, and the brand is {}", name,
                          first, has_others ? ", or for certain brands on certain drivers" : "",
                          machine.driver().str(), machine.driver().cuda.str(),
                          machine.target().brand.value_or("not known: name the GPU itself"))},
      {"but", "a host that passes GPUs in through CDI does not check this"}};
  add_symptom(finding, "requirement error: unsatisfied condition: " + first);
  constexpr std::string_view kLead = "cuda>=";
  if (const auto cuda = first.starts_with(kLead) ? ToolkitVersion::parse(first.substr(kLead.size()))
                                                 : std::nullopt) {
    add_fix(finding, advise_newer_driver(machine, *cuda, machine.driver_for(*cuda)));
    add_fix(finding, advise_older_image(machine));
  }
  finding.fixes.push_back(
      manual("skip the check, if nothing else here fails: docker run -e NVIDIA_DISABLE_REQUIRE=1"));
  return finding;
}

Finding driver_in_image(Cause cause, Verdict verdict, std::string summary,
                        const ImageDriver& driver, const std::string& symptom) {
  Finding finding = make_finding(cause, verdict, std::move(summary), driver.path);
  finding.evidence = {{"why", driver.found_by + " puts it ahead of the host's"}};
  add_symptom(finding, symptom);
  finding.fixes = {
      manual(driver.is_compat
                 ? "remove cuda-compat from the image, or upgrade the host's driver"
                 : "take its folder off the library path: the driver must come from the host")};
  return finding;
}

// NVIDIA supports a compat driver on all but its consumer boards.
bool takes_compat_driver(const std::optional<std::string>& brand) {
  return brand && brand != "geforce" && brand != "titan" && brand != "nvs";
}

bool runs_over(const ImageDriver& compat, const DriverVersion& host) {
  return compat.version->branch() > host.branch() &&
         (compat.branches.empty() || std::ranges::count(compat.branches, host.branch()) > 0);
}

void use_compat(const ImageDriver& compat, const Machine& machine, ContainerStart& start) {
  const std::optional<std::string>& brand = machine.target().brand;
  if (takes_compat_driver(brand)) {
    start.compat_driver = compat.version;
    start.findings.push_back(
        make_finding(Cause::kDriverTooOld, Verdict::kRuns,
                     fmt::format("the image's compat driver {} stands in for {}",
                                 compat.version->str(), machine.driver().str()),
                     compat.path));
    return;
  }
  start.findings.push_back(driver_in_image(
      Cause::kForwardCompatUnsupported, brand ? Verdict::kFails : Verdict::kUnknown,
      brand ? "this GPU refuses the image's compat driver"
            : "the image's compat driver works only on some brands: name the GPU itself",
      compat, "forward compatibility was attempted on non supported HW"));
}

void choose_driver(const Container& container, const Machine& machine, ContainerStart& start) {
  const std::optional<ImageDriver>& own = container.own_driver;
  if (own && own->is_stub)
    return start.findings.push_back(driver_in_image(Cause::kNoDriver, Verdict::kFails,
                                                    "a stub libcuda hides the host's driver", *own,
                                                    "CUDA driver is a stub library"));
  const std::optional<DriverVersion>& host = machine.driver().version;
  const std::optional<ImageDriver>& driver = own ? own : container.compat_driver;
  start.may_use_compat_driver = driver && driver->is_compat && !driver->version &&
                                start.findings.empty() &&
                                takes_compat_driver(machine.target().brand);
  if (!driver || !driver->version || !host || machine.is_tegra()) return;
  if (driver->is_compat && runs_over(*driver, *host)) return use_compat(*driver, machine, start);
  const bool may_be_same = driver->is_compat || !contains(host->str(), ".")
                               ? driver->version->branch() == host->branch()
                               : driver->version == host;
  if (!own || may_be_same) return;
  start.findings.push_back(driver_in_image(
      Cause::kDriverMismatch, machine.driver_is_assumed() ? Verdict::kUnknown : Verdict::kFails,
      fmt::format("the image's libcuda {} does not fit {}", driver->version->str(),
                  machine.driver().str()),
      *driver, "system has unsupported display driver / cuda driver combination"));
}

}  // namespace

ContainerStart start_container(const Container& container, const Machine& machine) {
  ContainerStart start;
  for (const auto& [name, expression] : container.requirements) {
    if (auto finding = judge_requirement(name, expression, container, machine))
      start.findings.push_back(std::move(*finding));
  }
  if (worst_verdict(start.findings, Verdict::kRuns) != Verdict::kFails)
    choose_driver(container, machine, start);
  return start;
}

bool starts_on_any_brand(const Container& container, const Machine& machine) {
  Target plain = machine.target();
  plain.brand.reset();
  return std::ranges::all_of(container.requirements, [&](const auto& each) {
    return evaluate_requirement(each.second, Machine(plain, machine.knowledge())).is_met ==
           Answer::kYes;
  });
}

}  // namespace kernfit::rules
