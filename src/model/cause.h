// Why something does not run. The names are a public contract, and data/causes.toml explains each.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace kernfit::inline model {

// The order means nothing. The table in cause.cc ranks the causes.
enum class Cause : std::uint8_t {
  kNoDriver,
  kDriverMismatch,
  kForwardCompatUnsupported,
  kGpuHidden,
  kDriverLacksGpu,
  kDriverUnresponsive,
  kCpuOnlyBuild,
  kRequirementsConflict,
  kGlibcTooOld,
  kAbiMismatch,
  kToolkitMismatch,
  kLibraryMissing,
  kLibraryConflict,
  kFeatureNeedsNewerGpu,
  kNoCodeForGpu,
  kDriverTooOld,
  kCompilerTooOld,
  kCompilerDroppedArch,
  kHostCompilerUnsupported,
  kPtxTooNew,
  kOutOfMemory,
  kNotCompatibility,
  kUnreadable,
  kJitCompile,
  kNewerThanTables,
  kNotChecked,
  kOtherPlatform,
};

struct CauseTraits {
  Cause cause;
  std::string_view name;
  // The fault is in the machine's driver installation, so a working driver rules it out.
  bool is_about_host;
  // The rules can find it without knowing which GPU the machine has.
  bool holds_on_any_gpu;
};

// Root causes come before the causes that can follow from them.
std::span<const CauseTraits> all_causes();
const CauseTraits& traits_of(Cause cause);
// Its position in all_causes().
std::size_t rank_of(Cause cause);

std::string_view name_of(Cause cause);
std::optional<Cause> cause_named(std::string_view name);

}  // namespace kernfit::inline model
