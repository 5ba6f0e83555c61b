#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "knowledge/rows/row.h"

namespace kernfit::inline knowledge {

// Gathers what is wrong with tables, so that it is all reported at once.
class Problems {
 public:
  // The line is 0 for a whole file.
  void add(std::string_view file, int line, std::string_view problem);
  // False if `read` finds a problem in the row.
  bool try_row(const Row& row, const RowReader& read);
  // Throws a TableError with all of them, by file and line, if there are any.
  void throw_any() const;

 private:
  std::map<std::pair<std::string, int>, std::set<std::string>> messages_;
};

}  // namespace kernfit::inline knowledge
