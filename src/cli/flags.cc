#include "engine/flags.h"
#include "cli/commands.h"
#include "report/json_report.h"

namespace kernfit::cli {

int run_flags(const Invocation& invocation) {
  using subjects::ListSyntax;
  const std::map<std::string, ListSyntax> syntaxes = {{"nvcc", ListSyntax::kNvcc},
                                                      {"cmake", ListSyntax::kCmake},
                                                      {"torch", ListSyntax::kTorch},
                                                      {"jax", ListSyntax::kNumbers}};
  const Options& options = invocation.options;
  try {
    const auto [flags, code] = engine::flags(
        {options.targets, syntaxes.at(options.tool), options.subjects.toolkit}, invocation.context);
    print(options.json ? report::flags_as_json(flags, code) : flags + "\n");
    return kExitFine;
  } catch (const engine::UnsuitableToolkit& error) {
    print_error(error.what());
    return kExitFails;
  }
}

}  // namespace kernfit::cli
