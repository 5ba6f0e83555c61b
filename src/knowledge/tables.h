// The rows of the built-in tables, with those of an overlay among them.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "knowledge/merge.h"
#include "knowledge/overlay_file.h"

namespace kernfit::inline knowledge {

// With an overlay, reading gathers problems and is for one thread alone.
class Tables {
 public:
  explicit Tables(const std::vector<OverlayFile>& overlay);
  Tables(const Tables&) = delete;
  Tables& operator=(const Tables&) = delete;

  // Calls `reader` with each row of the array. If an overlay's row fails, `reader` gets the
  // built-in row that it was to replace, so that one mistake does not cause more errors.
  void read(std::string_view array, const RowReader& reader) const;
  // The same for the overlay's rows alone, less those that have failed.
  void read_overlaid(std::string_view array, const RowReader& reader) const;
  void throw_problems() const { problems_.throw_any(); }

  std::string overlay_contents() const;

 private:
  using RowsByArray = std::map<std::string_view, std::vector<Row>>;

  void add_file(const TableFile& file, std::string_view flat, RowsByArray& rows);
  bool try_overlaid(const Row& row, const RowReader& reader) const;

  bool has_overlay_;
  std::deque<std::string> flat_files_;  // which the overlay's rows point into
  std::size_t overlay_rows_ = 0;
  std::map<std::string_view, std::vector<MergedRow>> merged_;  // the arrays that the overlay has
  mutable std::set<const Row*> failed_;
  mutable Problems problems_;
};

}  // namespace kernfit::inline knowledge
