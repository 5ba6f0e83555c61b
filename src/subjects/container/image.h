// A container image as its manifest and configuration describe it, wherever it is stored.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/bytes.h"

namespace kernfit::subjects {

struct Layer {
  std::string digest;  // "sha256:...", of the bytes that `open` gives; empty for a SIF's
  std::string instruction;
  // Changes when the local file does. Empty in a registry.
  std::string stamp;
  bool is_squashfs = false;
  std::function<std::shared_ptr<const io::ByteSource>()> open;
};

struct ContainerImage {
  std::vector<Layer> layers;
  std::vector<std::string> variables;  // "NAME=value"
  std::vector<std::string> command;    // its entry point, then its arguments
  std::string folder = "/";
};

}  // namespace kernfit::subjects
