// conda's record of a package: conda-meta/NAME.json once installed, info/index.json before.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "model/package.h"

namespace kernfit::subjects {

struct CondaRecord {
  Package package;
  bool depends_on_cuda = false;
  // Below the prefix: its libraries, its programs and its Python metadata.
  std::vector<std::string> files;
};

// Throws ReadError.
CondaRecord parse_conda_record(std::string_view text);

}  // namespace kernfit::subjects
