#include "engine/flags.h"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.h"
#include "remedy/edits/list_edits.h"
#include "rules/advice.h"
#include "rules/packages/build_choice.h"
#include "targets/named_target.h"

namespace kernfit::engine {
namespace {

using subjects::ListSyntax;

std::string flags_for(ListSyntax syntax, const std::vector<CodeImage>& code) {
  Texts items;
  for (const CodeImage& image : code) {
    // For all but nvcc, one item asks for both the machine code and the PTX of an architecture.
    const bool has_both = std::ranges::count(code, image.arch, &CodeImage::arch) > 1;
    const bool is_ptx = image.kind == ImageKind::kPtx;
    if (syntax != ListSyntax::kNvcc && has_both && is_ptx == (syntax == ListSyntax::kCmake))
      continue;
    items.push_back(remedy::list_item_for(image, syntax));
  }
  if (syntax == ListSyntax::kNvcc) return join(items, " ");
  if (syntax == ListSyntax::kNumbers) return "--cuda_compute_capabilities=" + join(items, ",");
  return (syntax == ListSyntax::kCmake ? "-DCMAKE_CUDA_ARCHITECTURES=" : "TORCH_CUDA_ARCH_LIST=") +
         shell_quote(join(items, ";"));
}

void require_suitable(ToolkitVersion toolkit, const Target& target, const Knowledge& knowledge) {
  const rules::Machine machine(target, knowledge);
  std::string problem;
  if (machine.runs_programs_of(toolkit) == rules::Answer::kNo)
    problem = "its programs do not run on " + machine.driver().str();
  if (rules::covering_code({target}, toolkit, knowledge).empty() &&
      machine.architecture() != nullptr)
    problem = "that takes " + rules::toolkits_for(*machine.architecture()).str();
  if (!problem.empty())
    throw UnsuitableToolkit(
        fmt::format("CUDA {} cannot serve {}: {}", toolkit.str(), target.describe_gpu(), problem));
}

}  // namespace

FlagsReport flags(const FlagsRequest& request, const Context& context) {
  const Knowledge& knowledge = context.knowledge;
  const std::vector<Target> targets = complete_targets(
      choose_known_targets(request.targets, context).targets, {}, request.targets, context);
  std::optional<ToolkitVersion> toolkit;
  if (!request.toolkit.empty()) {
    toolkit = targets::read_toolkit_option(request.toolkit, knowledge);
    for (const Target& target : targets) require_suitable(*toolkit, target, knowledge);
  }
  const std::vector<CodeImage> code = rules::covering_code(targets, toolkit, knowledge);
  return {flags_for(request.syntax, code), code};
}

}  // namespace kernfit::engine
