#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "remedy/edits/list_edits.h"
#include "report/json_report.h"
#include "rules/advice.h"
#include "rules/packages/build_choice.h"

namespace kernfit::cli {
namespace {

std::string flags_for(const std::string& tool, const std::vector<CodeImage>& code) {
  const std::map<std::string, subjects::ListSyntax> syntaxes = {
      {"nvcc", subjects::ListSyntax::kNvcc},
      {"cmake", subjects::ListSyntax::kCmake},
      {"torch", subjects::ListSyntax::kTorch},
      {"jax", subjects::ListSyntax::kNumbers}};
  Texts items;
  for (const CodeImage& image : code) {
    // For all but nvcc, an item with PTX can stand for the machine code too.
    const auto is_its_ptx = [&](const CodeImage& other) {
      return other.kind == ImageKind::kPtx && other.arch == image.arch;
    };
    const bool has_both = std::ranges::count(code, image.arch, &CodeImage::arch) > 1;
    if (tool != "nvcc" && has_both && is_its_ptx(image) == (tool == "cmake")) continue;
    items.push_back(remedy::list_item_for(image, syntaxes.at(tool)));
  }
  if (tool == "nvcc") return join(items, " ");
  if (tool == "jax") return "--cuda_compute_capabilities=" + join(items, ",");
  return (tool == "cmake" ? "-DCMAKE_CUDA_ARCHITECTURES=" : "TORCH_CUDA_ARCH_LIST=") +
         shell_quote(join(items, ";"));
}

}  // namespace

int run_flags(const Invocation& invocation) {
  const Knowledge& knowledge = invocation.knowledge;
  const ChosenTargets chosen = choose_targets(invocation);
  require_targets(chosen);
  const std::vector<Target> targets = complete_targets(chosen.targets, {}, invocation);
  const std::optional<ToolkitVersion> toolkit = project_options(invocation).toolkit;
  for (const Target& target : targets) {
    const rules::Machine machine(target, knowledge);
    std::string problem;
    if (toolkit && machine.runs_programs_of(*toolkit) == rules::Answer::kNo)
      problem = "its programs do not run on " + machine.driver().str();
    if (rules::covering_code({target}, toolkit, knowledge).empty() &&
        machine.architecture() != nullptr)
      problem = "that takes " + rules::toolkits_for(*machine.architecture());
    if (problem.empty()) continue;
    print_error(
        fmt::format("CUDA {} cannot serve {}: {}", toolkit->str(), target.describe_gpu(), problem));
    return kExitFails;
  }
  const std::vector<CodeImage> code = rules::covering_code(targets, toolkit, knowledge);
  const std::string flags = flags_for(invocation.options.tool, code);
  print(invocation.options.json ? report::flags_as_json(flags, code) : flags + "\n");
  return kExitFine;
}

}  // namespace kernfit::cli
