// `scontrol show nodes`, with or without --oneliner.
#include "files/bytes.h"
#include "model/text.h"
#include "readers/cluster.h"

namespace kernfit {
namespace {

constexpr std::string_view kNodeStart = "NodeName=";

// The value after " Name=" at the start of a word.
std::string_view field_in(std::string_view record, std::string_view name) {
  for (std::size_t at = record.find(name); at != std::string_view::npos;
       at = record.find(name, at + 1)) {
    if (at > 0 && !trim(record.substr(at - 1, 1)).empty()) continue;
    const std::string_view rest = record.substr(at + name.size());
    const std::string_view value = rest.substr(0, rest.find_first_of(" \t\r\n"));
    if (value.size() > 16 * kKiB) throw ReadError("too large: a node's field is over 16 KiB");
    return value == "(null)" ? "" : value;
  }
  return "";
}

// The types in "gpu:a100:4(S:0,1),gpu:2,shard:8". An untyped GPU gives an empty one.
std::vector<std::string> gpu_types(std::string_view resources) {
  std::vector<std::string> types;
  for (const std::string_view item : split(resources, ',')) {
    const std::vector<std::string_view> fields = split(item.substr(0, item.find('(')), ':');
    if (fields.empty() || fields.front() != "gpu" || (fields.size() > 1 && fields.back() == "0"))
      continue;
    const bool is_typed = fields.size() > 2 || (fields.size() == 2 && !parse_number(fields[1]));
    types.emplace_back(is_typed && fields[1] != "no_consume" ? fields[1] : "");
  }
  return types;
}

// Slurm does not know the driver, but a site may state it in a feature: "driver535",
// "nvidia_driver_535.104.05".
std::optional<DriverVersion> driver_in(const std::string& feature) {
  const std::size_t digits = feature.find_first_of("0123456789");
  if (digits == std::string::npos || !contains(feature.substr(0, digits), "driver"))
    return std::nullopt;
  return DriverVersion::parse(feature.substr(digits));
}

// Features such as a rack's name do not part nodes whose target is the same.
void add_slurm_node(std::string_view record, NodeGrouper& grouper) {
  const std::vector<std::string> types = gpu_types(field_in(record, "Gres="));
  if (types.empty()) return;
  std::string_view features = field_in(record, "AvailableFeatures=");
  if (features.empty()) features = field_in(record, "Features=");
  const bool lacks_model = std::ranges::any_of(
      types, [&](const std::string& type) { return !grouper.look_up(type).capability; });
  std::optional<DriverVersion> driver;
  const Target* featured = nullptr;
  for (const std::string_view each : split(features, ',')) {
    const std::string feature = to_lower(each);
    if (const std::optional<DriverVersion> stated = driver_in(feature)) {
      driver = stated;
    } else if (lacks_model && featured == nullptr && !parse_number(feature)) {
      // A bare number may be a processor's.
      const Target& named = grouper.look_up(feature.substr(feature.rfind(':') + 1));
      if (named.capability) featured = &named;
    }
  }
  const std::string processor(field_in(record, "Arch="));
  const std::string name(field_in(record, kNodeStart));
  for (const std::string& type : types) {
    const Target& typed = grouper.look_up(type);
    const Target& gpu = typed.capability || featured == nullptr ? typed : *featured;
    const std::string key =
        join({"slurm", type, gpu.describe_gpu(), driver ? driver->str() : "", processor}, "\n");
    grouper.add(name, key, [&] {
      NodeGroup group{gpu, {}, {}, Scheduler::kSlurm, {{"gres", type}}};
      group.target.driver = driver;
      if (processor == "x86_64" || processor == "aarch64")
        group.target.platform = {"linux", processor == "x86_64" ? "amd64" : "arm64"};
      return group;
    });
  }
}

}  // namespace

void read_slurm_inventory(const std::string& text, NodeGrouper& grouper) {
  for (std::size_t at = text.find(kNodeStart); at != std::string::npos;) {
    const std::size_t next = text.find(kNodeStart, at + 1);
    add_slurm_node(std::string_view(text).substr(at, next - at), grouper);
    at = next;
  }
}

}  // namespace kernfit
