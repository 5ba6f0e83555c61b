// Which architecture flags should I build with?
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "engine/targets.h"
#include "subjects/project/declaration.h"

namespace kernfit::engine {

struct FlagsRequest {
  TargetOptions targets;
  subjects::ListSyntax syntax = subjects::ListSyntax::kNvcc;  // of the tool that is to read them
  std::string toolkit = {};                                   // as typed; empty for any
};

struct FlagsReport {
  std::string flags;
  std::vector<CodeImage> code;
};

// No flags help, because the toolkit is too old or too new for one of the targets.
class UnsuitableToolkit : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws NoTarget if no GPU is known.
FlagsReport flags(const FlagsRequest& request, const Context& context);

}  // namespace kernfit::engine
