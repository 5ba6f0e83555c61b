#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <utility>

namespace kernfit::inline model {

// A file as it is shown to the user, and a line of it if one is meant.
struct Location {
  Location() = default;
  // A path alone converts to the whole file.
  Location(std::string file, std::size_t number = 0) : path(std::move(file)), line(number) {}

  bool empty() const { return path.empty(); }
  // "Dockerfile:12".
  std::string str() const { return line == 0 ? path : path + ":" + std::to_string(line); }
  auto operator<=>(const Location&) const = default;

  std::string path;      // that of an archive's member is "x.whl!/x/_C.so"
  std::size_t line = 0;  // from 1
};

}  // namespace kernfit::inline model
