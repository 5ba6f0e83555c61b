// Rewrites a list of architectures in its own syntax.
#pragma once

#include "remedy/edits/edits.h"

namespace kernfit::remedy {

// Adds `wanted`, and takes out the items in `unwanted`. With `replaces`, the first that is wanted
// takes the place of the list's last number, for a list that can hold only one.
void edit_list(const subjects::ArchList& list, const std::vector<CodeImage>& wanted,
               const std::vector<const subjects::ListItem*>& unwanted, bool replaces, Edits& edits);

// "sm_86 and compute_90" in the words of a tool's list: "8.6", "9.0+PTX".
std::string list_item_for(const CodeImage& image, subjects::ListSyntax syntax);

}  // namespace kernfit::remedy
