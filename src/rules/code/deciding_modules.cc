// Decides which of a file's modules count towards its verdict.
//
// The driver loads each module by itself, and a module that does not load does no harm until the
// program calls one of its kernels. So neither obvious rule is right. "Every module must load"
// condemns cuBLASLt, of which only a twentieth loads on a T4. "Any module will do" passes cuDNN 9
// on Volta, for two stray cubins.
//
// Such libraries choose a kernel at run time. They have special kernels for some GPUs, and general
// ones for all the GPUs that they support. The general ones give themselves away by being built for
// the most generations, which is called a module's *width*. Take a library with these modules:
//
//        images                   width   on a T4 (sm_75)   on a V100 (sm_70)
//   A    sm_75, sm_80, sm_90      3       loads             no code
//   B    sm_90a                   1       no code           no code
//   C    sm_70                    1       loads             loads
//
// A is the widest, so it alone decides. The library runs on the T4 although B does not load there,
// and fails on the V100 although C does.
//
// That holds only for a file that is known to choose, by data/libraries.toml or by its project's
// kernfit.toml. Any other program may call any kernel, so all its modules decide, and the same
// three would make it `partial` on both GPUs. Even there, some modules are left out: those without
// kernels, the inputs of a device link (device_links.h), and those that the program loads itself
// and also has in a version that fits.
#include "rules/code/deciding_modules.h"

#include <algorithm>
#include <set>

#include "rules/code/device_links.h"

namespace kernfit::rules {
namespace {

bool holds(const ModuleGroup& group, ImageKind kind) {
  return std::ranges::any_of(group.images,
                             [&](const auto& entry) { return entry.first.kind == kind; });
}

// The number of GPU generations that it has images for. A generation is a major capability, not one
// of NVIDIA's names: by names, cuBLASLt's modules for sm_80 to sm_120 would be as wide as those
// that reach down to sm_75.
std::size_t group_width(const ModuleGroup& group) {
  std::set<int> majors;
  for (const auto& [image, totals] : group.images) {
    if (image.kind != ImageKind::kLto) majors.insert(image.arch.capability.major);
  }
  return majors.size();
}

template <class Predicate>
void erase_unless_all(std::vector<JudgedModules>& judged, Predicate unwanted) {
  if (!std::ranges::all_of(judged, unwanted)) std::erase_if(judged, unwanted);
}

JudgedModules judge_group(const ModuleGroup& group, const Binary& binary, const Machine& machine) {
  JudgedModules judged{&group, choose_image(group, machine)};
  const bool awaits_the_drivers_link = group.role == ModuleRole::kRelocatable &&
                                       binary.format != Format::kArchive &&
                                       has_role(binary, ModuleRole::kLinked);
  if (awaits_the_drivers_link && judged.choice.load == Load::kNative)
    return {&group, {Load::kJit, judged.choice.image}, true};
  if (group.role != ModuleRole::kLinked || succeeds(judged.choice.load)) return judged;
  if (is_device_link_object(binary))
    return {&group, {Load::kLinkInput, &group.images.begin()->first}};
  const std::optional<Choice> again = relink(group, binary, machine);
  return again && again->load < judged.choice.load ? JudgedModules{&group, *again, true} : judged;
}

std::vector<JudgedModules> judge_modules_with_code(const Binary& binary, const Machine& machine) {
  std::vector<JudgedModules> judged;
  for (const ModuleGroup& group : binary.modules) {
    const bool covered =
        group.role == ModuleRole::kRelocatable && is_covered_by_link(group, binary);
    if (group.has_code && !covered) judged.push_back(judge_group(group, binary, machine));
  }
  // Beside loadable code, pure LTO-IR is material for the program's own run-time linking.
  erase_unless_all(judged,
                   [](const JudgedModules& modules) { return group_width(*modules.group) == 0; });
  return judged;
}

std::size_t widest_of(const std::vector<JudgedModules>& judged) {
  std::size_t widest = 0;
  for (const JudgedModules& modules : judged)
    widest = std::max(widest, group_width(*modules.group));
  return widest;
}

// cuTENSOR and cuSPARSELt each have a helper with PTX for GPUs far older than any that they
// support.
bool has_ptx_below_its_machine_code(const JudgedModules& modules) {
  const CodeImage& first =
      modules.group->images.begin()->first;  // the oldest cubin, if there is one
  return first.kind == ImageKind::kCubin &&
         std::ranges::any_of(modules.group->images, [&](const auto& entry) {
           return entry.first.kind == ImageKind::kPtx &&
                  entry.first.arch.capability.major < first.arch.capability.major;
         });
}

// A library that chooses kernels at run time supports the GPUs of its widest modules.
void keep_widest(std::vector<JudgedModules>& judged, bool is_nvidias) {
  if (is_nvidias) erase_unless_all(judged, has_ptx_below_its_machine_code);
  const std::size_t widest = widest_of(judged);
  Load best = Load::kNoCode;
  for (const JudgedModules& modules : judged) best = std::min(best, modules.choice.load);
  std::erase_if(judged, [&](const JudgedModules& modules) {
    // PTX that fits was meant to run here, even in a narrow module.
    if (modules.choice.load == Load::kPtxTooNew && !is_nvidias) return false;
    // Where each module is for one generation, as in cuFFT, they are alternatives.
    return widest == 1 ? modules.choice.load != best : group_width(*modules.group) < widest;
  });
}

// Where a library that chooses kernels is linked in statically, a narrow module that does not load
// may be the library's, which is harmless, or the program's own. So it becomes `unknown`.
void doubt_narrow_modules(std::vector<JudgedModules>& judged) {
  const std::size_t widest = widest_of(judged);
  const bool library_works = std::ranges::all_of(judged, [&](const JudgedModules& modules) {
    return group_width(*modules.group) < widest || succeeds(modules.choice.load);
  });
  for (JudgedModules& modules : judged) {
    if (library_works && fails(modules.choice.load))
      modules.choice = {Load::kUnknown, &modules.group->images.begin()->first};
  }
}

// A program that loads modules itself may carry the same kernels once for each GPU.
void drop_alternatives(std::vector<JudgedModules>& judged) {
  std::set<std::string_view> loaded;
  for (const JudgedModules& modules : judged) {
    if (modules.group->role != ModuleRole::kEmbedded || !succeeds(modules.choice.load)) continue;
    for (const auto& [kernel, images] : modules.group->kernels) loaded.insert(kernel);
  }
  std::erase_if(judged, [&](const JudgedModules& modules) {
    const ModuleGroup& group = *modules.group;
    return group.role == ModuleRole::kEmbedded && !succeeds(modules.choice.load) &&
           names_its_kernels(group) && std::ranges::all_of(group.kernels, [&](const auto& kernel) {
             return loaded.contains(kernel.first);
           });
  });
}

// PTX in a fatbin has lost the comment that names its toolkit, so that is inferred from its
// version.
std::optional<ToolkitVersion> toolkit_of(const ModuleGroup& group, const Knowledge& knowledge) {
  if (group.toolkit) return group.toolkit;
  std::optional<ToolkitVersion> toolkit;
  for (const auto& [image, totals] : group.images) {
    const Toolkit* row =
        image.kind == ImageKind::kPtx ? knowledge.toolkit_with_ptx(image.ptx) : nullptr;
    if (row != nullptr) toolkit = std::max(toolkit, std::optional(row->version));
  }
  return toolkit;
}

}  // namespace

std::size_t width(const Binary& binary) {
  std::size_t widest = 0;
  for (const ModuleGroup& group : binary.modules) {
    if (group.has_code) widest = std::max(widest, group_width(group));
  }
  return widest;
}

bool depends_on_kernel_names(const Binary& binary) {
  return !binary.library &&
         (has_role(binary, ModuleRole::kEmbedded) || has_role(binary, ModuleRole::kLinked));
}

std::vector<JudgedModules> judge_deciding_modules(const Binary& binary, const Machine& machine) {
  std::vector<JudgedModules> judged = judge_modules_with_code(binary, machine);
  if (binary.library || binary.chooses_kernels) {
    keep_widest(judged,
                binary.library && machine.knowledge().library(binary.library->name)->nvidia);
  } else {
    drop_alternatives(judged);
    if (!binary.linked_in_library.empty()) doubt_narrow_modules(judged);
  }
  return judged;
}

std::optional<ToolkitVersion> built_with(const Binary& binary, const Knowledge& knowledge) {
  std::optional<ToolkitVersion> newest;
  std::optional<ToolkitVersion> commonest;
  std::size_t commonest_count = 0;
  std::optional<ToolkitVersion> oldest_embedded;
  for (const ModuleGroup& group : binary.modules) {
    const std::optional<ToolkitVersion> toolkit = toolkit_of(group, knowledge);
    if (!toolkit) continue;
    if (group.role != ModuleRole::kEmbedded) {
      newest = std::max(newest, toolkit);
      if (group.count > commonest_count) commonest = toolkit;
      commonest_count = std::max(commonest_count, group.count);
    } else if (holds(group, ImageKind::kCubin) && (!oldest_embedded || toolkit < oldest_embedded)) {
      // Bare PTX needs no runtime, and has a rule of its own.
      oldest_embedded = toolkit;
    }
  }
  // NVIDIA's libraries carry some kernels from other toolkits than their own.
  const std::optional<ToolkitVersion> own =
      std::max(binary.library ? commonest : newest, binary.shared_runtime);
  return own ? own : oldest_embedded;
}

}  // namespace kernfit::rules
