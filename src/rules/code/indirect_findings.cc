// Such software makes its GPU code at run time, so kernfit cannot read it, and can pass it only by
// a row of gpu_users.toml. But much software has a GPU path that few of its users take. So it
// affects the verdict only where the user asked about it: by naming it, or because nothing else in
// the subject uses a GPU. Otherwise it gets a note.
#include "rules/code/indirect_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <tuple>

#include "base/text.h"
#include "knowledge/evident_use.h"
#include "rules/advice.h"
#include "rules/host/compat_advice.h"
#include "rules/packages/framework_findings.h"

namespace kernfit::rules {
namespace {

// The one file by which a component's indirect GPU use is judged.
struct IndirectFile {
  const std::string* path;
  const IndirectUse* use;
  const GpuUser* row;  // may be null
  bool is_bundled;     // the row is about the file, and not about its package

  GpuSign strongest() const { return *use->signs.rbegin(); }
  bool is_optional() const { return row != nullptr && row->optional; }
};

// Prefers a file whose GPU use no row calls optional, then one that states the driver it needs.
std::optional<IndirectFile> telling_file(const Context& context) {
  const Component& component = context.component;
  const GpuUser* of_package =
      component.package ? context.software().gpu_user_of_package(*component.package) : nullptr;
  std::vector<IndirectFile> files;
  const auto add = [&](const std::string& path, const IndirectUse& use) {
    if (use.signs.empty()) return;
    const GpuUser* row =
        of_package != nullptr ? of_package : context.software().gpu_user_of_file(file_name(path));
    files.push_back({&path, &use, row, component.package && of_package == nullptr});
  };
  for (const Binary& binary : component.binaries) add(binary.path, binary.indirect);
  for (const auto& [path, use] : component.indirect_files) add(path, use);
  if (files.empty()) return std::nullopt;
  return std::ranges::max(files, {}, [](const IndirectFile& file) {
    return std::tuple(!file.is_optional(), !file.use->nvenc_driver.empty(), file.strongest());
  });
}

// A phrase that completes the sentence "it ...".
std::string describe_use(const IndirectFile& file) {
  if (file.row != nullptr)
    return file.is_bundled ? fmt::format("has {}, which {}", file.row->name, file.row->use)
                           : file.row->use;
  switch (file.strongest()) {
    case GpuSign::kDriver:
      return "calls NVIDIA's driver itself";
    case GpuSign::kPythonKernels:
      return "has kernels in Python, which are compiled at run time";
    case GpuSign::kNvenc:
      return "encodes video with NVENC";
    case GpuSign::kNvrtc:
      return "compiles kernels at run time, with NVRTC";
    case GpuSign::kCubin:
      return "holds GPU machine code as plain data";
    case GpuSign::kPtx:
      break;
  }
  return "holds PTX as plain data";
}

// Whether other rules judge it better: by a framework's rows, or by its kernels, unless it holds
// more code as plain data.
bool is_judged_otherwise(const IndirectFile& file, const Context& context) {
  const Component& component = context.component;
  const Framework* framework = context.framework();
  const bool has_more_code = framework == nullptr && is_code(file.strongest());
  return component.is_only_declared() || (framework != nullptr && !framework->gpu_files.empty()) ||
         std::ranges::any_of(component.binaries, [&](const Binary& each) {
           return each.library || (each.has_code() && !has_more_code);
         });
}

// A program may call the driver for what the runtime lacks, and leave all kernels to a library.
bool only_serves_its_libraries(const IndirectFile& file, const Context& context) {
  const auto is_its_library = [&](const Component& other) {
    return other.brought_by == context.component.name &&
           std::ranges::any_of(other.binaries, &Binary::has_code);
  };
  return file.row == nullptr && file.strongest() == GpuSign::kDriver &&
         (uses_gpu(context) ||
          (context.component.is_followed && context.find_neighbour(is_its_library) != nullptr));
}

bool is_asked_about(const IndirectFile& file, const Context& context) {
  const Component& component = context.component;
  if (component.interest == Interest::kNamed || (file.row != nullptr && !file.row->optional))
    return true;
  // A file in a folder was put there on purpose, but an image also holds a whole system.
  const bool is_chosen =
      component.interest == Interest::kChosen ||
      (!component.package && component.brought_by.empty() && context.stack.containers.empty());
  if (file.is_optional() && (!file.row->counts_if_chosen || file.is_bundled || !is_chosen))
    return false;
  // NVIDIA's libraries are no sign that anything uses them, so they do not excuse a file that has
  // no verdict at all. One with kernels has its verdict, and is just one more library among them.
  const auto has_kernels = [](const Component& each) {
    return each.is_loaded && std::ranges::any_of(each.binaries, &Binary::has_code);
  };
  const auto answers_instead = [&](const Component* other) {
    return other != &component && (is_evident_gpu_user(*other, context.machine.knowledge()) ||
                                   (component.interest != Interest::kChosen &&
                                    has_kernels(component) && has_kernels(*other)));
  };
  return std::ranges::none_of(context.neighbours->possible_gpu_users(), answers_instead);
}

Finding cannot_tell(const IndirectFile& file, const Context& context, const std::string& why) {
  Finding finding = make_finding(
      Cause::kNotChecked, Verdict::kUnknown,
      fmt::format("{} uses the GPU in a way that kernfit cannot check", context.component.str()),
      *file.path);
  finding.evidence = {{"why", "it " + describe_use(file)}, {"unknown", why}};
  finding.fixes = {manual("try it on that GPU, under kernfit run")};
  return finding;
}

// Nothing if the driver implements `cuda`.
std::optional<Finding> judge_stated_cuda(const IndirectFile& file, const Context& context,
                                         ToolkitVersion cuda, const std::string& why) {
  const Machine& machine = context.machine;
  if (machine.driver().cuda >= cuda) return std::nullopt;
  Finding finding = make_finding(
      Cause::kDriverTooOld, file.is_optional() ? Verdict::kPartial : Verdict::kFails,
      fmt::format("{} needs a driver for CUDA {} or later", context.component.str(), cuda.str()),
      *file.path);
  finding.basis = Basis::kDeclared;
  finding.evidence = {{"why", fmt::format("{}, and {} implements CUDA {}", why,
                                          machine.driver().str(), machine.driver().cuda.str())}};
  // cuda-compat has no NVENC.
  if (file.row != nullptr && file.row->nvenc) {
    add_fix(finding, advise_newer_driver(machine, cuda, machine.driver_for(cuda)));
  } else {
    add_driver_fixes(finding, context, cuda, machine.driver_for(cuda));
  }
  finding.fixes.push_back(
      manual("install an older build of " + context.component.name + ", if there is one"));
  return finding;
}

std::optional<Finding> judge_conda_record(const IndirectFile& file, const Context& context) {
  const std::optional<Package>& package = context.component.package;
  if (!package || !package->driver_cuda) return std::nullopt;
  return judge_stated_cuda(file, context, *package->driver_cuda,
                           "its conda record asks for __cuda >=" + package->driver_cuda->str());
}

Finding without_nvenc(const IndirectFile& file, Cause cause, std::string summary) {
  Finding finding = make_finding(cause, Verdict::kPartial, std::move(summary), *file.path);
  finding.evidence = {{"so", "encoders such as h264_nvenc fail; those for the CPU still work"}};
  return finding;
}

std::optional<Finding> judge_nvenc(const IndirectFile& file, const Context& context) {
  const Machine& machine = context.machine;
  if (std::ranges::count(file.row->lacking, machine.capability()) > 0) {
    Finding finding =
        without_nvenc(file, Cause::kFeatureNeedsNewerGpu,
                      fmt::format("{} finds no NVENC on this GPU", context.component.str()));
    finding.basis = Basis::kDeclared;
    add_symptom(finding, "OpenEncodeSessionEx failed: unsupported device");
    finding.fixes = {manual("encode on the CPU, or on a GPU that has NVENC, such as an L4")};
    return finding;
  }
  const std::optional<DriverVersion> floor = DriverVersion::parse(file.use->nvenc_driver);
  if (!floor || !machine.driver().version) {
    if (context.component.package && context.component.package->driver_cuda)
      return judge_conda_record(file, context);
    return cannot_tell(file, context, "the driver that its NVENC needs is not established");
  }
  if (machine.driver().version->at_least(*floor)) return std::nullopt;
  Finding finding = without_nvenc(
      file, Cause::kDriverTooOld,
      fmt::format("{} needs driver {} or later for NVENC", context.component.str(), floor->str()));
  add_symptom(finding, "Driver does not support the required nvenc API version");
  add_fix(finding, advise_newer_driver(
                       machine, machine.knowledge().toolkit_of_driver(*floor).version, floor));
  finding.fixes.push_back(
      manual(fmt::format("install a build of {} for an older NVENC", file.row->name)));
  return finding;
}

std::optional<Finding> judge_use(const IndirectFile& file, const Context& context) {
  const GpuUser* row = file.row;
  if (row != nullptr && row->nvenc && file.use->signs.contains(GpuSign::kNvenc))
    return judge_nvenc(file, context);
  if (auto finding = judge_conda_record(file, context)) return finding;
  if (row == nullptr || !row->driver_cuda)
    return cannot_tell(file, context, "what it hands to the driver is decided at run time");
  if (context.machine.capability() < row->min_capability.value_or(Capability{}))
    return cannot_tell(file, context,
                       "it has trouble on GPUs before " + sm_name(*row->min_capability));
  if (const std::string& variable = context.machine.target().jit.disabled_by; !variable.empty())
    return cannot_tell(file, context, variable + " forbids the driver to compile PTX");
  return judge_stated_cuda(file, context, *row->driver_cuda, "it " + row->use);
}

// A file that merely calls the driver must not outweigh the one beside it that states its needs.
bool has_file_that_states_needs(const IndirectFile& file, const Context& context) {
  if (file.row == nullptr || !file.row->nvenc || file.use->signs.contains(GpuSign::kNvenc) ||
      context.component.interest == Interest::kNamed)
    return false;
  return context.find_neighbour([](const Component& other) {
    return std::ranges::any_of(other.binaries, [](const Binary& each) {
      return each.indirect.signs.contains(GpuSign::kNvenc);
    });
  }) != nullptr;
}

// Nothing where the signs add nothing to what other rules say.
std::optional<IndirectFile> file_to_judge(const Context& context) {
  const std::optional<IndirectFile> file = telling_file(context);
  if (!file || is_judged_otherwise(*file, context) || only_serves_its_libraries(*file, context) ||
      has_file_that_states_needs(*file, context))
    return std::nullopt;
  return file;
}

Finding note_on(const IndirectFile& file, const Component& component) {
  Finding note = make_finding(
      Cause::kNotChecked, Verdict::kRuns,
      fmt::format("{} can use a GPU, which was not checked", component.str()), *file.path);
  note.component = component.name;
  note.evidence = {{"why", "it " + describe_use(file)}};
  note.fixes = {manual(component.package
                           ? "if you rely on that, add --only " + shell_quote(component.name)
                           : "if you rely on that, check this file by its name")};
  return note;
}

}  // namespace

IndirectFindings judge_indirect_use(const Context& context) {
  const std::optional<IndirectFile> file = file_to_judge(context);
  if (!file || !is_asked_about(*file, context)) return {};
  IndirectFindings result{true, {}};
  if (auto finding = judge_use(*file, context)) result.findings.push_back(std::move(*finding));
  return result;
}

std::vector<Finding> note_indirect_use(const Stack& stack, const Machine& machine) {
  std::vector<Finding> notes;
  Finding together = make_finding(Cause::kNotChecked, Verdict::kRuns, "");
  const auto neighbours = std::make_shared<const Neighbours>(stack);
  for (const Component& component : stack.components) {
    const Context context{component, stack, machine, neighbours};
    const std::optional<IndirectFile> file = file_to_judge(context);
    if (!file || !component.is_loaded || is_asked_about(*file, context) ||
        context.software().is_supplier(component.name))
      continue;
    // A project may be resolved for several Pythons.
    Finding note = note_on(*file, component);
    if (component.is_declared() && std::ranges::count(notes, note.summary, &Finding::summary) > 0)
      continue;
    notes.push_back(std::move(note));
    together.evidence.push_back({"which", component.str() + " " + describe_use(*file)});
  }
  constexpr std::size_t kMostApart = 2;
  if (notes.size() <= kMostApart) return notes;
  together.summary = fmt::format("{} others can use a GPU, which was not checked", notes.size());
  together.fixes = {manual("if you rely on one of them, name it after --only")};
  return {together};
}

}  // namespace kernfit::rules
