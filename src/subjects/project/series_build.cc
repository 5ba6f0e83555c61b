#include "subjects/project/series_build.h"

#include <re2/re2.h>

#include "base/text.h"
#include "subjects/project/build_request.h"

namespace kernfit::subjects {
namespace {

// 11.7 for "pt113cu117", 11.1 for the normalised name "dgl-cuda11-1", and 12.0 for "tensorrt-cu12".
std::optional<ToolkitVersion> cuda_named_in(const std::string& text) {
  static const RE2 kRelease(R"(cu(?:da)?(\d\d)-?(\d?))");
  int major = 0;
  std::string minor;
  if (!RE2::PartialMatch(text, kRelease, &major, &minor)) return std::nullopt;
  return ToolkitVersion{major, parse_number(minor).value_or(0)};
}

}  // namespace

bool take_series_build(const Pin& pin, std::string variant, const Platform& platform,
                       const Catalogue& catalogue, Resolved& resolved) {
  std::optional<ToolkitVersion> cuda = cuda_named_in(pin.name);
  if (cuda) variant.clear();
  if (!cuda) cuda = cuda_named_in(variant);
  const std::string version = resolved.version.substr(0, resolved.version.find('+'));
  const bool is_open = specifier_of(pin).empty();
  const BuildSeries* found = nullptr;
  for (const BuildSeries& row : catalogue.series) {
    if (cuda >= row.cuda && cuda <= row.cuda_to && matches_any(row.packages, pin.name) &&
        ((is_open && row.library.empty()) || (!version.empty() && row.versions.holds(version))))
      found = &row;
  }
  if (found == nullptr || platform != Build().platform) return false;
  resolved.build = Build{.package = pin.name, .version = version, .cuda = cuda};
  resolved.build->variant = version.empty() ? "" : variant;
  resolved.build->code = found->code;
  resolved.build->library = found->library;
  resolved.origin = "its maker's build for CUDA " + cuda->str();
  resolved.brings_cuda = true;
  resolved.needs_own_torch = found->extends_torch;
  return true;
}

void hold_series_against_torch(std::vector<Resolved>& all) {
  static const RE2 kTorch(R"(^pt(\d)(\d+))");
  const Resolved* torch =
      find_first(all, [](const Resolved& each) { return each.name == "torch"; });
  for (Resolved& each : all) {
    if (!each.needs_own_torch) continue;
    const bool has_its_cuda = torch != nullptr && torch->build && torch->build->cuda &&
                              torch->build->cuda->major == each.build->cuda->major;
    int major = 0;
    int minor = 0;
    const bool names_torch = RE2::PartialMatch(each.build->variant, kTorch, &major, &minor);
    each.needs_own_torch = has_its_cuda && !names_torch;
    if (!has_its_cuda || !names_torch ||
        !torch->build->version.starts_with(LibraryVersion{{major, minor}}.str() + "."))
      each.conflict = "it is built for one release of torch and of CUDA, and may get another";
  }
}

}  // namespace kernfit::subjects
