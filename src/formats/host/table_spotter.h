// In a large library that lld has linked, the names of the sections and of the needed libraries lie
// far from both ends. A stream tells where only at its end, and another pass over it would take as
// long as the first. So they are recognised as they pass.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "io/window.h"

namespace kernfit::formats {

class TableSpotter final : public io::Window {
 public:
  // `head` is the start of an ELF file, and empty for any other. Nothing is sought in its first
  // `kept` bytes.
  TableSpotter(io::StreamWindow& window, std::string_view head, std::uint64_t kept);

  std::uint64_t size() const override { return window_.size(); }
  std::string_view view(std::uint64_t offset, std::size_t wanted) override;

 private:
  struct Landmark {
    std::string_view text;
    std::uint64_t from = UINT64_MAX;  // where the search goes on
    int times_left = 4;
  };

  io::StreamWindow& window_;
  std::array<Landmark, 2> landmarks_;
};

}  // namespace kernfit::formats
