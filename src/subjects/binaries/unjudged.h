// Files that are no compiled code, but stand for some: the answer lies in what they pack, declare
// or are run with. A subject that holds nothing else is not "without GPU code".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/stack.h"

namespace kernfit::subjects {

// The most telling first.
enum class Unjudged : std::uint8_t {
  kDeclaration,  // requirements.txt, a Dockerfile
  kCudaSource,
  kImage,
  kClosedArchive,  // in a format that kernfit does not open
  kArchive,
  kWeights,
  kScript,
};

// By the name alone.
std::optional<Unjudged> unjudged_kind(std::string_view path);

// Says why it was not judged, and what to check instead. `path` is as it is shown.
Unreadable describe_unjudged(Unjudged kind, const std::string& name, const std::string& path);

}  // namespace kernfit::subjects
