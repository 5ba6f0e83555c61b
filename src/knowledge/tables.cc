#include "knowledge/tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "knowledge/rows/flatten.h"

namespace kernfit::inline knowledge {
namespace {

using Names = std::vector<std::string_view>;

bool is_among(std::string_view name, const Names& names) {
  return std::ranges::find(names, name) != names.end();
}

std::string suggestion_for(std::string_view name, const Names& names) {
  const std::string_view nearest = nearest_word(to_lower(name), names);
  if (!nearest.empty()) return fmt::format("did you mean {}?", nearest);
  return "there are " + join_in_prose({names.begin(), names.end()});
}

void read_built_in(std::string_view array, const RowReader& reader) {
  for (const TableFile& file : table_files()) {
    if (is_among(array, file.arrays)) read_rows(file.built_in, array, reader);
  }
}

void check_array_and_keys(const Row& row, const TableFile& file) {
  if (!is_among(row.array(), file.arrays)) {
    const TableFile* home = find_first(
        table_files(), [&](const TableFile& each) { return is_among(row.array(), each.arrays); });
    row.fail(fmt::format("[[{}]]", row.array()),
             home != nullptr
                 ? fmt::format("belongs in {}", home->name)
                 : "is no array of this file; " + suggestion_for(row.array(), file.arrays));
  }
  const ArrayFormat& format = array_format(row.array());
  const std::string all = fmt::format("{} {} source", format.identity, format.other_keys);
  Names known = split(all, ' ');
  std::erase(known, "");
  for (const std::string_view key : row.keys()) {
    if (!is_among(key, known))
      row.fail(key,
               fmt::format("is no key of [[{}]]; {}", row.array(), suggestion_for(key, known)));
  }
}

}  // namespace

Tables::Tables(const std::vector<OverlayFile>& overlay) : has_overlay_(!overlay.empty()) {
  if (!has_overlay_) return;
  Names names;
  for (const TableFile& file : table_files()) names.push_back(file.name);
  std::multimap<std::string_view, std::string_view> flat_by_name;
  for (const OverlayFile& file : overlay) {
    // Even a file that this release does not know may say that it is for a later one.
    flat_files_.push_back(flatten_table(file.path, file.text, SourceRule::kOptional, problems_));
    const std::string_view name = file_name(file.path);
    flat_by_name.emplace(name, flat_files_.back());
    if (!is_among(name, names))
      problems_.add(file.path, 0, "no table has this name; " + suggestion_for(name, names));
  }
  RowsByArray rows;
  for (const TableFile& file : table_files()) {
    for (auto [each, end] = flat_by_name.equal_range(file.name); each != end; ++each)
      add_file(file, each->second, rows);
  }
  for (const auto& [array, overlaid] : rows) {
    std::vector<Row> built_in;
    read_built_in(array, [&](const Row& row) { built_in.push_back(row); });
    merged_[array] = merge_rows(array_format(array), built_in, overlaid, problems_);
  }
}

void Tables::add_file(const TableFile& file, std::string_view flat, RowsByArray& rows) {
  constexpr std::size_t kMostRows = 20000;
  read_rows(flat, "", [&](const Row& row) {
    if (++overlay_rows_ > kMostRows) row.refuse("over " + counted(kMostRows, "row"));
    if (problems_.try_row(row, [&](const Row& each) { check_array_and_keys(each, file); }))
      rows[row.array()].push_back(row);
  });
}

bool Tables::try_overlaid(const Row& row, const RowReader& reader) const {
  if (!failed_.contains(&row) && problems_.try_row(row, reader)) return true;
  failed_.insert(&row);
  return false;
}

void Tables::read(std::string_view array, const RowReader& reader) const {
  if (!has_overlay_) return read_built_in(array, reader);
  const auto try_built_in = [&](const Row& row) { problems_.try_row(row, reader); };
  const auto merged = merged_.find(array);
  if (merged == merged_.end()) return read_built_in(array, try_built_in);
  for (const MergedRow& row : merged->second) {
    if (row.overlaid && try_overlaid(*row.overlaid, reader)) continue;
    if (row.built_in) try_built_in(*row.built_in);
  }
}

void Tables::read_overlaid(std::string_view array, const RowReader& reader) const {
  const auto merged = merged_.find(array);
  if (merged == merged_.end()) return;
  for (const MergedRow& row : merged->second) {
    if (row.overlaid) try_overlaid(*row.overlaid, reader);
  }
}

std::string Tables::overlay_contents() const {
  return join({flat_files_.begin(), flat_files_.end()}, "");
}

}  // namespace kernfit::inline knowledge
