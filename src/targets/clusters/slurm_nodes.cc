// Slurm's nodes, and `scontrol show nodes` with or without --oneliner.
#include <algorithm>

#include "base/text.h"
#include "io/bytes.h"
#include "targets/clusters/cluster.h"
#include "targets/gpu_spellings.h"

namespace kernfit::targets {
namespace {

constexpr std::string_view kNodeStart = "NodeName=";

// The value after " Name=" at the start of a word.
std::string_view field_in(std::string_view record, std::string_view name) {
  for (std::size_t at = record.find(name); at != std::string_view::npos;
       at = record.find(name, at + 1)) {
    if (at > 0 && !trim(record.substr(at - 1, 1)).empty()) continue;
    const std::string_view rest = record.substr(at + name.size());
    const std::string_view value = rest.substr(0, rest.find_first_of(" \t\r\n"));
    if (value.size() > 16 * kKiB) throw TooLarge("a node's field is over 16 KiB");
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

// What a site's free-form features say of a node's GPU.
struct Featured {
  const Target* gpu = nullptr;  // null unless they agree on one capability
  bool is_foreign = false;
};

// "GPU_SKU:V100" is about the GPU, "rack:a2" is not, and a bare "a2" may be.
Featured gpu_in_features(std::string_view features, NodeGrouper& grouper) {
  Featured featured;
  std::vector<const Target*> labelled;
  std::vector<const Target*> bare;
  for (const std::string_view each : split(features, ',')) {
    const std::string feature = to_lower(each);
    const std::size_t start = feature.find_last_of(":=") + 1;
    const auto is_about_gpu = [](std::string_view text) {
      return contains(text, "gpu") || contains(text, "nvidia") || contains(text, "accel");
    };
    // A bare number may be a processor's.
    if (driver_in(feature) || parse_number(feature)) continue;
    if (start > 0 && !is_about_gpu(feature.substr(0, start))) continue;
    const std::string value = feature.substr(start);
    featured.is_foreign = featured.is_foreign || names_foreign_gpu(value);
    const Target& named = grouper.look_up(value);
    if (named.capability) (is_about_gpu(feature) ? labelled : bare).push_back(&named);
  }
  const std::vector<const Target*>& best = labelled.empty() ? bare : labelled;
  const auto agrees = [&](const Target* each) { return each->capability == best[0]->capability; };
  if (!best.empty() && std::ranges::all_of(best, agrees)) featured.gpu = best.front();
  featured.is_foreign = featured.is_foreign && best.empty();
  return featured;
}

bool is_foreign_type(const std::string& type) {
  const std::string lower = to_lower(type);
  return lower.starts_with("amd") || lower.starts_with("intel") || names_foreign_gpu(lower);
}

// A type such as "1g.5gb", or an empty one, names no model and so cannot contradict the features.
bool is_without_model(const std::string& type) {
  return type.empty() || (parse_number(type.substr(0, 1)) && contains(type, "g."));
}

}  // namespace

// Nodes with the same target are grouped together, even if features such as their rack differ.
void add_slurm_node(const SlurmNode& node, NodeGrouper& grouper) {
  if (std::max(node.resources.size(), node.features.size()) > 16 * kKiB)
    throw TooLarge("a node's field is over 16 KiB");
  const std::vector<std::string> types = gpu_types(node.resources);
  if (types.empty()) return;
  const bool lacks_model = std::ranges::any_of(
      types, [&](const std::string& type) { return !grouper.look_up(type).capability; });
  const Featured featured = lacks_model ? gpu_in_features(node.features, grouper) : Featured();
  std::optional<DriverVersion> driver;
  for (const std::string_view feature : split(node.features, ',')) {
    if (const std::optional<DriverVersion> stated = driver_in(to_lower(feature))) driver = stated;
  }
  const bool is_of_one_type = std::ranges::count(types, types.front()) == std::ssize(types);
  const std::string processor(node.processor);
  for (const std::string& type : types) {
    const Target& typed = grouper.look_up(type);
    const bool goes_by_features = !typed.capability && (is_of_one_type || is_without_model(type));
    if (is_foreign_type(type) || (goes_by_features && featured.is_foreign)) {
      grouper.add_foreign(node.name);
      continue;
    }
    const Target& gpu = goes_by_features && featured.gpu != nullptr ? *featured.gpu : typed;
    const std::string key =
        join({"slurm", type, gpu.describe_gpu(), driver ? driver->str() : "", processor}, "\n");
    grouper.add(node.name, key, [&] {
      NodeGroup group{gpu, {}, {}, Scheduler::kSlurm, {{"gres", type}}};
      group.target.driver = driver;
      if (const auto stated = Platform::parse("linux/" + processor)) group.target.platform = stated;
      return group;
    });
  }
}

void read_slurm_inventory(const std::string& text, NodeGrouper& grouper) {
  for (std::size_t at = text.find(kNodeStart); at != std::string::npos;) {
    const std::size_t next = text.find(kNodeStart, at + 1);
    const std::string_view record = std::string_view(text).substr(at, next - at);
    std::string_view features = field_in(record, "AvailableFeatures=");
    if (features.empty()) features = field_in(record, "Features=");
    add_slurm_node({std::string(field_in(record, kNodeStart)), field_in(record, "Gres="), features,
                    field_in(record, "Arch=")},
                   grouper);
    at = next;
  }
}

}  // namespace kernfit::targets
