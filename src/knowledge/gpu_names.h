// Matches GPU names as people type them against the table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "knowledge/knowledge.h"
#include "model/target.h"

namespace kernfit::inline knowledge {

struct GpuMatch {
  const Gpu* gpu = nullptr;
  // The name to show: the row's own, or only its typed words where the rest would be a guess.
  std::string name;
};

Target target_for(const Gpu& gpu, std::string name);

// The best rows for a name. They may differ in capability; then the name is ambiguous.
std::vector<GpuMatch> match_gpu_name(std::string_view typed, const Knowledge& knowledge);

// The row whose name is the longest that a description such as a board's model contains.
const Gpu* find_gpu_in_text(std::string_view text, const Knowledge& knowledge);

// A few names of GPUs and instance types that `typed` may be a slip for.
std::vector<std::string> nearest_gpu_names(std::string_view typed, const Knowledge& knowledge);

}  // namespace kernfit::inline knowledge
