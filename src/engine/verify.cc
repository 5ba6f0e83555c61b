#include "engine/verify.h"

#include <algorithm>

#include "diagnose/watch/load_test.h"
#include "engine/host.h"
#include "rules/code/verification.h"
#include "subjects/binaries/module_bytes.h"

namespace kernfit::engine {
namespace {

using Prediction = std::pair<ModuleTest, subjects::WantedModule>;

// Those that take long come last, so that a time limit costs the fewest answers.
std::vector<Prediction> predict_all(const Stack& stack, const rules::Machine& machine) {
  std::vector<Prediction> predictions;
  std::set<std::string> met;
  for (const Component& component : stack.components) {
    for (const Binary& binary : component.binaries) {
      if (!component.is_loaded || component.is_declared() || !met.insert(binary.path).second)
        continue;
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
                       const VerifyRequest& request, const Context& context) {
  Verification verification;
  verification.predicted = std::move(predicted);
  std::vector<subjects::WantedModule> wanted;
  if (verification.predicted.target.capability) {
    for (auto& [test, place] :
         predict_all(stack, rules::Machine(verification.predicted.target, context.knowledge))) {
      verification.modules.push_back(std::move(test));
      wanted.push_back(place);
    }
  }
  diagnose::LoadTest test(verification.modules);
  subjects::fetch_modules(
      wanted, request_for(request.subjects, context).http(),
      [&](std::size_t index, const std::string& bytes) { test.fill(index, bytes); });
  test.run(gpu, context.environment, request.timeout, verification);
  rules::conclude(verification);
  return verification;
}

}  // namespace

VerifyReport verify(const VerifyRequest& request, const Context& context) {
  if (std::ranges::any_of(
          subjects::recognise(request.subjects.paths, request_for(request.subjects, context)),
          &subjects::Subject::is_image))
    throw UsageError("an image brings its own libraries: run kernfit verify inside the container");
  SubjectOptions offline = request.subjects;
  offline.is_offline = true;
  const Subjects subjects = read_subjects(offline, {}, context);
  subjects.require_all_read();
  const Stack& stack = subjects.stack;
  const HostReport host = examine_host(context).report;
  VerifyReport report{{}, host.findings};
  if (worst_verdict(host.findings, Verdict::kRuns) == Verdict::kFails) return report;

  std::vector<Result> results = judge_targets(
      stack, complete_targets(host.targets, stack, {}, context), {host, {}}, context.knowledge);
  for (std::size_t gpu = 0; gpu < results.size(); ++gpu)
    report.verifications.push_back(
        verify_on(gpu, std::move(results[gpu]), stack, request, context));
  return report;
}

}  // namespace kernfit::engine
