// Decides which images to open, and opens them.
//
// Entry headers say where a module runs. Only its contents say whether that matters, since an empty
// module may fail to load without harm. But modules with the same images load or fail together on
// every GPU, so once one of them is known to hold code, the others need not be opened. That leaves
// a few dozen of cuBLASLt's 3,000 modules to decompress.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/cuda/fatbin.h"
#include "formats/cuda/image_contents.h"

namespace kernfit::formats {

enum class Depth : std::uint8_t {
  kVerdict,     // what a verdict needs
  kToolkits,    // also the toolkit behind each set of images
  kKernels,     // one image of each module, to name its kernels
  kEveryImage,  // to say which images hold each kernel
};

struct ModuleContents {
  bool has_code = false;
  std::optional<ToolkitVersion> toolkit;
  std::vector<std::pair<std::string, CodeImage>> kernels;
  bool kernels_complete = false;

  void add(const CodeImage& image, ImageContents contents);
};

class Sampler {
 public:
  // Hands over the first bytes_to_fetch() of an entry's payload, or fewer if it has lost them.
  using Fetch = std::function<std::string(const FatbinEntry&)>;

  explicit Sampler(Depth depth);

  // How much of the payload a Fetch has to supply.
  std::size_t bytes_to_fetch(const FatbinEntry& entry) const;

  // Call it for the fatbins of a file in order.
  ModuleContents sample(const Fatbin& fatbin, const Fetch& fetch);

 private:
  bool is_small_enough(const FatbinEntry& entry) const;
  bool is_too_large_to_be_empty(const FatbinEntry& entry) const;
  ImageContents read_payload(const FatbinEntry& entry, std::string payload);
  void open(const FatbinEntry& entry, const Fetch& fetch, ModuleContents& contents);

  Depth depth_;
  std::uint64_t allowance_;
  int link_stubs_opened_ = 0;
  bool knows_a_toolkit_ = false;
  std::size_t name_bytes_ = 0;
  std::uint64_t stored_opened_ = 0;
  std::uint64_t unpacked_opened_ = 0;
  std::map<std::string, ImageContents> empty_payloads_;
  // The sets of images that are known to come with code, and the toolkit that built it.
  std::map<std::vector<CodeImage>, std::optional<ToolkitVersion>> with_code_;
};

}  // namespace kernfit::formats
