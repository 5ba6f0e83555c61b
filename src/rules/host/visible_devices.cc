#include "rules/host/visible_devices.h"

#include <algorithm>

#include "base/text.h"

namespace kernfit::rules {
namespace {

// An entry is an index, or the start of a UUID that only one GPU has.
std::optional<std::size_t> select(std::string_view entry, const std::vector<HostGpu>& gpus) {
  if (entry.starts_with("MIG-")) entry.remove_prefix(4);
  if (entry.starts_with("GPU-")) {
    entry = entry.substr(0, entry.find('/'));
    const auto matches = [&](const HostGpu& gpu) { return gpu.uuid.starts_with(entry); };
    if (std::ranges::count_if(gpus, matches) != 1) return std::nullopt;
    return std::ranges::find_if(gpus, matches) - gpus.begin();
  }
  // The driver reads the digits at the start, and ignores what follows them.
  const auto index = parse_number(entry.substr(0, entry.find_first_not_of("0123456789")));
  if (!index || static_cast<std::size_t>(*index) >= gpus.size()) return std::nullopt;
  return *index;
}

}  // namespace

std::vector<std::size_t> visible_devices(std::string_view mask, const std::vector<HostGpu>& gpus) {
  std::vector<std::size_t> visible;
  for (const std::string_view piece : split(mask, ',')) {
    const std::string_view entry = trim(piece);
    // A MIG slice's own UUID does not say which GPU it is on; machines with MIG have equal ones.
    if (entry.starts_with("MIG-") && !entry.starts_with("MIG-GPU-") && !gpus.empty()) return {0};
    const std::optional<std::size_t> index = select(entry, gpus);
    if (!index) break;  // a bad entry ends the list
    if (std::ranges::find(visible, *index) != visible.end()) return {};
    visible.push_back(*index);
  }
  return visible;
}

}  // namespace kernfit::rules
