// Which files, arrays and keys the tables have. Overlays are kept by their users, so whatever is
// listed here must keep its meaning in every later release.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kernfit::inline knowledge {

struct TableFile {
  std::string_view name;
  std::string_view built_in;             // flat
  std::vector<std::string_view> arrays;  // that it may hold
};

// Where an overlay's new rows go, so that they count before the built-in ones.
enum class Placement : std::uint8_t {
  kFirst,
  kLast,
  kByVersion,  // ascending by the first key of the identity, among the rows of its package
};

struct ArrayFormat {
  std::string_view name;
  Placement placement;
  // Both have blanks between their keys.
  std::string_view identity;
  std::string_view other_keys;
};

// In the order in which they are read.
const std::vector<TableFile>& table_files();
// The name must be one that a file may hold.
const ArrayFormat& array_format(std::string_view name);

}  // namespace kernfit::inline knowledge
