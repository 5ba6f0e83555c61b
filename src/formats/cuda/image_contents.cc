#include "formats/cuda/image_contents.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace kernfit::formats {
namespace {

// CCCL's placeholders and tags, such as thrust::seq, have internal linkage. nvcc mangles those as
// _ZN<n>_INTERNAL_<file id><namespace>..., and the namespace tells them from the program's own.
bool is_cccl_variable(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNamespaces = {"4cuda", "6thrust", "3cub",
                                                           "18cooperative_groups"};
  // With -rdc, the static variables of its inline functions remain too.
  for (const std::string_view local :
       {"_ZZN4cuda3__", "_ZZN4cuda3std", "_ZZN6thrust", "_ZZN3cub"}) {
    if (name.starts_with(local)) return true;
  }
  const std::size_t marker = name.rfind("_INTERNAL_");
  if (marker == std::string_view::npos || marker == 0) return false;
  const std::size_t digits = name.find_last_not_of("0123456789", marker - 1) + 1;
  const auto length = parse_number(name.substr(digits, marker - digits));
  if (!length || marker + *length > name.size()) return false;
  const std::string_view rest = name.substr(marker + *length);
  return std::any_of(kNamespaces.begin(), kNamespaces.end(),
                     [&](std::string_view space) { return rest.starts_with(space); });
}

bool is_toolkit_variable(std::string_view name) {
  if (name.starts_with("__nv_static_")) {
    // -rdc adds a prefix to the name, after which only CCCL's long names can be recognised.
    return is_cccl_variable(name);
  }
  // The compiler's own symbols, then the tables of curand_kernel.h.
  constexpr std::array<std::string_view, 8> kPrefixes = {
      ".",     "$",

      "__nv_", "__cudart_", "__UDT", "precalc_xorwow_", "mrg32k3aM", "__cr_lgamma_table"};
  return is_cccl_variable(name) ||
         std::any_of(kPrefixes.begin(), kPrefixes.end(),
                     [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace

void ImageContents::add_kernel(std::string_view name) {
  if (contains(name, "3cub") && contains(name, "11EmptyKernel")) return;
  // The device runtime, which nvcc may add to any -rdc program.
  if (contains(name, "_Z16memcpy_3d_device") || contains(name, "_Z16memset_3d_device")) return;
  kernels.emplace_back(name);
  has_code = true;
}

void ImageContents::add_variable(std::string_view name) {
  has_code = has_code || !is_toolkit_variable(name);
}

std::optional<ToolkitVersion> toolkit_in_banner(std::string_view text) {
  const std::size_t lead = text.find(kCompilerBanner);
  if (lead == std::string_view::npos) return std::nullopt;
  text.remove_prefix(lead + kCompilerBanner.size());
  return ToolkitVersion::parse(text.substr(0, text.find(',')));
}

}  // namespace kernfit::formats
