// Looks for signs that a file uses the GPU without a fatbin, in the bytes that the search for
// fatbins reads anyway.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/cuda/fatbin.h"
#include "formats/host/layout.h"
#include "io/window.h"
#include "model/indirect_use.h"

namespace kernfit::formats {

// A file with this much in fatbins is judged by those, so the search can be spared.
inline constexpr std::uint64_t kPlentyOfFatbins = 4 * kMiB;

struct SignAt {
  std::uint64_t offset = 0;
  GpuSign sign = GpuSign::kDriver;
  std::string nvenc_driver;
};

// Searches what is viewed through it, for signs that start within `starts`.
class SignWindow final : public io::Window {
 public:
  SignWindow(io::Window& window, io::Range starts, bool is_on);

  std::uint64_t size() const override { return window_.size(); }
  std::string_view view(std::uint64_t offset, std::size_t wanted) override;

  void stop() { is_on_ = false; }
  std::vector<SignAt> finish();

 private:
  void search(std::uint64_t end);

  io::Window& window_;
  io::Range starts_;
  bool is_on_;
  std::uint64_t last_view_ = 0;
  std::string held_;  // what is yet to be searched, with some bytes before it
  std::uint64_t held_end_ = 0;
  std::uint64_t searched_ = 0;
  std::vector<SignAt> found_;
  std::map<std::string_view, std::size_t> times_found_;
};

bool has_plenty_of_fatbins(const Layout& layout);

// Adds the signs that lie in the file's data, outside its fatbins.
void add_signs(const std::vector<SignAt>& found, const Layout& layout, const Sweep& sweep,
               IndirectUse& use);

}  // namespace kernfit::formats
