// A script may list its own dependencies in a comment (PEP 723). uv and pipx install those into an
// environment of the script's own, whatever the project declares.
#pragma once

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

inline constexpr std::string_view kScriptMetadataStart = "/// script";

// Nothing unless the script lists a package that may bring GPU code, or its list cannot be parsed.
std::optional<Gap> find_script_gap(const std::string& text, const std::string& shown,
                                   const Catalogue& catalogue);

}  // namespace kernfit::subjects
