#pragma once

#include <string>

namespace kernfit::inline knowledge {

// A table that is laid over those that are compiled in. docs/reference/overlays.md has the rules.
struct OverlayFile {
  std::string path;  // as messages show it; it ends in the name of a file in data/
  std::string text;  // TOML in UTF-8
};

}  // namespace kernfit::inline knowledge
