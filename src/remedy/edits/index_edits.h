// Lets a pin of torch reach the folder of PyTorch's index that has another build.
#pragma once

#include "remedy/edits/pin_edits.h"

namespace kernfit::remedy {

// Sets `local` to the local version that the pins must then name. False if the file has no place
// for an index.
bool edit_index(const subjects::Pin& pin, const PinChange& change, const Knowledge& knowledge,
                std::string& local, Edits& edits);

}  // namespace kernfit::remedy
