#include "model/finding.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace kernfit::inline model {

std::string_view name_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::kFails:
      return "fails";
    case Verdict::kPartial:
      return "partial";
    case Verdict::kUnknown:
      return "unknown";
    case Verdict::kJit:
      return "jit";
    case Verdict::kRuns:
      return "runs";
    case Verdict::kNoGpuCode:
      break;
  }
  return "no-gpu-code";
}

std::string_view name_of(Cause cause) {
  switch (cause) {
    case Cause::kNoDriver:
      return "no-driver";
    case Cause::kDriverMismatch:
      return "driver-mismatch";
    case Cause::kForwardCompatUnsupported:
      return "forward-compat-unsupported";
    case Cause::kGpuHidden:
      return "gpu-hidden";
    case Cause::kDriverLacksGpu:
      return "driver-lacks-gpu";
    case Cause::kDriverUnresponsive:
      return "driver-unresponsive";
    case Cause::kCpuOnlyBuild:
      return "cpu-only-build";
    case Cause::kAbiMismatch:
      return "abi-mismatch";
    case Cause::kToolkitMismatch:
      return "toolkit-mismatch";
    case Cause::kLibraryMissing:
      return "library-missing";
    case Cause::kLibraryConflict:
      return "library-conflict";
    case Cause::kFeatureNeedsNewerGpu:
      return "feature-needs-newer-gpu";
    case Cause::kCompilerTooOld:
      return "compiler-too-old";
    case Cause::kCompilerDroppedArch:
      return "compiler-dropped-arch";
    case Cause::kNoCodeForGpu:
      return "no-code-for-gpu";
    case Cause::kDriverTooOld:
      return "driver-too-old";
    case Cause::kPtxTooNew:
      return "ptx-too-new";
    case Cause::kHostCompilerUnsupported:
      return "host-compiler-unsupported";
    case Cause::kOutOfMemory:
      return "out-of-memory";
    case Cause::kNotCompatibility:
      return "not-compatibility";
    case Cause::kUnreadable:
      return "unreadable";
    case Cause::kJitCompile:
      return "jit-compile";
    case Cause::kNewerThanTables:
      return "newer-than-tables";
    case Cause::kNotChecked:
      return "not-checked";
    case Cause::kOtherPlatform:
      break;
  }
  return "other-platform";
}

std::string_view name_of(Basis basis) {
  switch (basis) {
    case Basis::kObserved:
      return "observed";
    case Basis::kMeasured:
      return "measured";
    case Basis::kDeclared:
      break;
  }
  return "declared";
}

std::optional<Cause> cause_named(std::string_view name) {
  for (int number = 0; number <= static_cast<int>(Cause::kOtherPlatform); ++number) {
    if (name_of(static_cast<Cause>(number)) == name) return static_cast<Cause>(number);
  }
  return std::nullopt;
}

void sort_findings(std::vector<Finding>& findings) {
  std::stable_sort(findings.begin(), findings.end(), [](const Finding& a, const Finding& b) {
    return std::tie(a.verdict, a.cause, a.basis) < std::tie(b.verdict, b.cause, b.basis);
  });
}

Verdict worst_verdict(const std::vector<Finding>& findings, Verdict otherwise) {
  Verdict worst = otherwise;
  for (const Finding& finding : findings) {
    // A note must not turn "no GPU code" into "runs".
    if (finding.verdict != Verdict::kRuns) worst = std::min(worst, finding.verdict);
  }
  return worst;
}

std::string Driver::str() const {
  return version ? "driver " + version->str() : "a CUDA " + cuda.str() + " driver";
}

std::string_view name_of(SupportChange::Kind kind) {
  constexpr std::array<std::string_view, 5> kNames = {"lost", "newer-driver", "unknown",
                                                      "slower-start", "gained"};
  return kNames.at(static_cast<std::size_t>(kind));
}

}  // namespace kernfit::inline model
