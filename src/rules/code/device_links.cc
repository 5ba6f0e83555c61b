#include "rules/code/device_links.h"

#include <algorithm>

namespace kernfit::rules {
namespace {

bool shares_no_kernel(const ModuleGroup& input, const ModuleGroup& linked) {
  return names_its_kernels(input) && linked.kernels_complete &&
         std::ranges::none_of(input.kernels, [&](const auto& kernel) {
           return linked.kernels.contains(kernel.first);
         });
}

}  // namespace

std::optional<Choice> relink(const ModuleGroup& linked, const Binary& binary,
                             const Machine& machine) {
  const auto links = std::ranges::count_if(binary.modules, [](const auto& group) {
    return group.role == ModuleRole::kLinked && group.has_code;
  });
  // An input can belong to a link that has none of its kernels, as the device runtime does.
  const bool takes_every_input = links == 1 && binary.format != Format::kArchive;
  std::optional<Choice> worst;
  bool has_its_kernels = !names_its_kernels(linked);
  for (const ModuleGroup& input : binary.modules) {
    if (input.role != ModuleRole::kRelocatable || input.images.empty()) continue;
    const bool unrelated = shares_no_kernel(input, linked);
    if (unrelated && !takes_every_input) continue;
    has_its_kernels |= !unrelated && (!input.kernels_complete || !input.kernels.empty());
    const Choice choice = choose_image(input, machine);
    if (!worst || choice.load > worst->load) worst = choice;
  }
  if (!has_its_kernels) return std::nullopt;
  if (worst && worst->load == Load::kNative) worst->load = Load::kJit;
  return worst;
}

bool is_covered_by_link(const ModuleGroup& relocatable, const Binary& binary) {
  return std::ranges::any_of(binary.modules, [&](const ModuleGroup& linked) {
    if (linked.role != ModuleRole::kLinked) return false;
    // A link comes out empty when it is for other architectures than its inputs, or they are PTX.
    if (!linked.has_code) return relocatable.kernels_complete && relocatable.kernels.empty();
    // A linker drops kernels that nothing calls, but an archive may hold members of no link.
    return binary.format != Format::kArchive || !shares_no_kernel(relocatable, linked);
  });
}

bool names_its_kernels(const ModuleGroup& group) {
  return group.kernels_complete && !group.kernels.empty();
}

bool has_role(const Binary& binary, ModuleRole role) {
  return std::ranges::any_of(binary.modules,
                             [&](const ModuleGroup& group) { return group.role == role; });
}

bool is_device_link_object(const Binary& binary) {
  return binary.is_object && has_role(binary, ModuleRole::kLinked) &&
         !has_role(binary, ModuleRole::kRelocatable);
}

}  // namespace kernfit::rules
