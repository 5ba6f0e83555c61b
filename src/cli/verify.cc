#include <algorithm>

#include "cli/commands.h"
#include "diagnose/watch/load_test.h"
#include "report/json_report.h"
#include "report/run_report.h"
#include "report/text_report.h"
#include "rules/code/verification.h"
#include "rules/host/host_report.h"
#include "subjects/binaries/module_bytes.h"
#include "subjects/container/image_name.h"
#include "targets/named_target.h"

namespace kernfit::cli {
namespace {

using Prediction = std::pair<ModuleTest, subjects::WantedModule>;

// Those that take long come last, so that a time limit costs the fewest answers.
std::vector<Prediction> predict_all(const Stack& stack, const rules::Machine& machine) {
  std::vector<Prediction> predictions;
  std::set<std::string> met;
  for (const Component& component : stack.components) {
    for (const Binary& binary : component.binaries) {
      if (!component.is_loaded || component.declared || !met.insert(binary.path).second) continue;
      for (ModuleTest& test : rules::predict_loads(binary, machine)) {
        const subjects::WantedModule wanted{&binary, test.group.sample};
        predictions.emplace_back(std::move(test), wanted);
      }
    }
  }
  std::ranges::stable_sort(predictions, {}, [](const Prediction& each) {
    return each.first.is_slow ? each.second.extent.size : 0;
  });
  return predictions;
}

Verification verify_on(std::size_t gpu, Result predicted, const Stack& stack,
                       const Invocation& invocation) {
  const Options& options = invocation.options;
  Verification verification;
  verification.predicted = std::move(predicted);
  std::vector<subjects::WantedModule> wanted;
  if (verification.predicted.target.capability) {
    for (auto& [test, place] :
         predict_all(stack, rules::Machine(verification.predicted.target, invocation.knowledge))) {
      verification.modules.push_back(std::move(test));
      wanted.push_back(place);
    }
  }
  diagnose::LoadTest test(verification.modules);
  subjects::fetch_modules(
      wanted,
      {std::chrono::seconds(options.network_timeout_seconds), invocation.environment.variables},
      [&](std::size_t index, const std::string& bytes) { test.fill(index, bytes); });
  test.run(gpu, invocation.environment, std::chrono::seconds(options.verify_timeout_seconds),
           verification);
  rules::conclude(verification);
  return verification;
}

}  // namespace

int run_verify(const Invocation& invocation) {
  const Options& options = invocation.options;
  if (std::ranges::any_of(options.subjects, [](const std::string& each) {
        return subjects::recognise_image(each).has_value();
      }))
    throw UsageError("an image brings its own libraries: run kernfit verify inside the container");
  const Stack stack = read_stack(invocation, formats::Depth::kVerdict);
  if (report_unreadable_subjects(stack)) return kExitBadInput;
  const HostReport host = rules::judge_host(read_this_host(invocation), invocation.knowledge);
  const bool is_usable =
      !host.targets.empty() && worst_verdict(host.findings, Verdict::kRuns) != Verdict::kFails;
  if (!is_usable) {
    print(options.json ? report::verification_as_json({}, host.findings)
                       : "No usable NVIDIA GPU was found here, so nothing was verified.\n" +
                             report::findings_as_text(host.findings, invocation.style));
    return kExitUnknown;
  }

  std::vector<Result> results = judge_targets(
      stack, complete_targets(host.targets, stack, invocation), {host, {}}, invocation.knowledge);
  std::vector<Verification> verifications;
  Verdict worst = Verdict::kNoGpuCode;
  for (std::size_t gpu = 0; gpu < results.size(); ++gpu) {
    verifications.push_back(verify_on(gpu, std::move(results[gpu]), stack, invocation));
    worst = std::min(worst, verifications.back().verdict);
  }
  print(options.json ? report::verification_as_json(verifications, host.findings)
                     : report::verification_as_text(verifications, invocation.style));
  return exit_code_for(worst);
}

}  // namespace kernfit::cli
