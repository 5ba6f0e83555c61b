// Files such as setup.cfg and pip.conf.
#pragma once

#include <map>

#include "subjects/project/sources.h"

namespace kernfit::subjects {

// The lines of each value in one section, without comments, by its normalised key.
std::map<std::string, std::vector<Traced>> read_ini_section(const SourceFile& file,
                                                            std::string_view section,
                                                            Budget& budget);

}  // namespace kernfit::subjects
