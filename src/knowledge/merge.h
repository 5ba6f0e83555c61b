// Lays an overlay's rows over the built-in rows of one array. docs/reference/overlays.md has the
// rules.
#pragma once

#include <optional>
#include <vector>

#include "knowledge/rows/problems.h"
#include "knowledge/table_format.h"

namespace kernfit::inline knowledge {

// A built-in row, an overlay's row, or both if one replaces the other.
struct MergedRow {
  std::optional<Row> overlaid;
  std::optional<Row> built_in;
};

std::vector<MergedRow> merge_rows(const ArrayFormat& format, const std::vector<Row>& built_in,
                                  const std::vector<Row>& overlay, Problems& problems);

}  // namespace kernfit::inline knowledge
