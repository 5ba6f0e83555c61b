#include "rules/packages/cudnn_advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "rules/advice.h"

namespace kernfit::rules {
namespace {

constexpr std::string_view kCudnn = "cuDNN";

// The first release that has dropped the GPU, if that came within this major.
std::optional<LibraryVersion> first_cudnn_without(const Machine& machine, int major) {
  std::optional<LibraryVersion> first;
  for (const LibraryLimit& limit : machine.knowledge().limits()) {
    if (limit.library == kCudnn && limit.from && limit.certain &&
        machine.capability() < limit.min_capability.value_or(Capability{}))
      first = std::min(first.value_or(*limit.from), *limit.from, is_older);
  }
  const bool is_within_major =
      first && first->parts.size() > 1 && first->parts[0] == major && first->parts[1] > 0;
  return is_within_major ? first : std::nullopt;
}

}  // namespace

std::optional<std::string> cudnn_range(const Machine& machine, int major) {
  const std::optional<LibraryVersion> first = first_cudnn_without(machine, major);
  return first ? std::optional(fmt::format(">={},<{}", major, first->str())) : std::nullopt;
}

void bound_cudnn(Install& step, const Context& context, const std::string& version,
                 ToolkitVersion cuda) {
  for (const Supply& row : context.software().sonames) {
    if (row.name != "cudnn" || row.pip.empty() || !row.toolkits.holds(cuda)) continue;
    const auto loads_it = [&](const FrameworkLoad& load) {
      return load.releases.hold(context.framework()->name, version) &&
             std::ranges::count(load.names, row.soname(cuda)) > 0;
    };
    const auto range = cudnn_range(context.machine, parse_number(row.number).value_or(0));
    if (range && std::ranges::any_of(context.software().loads, loads_it))
      return step.requirements.push_back(row.pip + *range);
  }
}

std::optional<Plan> advise_older_cudnn(const CodeContext& code) {
  const Context& context = code.context;
  const std::optional<Package>& package = context.component.package;
  const Architecture* architecture = context.machine.architecture();
  if (!code.library || code.library->name != kCudnn || code.library->version.parts.empty() ||
      !package || !package->has_install_command() ||
      !context.software().is_supplier(package->name) || architecture == nullptr)
    return std::nullopt;
  const std::string name = normalise_name(package->name);
  const int major = code.library->version.parts.front();
  const std::optional<LibraryVersion> first = first_cudnn_without(context.machine, major);
  // No cuDNN helps in a build for a CUDA that has dropped the GPU too.
  const ToolkitVersion cuda =
      code.toolkit.value_or(ToolkitVersion{cuda_major_in_name(name).value_or(0), 0});
  if (!first || cuda > architecture->last_toolkit.value_or(cuda)) return std::nullopt;

  const std::string last = fmt::format("{}.{}.99", major, first->parts.at(1) - 1);
  const auto forbids_it = [&](const Component& other) {
    const Requirement* wanted = other.package ? other.package->requirement(name) : nullptr;
    return wanted != nullptr && satisfies(last, wanted->specifier, 3) == false;
  };
  if (context.find_neighbour(forbids_it) != nullptr) return std::nullopt;
  const bool is_conda = package->installer == Installer::kConda;
  return plan_of(
      Manual{"install the last cuDNN that works on this GPU"},
      Install{package->installer,
              {(is_conda ? "cudnn" : package->name) + *cudnn_range(context.machine, major)}});
}

}  // namespace kernfit::rules
