#include "model/cause.h"

#include <algorithm>
#include <array>

namespace kernfit::inline model {
namespace {

constexpr bool kHost = true;
constexpr bool kSoftware = false;
constexpr bool kAnyGpu = true;
constexpr bool kThisGpu = false;

constexpr auto kCauses = std::to_array<CauseTraits>({
    {Cause::kNoDriver, "no-driver", kHost, kAnyGpu},
    {Cause::kDriverMismatch, "driver-mismatch", kHost, kAnyGpu},
    {Cause::kForwardCompatUnsupported, "forward-compat-unsupported", kHost, kAnyGpu},
    {Cause::kGpuHidden, "gpu-hidden", kHost, kAnyGpu},
    {Cause::kDriverLacksGpu, "driver-lacks-gpu", kHost, kAnyGpu},
    {Cause::kDriverUnresponsive, "driver-unresponsive", kSoftware, kAnyGpu},
    {Cause::kRequirementsConflict, "requirements-conflict", kSoftware, kAnyGpu},
    {Cause::kCpuOnlyBuild, "cpu-only-build", kSoftware, kAnyGpu},
    {Cause::kGlibcTooOld, "glibc-too-old", kSoftware, kAnyGpu},
    {Cause::kAbiMismatch, "abi-mismatch", kSoftware, kAnyGpu},
    {Cause::kToolkitMismatch, "toolkit-mismatch", kSoftware, kAnyGpu},
    {Cause::kLibraryMissing, "library-missing", kSoftware, kAnyGpu},
    {Cause::kLibraryConflict, "library-conflict", kSoftware, kAnyGpu},
    {Cause::kFeatureNeedsNewerGpu, "feature-needs-newer-gpu", kSoftware, kThisGpu},
    {Cause::kNoCodeForGpu, "no-code-for-gpu", kSoftware, kThisGpu},
    {Cause::kDriverTooOld, "driver-too-old", kSoftware, kAnyGpu},
    {Cause::kCompilerTooOld, "compiler-too-old", kSoftware, kThisGpu},
    {Cause::kCompilerDroppedArch, "compiler-dropped-arch", kSoftware, kThisGpu},
    {Cause::kHostCompilerUnsupported, "host-compiler-unsupported", kSoftware, kThisGpu},
    {Cause::kPtxTooNew, "ptx-too-new", kSoftware, kThisGpu},
    {Cause::kOutOfMemory, "out-of-memory", kSoftware, kThisGpu},
    {Cause::kNotCompatibility, "not-compatibility", kSoftware, kThisGpu},
    {Cause::kUnreadable, "unreadable", kSoftware, kThisGpu},
    {Cause::kJitCompile, "jit-compile", kSoftware, kThisGpu},
    {Cause::kNewerThanTables, "newer-than-tables", kSoftware, kThisGpu},
    {Cause::kNotChecked, "not-checked", kSoftware, kThisGpu},
    {Cause::kOtherPlatform, "other-platform", kSoftware, kThisGpu},
});

}  // namespace

std::span<const CauseTraits> all_causes() {
  return kCauses;
}

std::size_t rank_of(Cause cause) {
  return std::ranges::find(kCauses, cause, &CauseTraits::cause) - kCauses.begin();
}

const CauseTraits& traits_of(Cause cause) {
  return kCauses.at(rank_of(cause));
}

std::string_view name_of(Cause cause) {
  return traits_of(cause).name;
}

std::optional<Cause> cause_named(std::string_view name) {
  const auto* found = std::ranges::find(kCauses, name, &CauseTraits::name);
  return found == kCauses.end() ? std::nullopt : std::optional(found->cause);
}

}  // namespace kernfit::inline model
