// Python source, cut into its logical lines.
#pragma once

#include "subjects/project/sources.h"

namespace kernfit::subjects {

struct Statement {
  Traced text;  // without comments
  std::vector<Traced> strings;
  bool is_conditional = false;
};

// Throws SyntaxError.
std::vector<Statement> split_statements(const SourceFile& file, Budget& budget);

}  // namespace kernfit::subjects
