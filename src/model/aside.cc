#include "model/aside.h"

#include "base/re2_text.h"

namespace kernfit::inline model {

bool is_aside(std::string_view path) {
  static const RE2 kAside(
      R"((?i)(^|/)(examples?|docs?|tests?|testing|benchmarks?|demos?|samples?|tutorials?|ci|contrib|third_?-?party|3rd_?party|external|extern|vendor)/)");
  return RE2::PartialMatch(piece_of(path), kAside);
}

}  // namespace kernfit::inline model
