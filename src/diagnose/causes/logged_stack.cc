#include "diagnose/causes/logged_stack.h"

#include "base/text.h"
#include "rules/advice.h"

namespace kernfit::diagnose {
namespace {

std::vector<Arch> archs_of_toolkit(ToolkitVersion cuda, const Knowledge& knowledge) {
  std::vector<Arch> archs;
  for (const Architecture& row : knowledge.architectures()) {
    if (rules::can_build_for(row, cuda)) archs.push_back({row.capability});
  }
  return archs;
}

Component component_of(const LoggedPackage& logged, const Software& software) {
  Component component;
  component.origin = FromLog();
  component.name = logged.package.name;
  component.package = logged.package;
  component.cuda = logged.cuda;
  if (const Framework* framework = software.framework_of_package(component.name)) {
    component.framework = FrameworkFacts{framework->name, logged.lacks_cuda, {logged.package}, ""};
    component.extends = framework->extends;
  }
  return component;
}

void add_program(const Failure& failure, LoggedStack& logged) {
  const Observations& seen = failure.seen();
  Component program;
  program.origin = FromLog();
  if (failure.torch() != nullptr)
    program = component_of(*failure.torch(), failure.knowledge().software());
  if (const LoggedPackage* python = seen.package("python"))
    program.python = release_of(python->package.version);
  if (failure.program_cuda()) program.cuda = failure.program_cuda()->version;

  std::vector<Arch> archs = seen.archs;
  if (!archs.empty()) {
    logged.code = CodeSource::kLog;
  } else if (const Build* build = failure.torch_build();
             build != nullptr && build->cuda == program.cuda && !build->code.empty()) {
    for (const CodeImage& image : build->code) {
      if (image.kind == ImageKind::kCubin) archs.push_back(image.arch);
    }
    logged.code = CodeSource::kTable;
  } else if (program.cuda) {
    archs = archs_of_toolkit(*program.cuda, failure.knowledge());
    logged.code = CodeSource::kToolkit;
  }
  StatedCode code{.cuda = program.cuda, .is_upper_bound = logged.code == CodeSource::kToolkit};
  for (const Arch& arch : archs)
    code.images.insert({ImageKind::kCubin, arch, Compression::kNone, {}});
  if (!program.framework || !program.framework->lacks_cuda) program.stated_code = {code};
  logged.stack.components.push_back(std::move(program));
}

// torchvision and the like, with the torch that the tables pair them with.
void add_companions(const Failure& failure, Stack& stack) {
  const Software& software = failure.knowledge().software();
  for (const LoggedPackage& logged : failure.seen().packages) {
    Component component = component_of(logged, software);
    if (component.extends.empty() || failure.torch() == nullptr) continue;
    component.stated_code.emplace_back();  // it has compiled code, of which nothing is known
    for (const Build& build : failure.knowledge().catalogue().builds) {
      const auto is_this = [&](const std::string& pin) {
        return pin.starts_with(component.name + "==") &&
               satisfies(logged.package.version, pin.substr(component.name.size()), 2) == true;
      };
      const bool is_installed =
          satisfies(failure.torch()->package.version, "==" + build.version, 2) == true;
      std::vector<Requirement>& wanted = component.package->requirements;
      if (find_first(build.companions, is_this) != nullptr && (wanted.empty() || is_installed))
        wanted = {{build.package, "==" + build.version}};
    }
    stack.components.push_back(std::move(component));
  }
}

// Adds only the library that the lead mentions, since a list of packages names many that were never
// loaded.
void add_library(const Failure& failure, Stack& stack) {
  const std::string message = to_lower(failure.lead().line.text);
  const std::vector<std::pair<std::string, Texts>> words = {
      {"cuDNN", {"dnn", "engine to execute", "convolution"}},
      {"cuBLAS", {"blas"}},
      {"TensorRT", {"trt", "tensorrt"}}};
  for (const auto& [name, telling] : words) {
    if (find_first(telling, [&](const std::string& word) { return contains(message, word); }) ==
        nullptr)
      continue;
    const LoggedPackage* logged = failure.seen().package(to_lower(name));
    Component component;
    component.name = name;
    component.origin = FromLog();
    component.stated_code = {
        {stack.components.front().cuda,
         {},
         LibraryIdentity{name, release_of(logged != nullptr ? logged->package.version : "")}}};
    stack.components.push_back(std::move(component));
  }
}

}  // namespace

LoggedStack stack_of(const Failure& failure) {
  LoggedStack logged;
  add_program(failure, logged);
  add_companions(failure, logged.stack);
  add_library(failure, logged.stack);
  return logged;
}

}  // namespace kernfit::diagnose
