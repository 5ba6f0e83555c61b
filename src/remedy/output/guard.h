// Compares an edited file with its original, knowing nothing of how it was edited.
//
// A fix *names* the text that it is about: the pins of the package that moves, their index, the
// image. All else must come through, in two ways:
//
//   as text      every other word, comments included, is still there, in the same order
//   as values    the file still parses, and every other value is under the same key or command
//
// The first sees a line that went with a pin. The second sees ["pip", "install --option"].
#pragma once

#include <span>
#include <string>

#include "remedy/edits/project_text.h"

namespace kernfit::remedy {

// What the edit would lose or break, in words. Empty if nothing.
std::string find_loss(const subjects::SourceFile& before, const subjects::SourceFile& after,
                      FileSyntax syntax, std::span<const subjects::SourceSpan> named);

}  // namespace kernfit::remedy
