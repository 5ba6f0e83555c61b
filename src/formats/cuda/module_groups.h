// Sorts the fatbins that were found into sections and roles, and folds them into groups.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "formats/cuda/fatbin.h"
#include "formats/cuda/sampler.h"
#include "formats/host/layout.h"

namespace kernfit::formats {

// How the record of a module that came from a device link starts, in .nvFatBinSegment: the magic
// number, then version 2. The module's address follows.
inline constexpr std::string_view kLinkedWrapperMarker("\xb1\x43\x62\x46\x02\0\0\0", 8);

class ModuleGrouper {
 public:
  // Adds what a sweep found in the layout's sections, and throws if that shows damage.
  // `contents_of` gets the index of each fatbin that is added, in order.
  void add_file(const Layout& layout, const Sweep& sweep,
                const std::function<ModuleContents(std::size_t)>& contents_of);

  void add(const std::string& section, ModuleRole role, const Fatbin& fatbin,
           const ModuleContents& contents);
  // What is added from now on lies in a member of a static archive.
  void start_member(std::uint64_t offset) { member_offset_ = offset; }

  std::vector<ModuleGroup> take();

 private:
  using Key = std::tuple<std::string, ModuleRole, std::vector<CodeImage>, bool, std::size_t>;
  std::map<Key, ModuleGroup> groups_;
  std::uint64_t member_offset_ = 0;
};

}  // namespace kernfit::formats
