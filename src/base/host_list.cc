#include <algorithm>
#include <map>

#include "base/text.h"

namespace kernfit::inline base {

std::string as_host_list(const std::vector<std::string>& names) {
  constexpr std::size_t kMostDigits = 9;
  // By stem and by the width of the number, which leading zeros are part of.
  std::map<std::pair<std::string_view, std::size_t>, std::vector<std::string_view>> numbers;
  for (const std::string_view name : names) {
    std::size_t start = name.find_last_not_of("0123456789") + 1;
    if (name.size() - start > kMostDigits) start = name.size();
    numbers[{name.substr(0, start), name.size() - start}].push_back(name.substr(start));
  }
  std::vector<std::string> items;
  for (auto& [key, all] : numbers) {
    if (!std::ranges::is_sorted(all)) std::ranges::sort(all);
    std::vector<std::string> runs;
    for (std::size_t first = 0, last = 0; first < all.size(); first = ++last) {
      while (last + 1 < all.size() &&
             parse_number(all[last + 1]).value_or(0) <= parse_number(all[last]).value_or(0) + 1)
        ++last;
      runs.emplace_back(all[first]);
      if (all[last] != all[first]) runs.back().append("-").append(all[last]);
    }
    const bool is_one = runs.size() == 1 && !contains(runs.front(), "-");
    items.push_back(std::string(key.first) + (is_one ? runs.front() : "[" + join(runs, ",") + "]"));
  }
  return join(items, ",");
}

}  // namespace kernfit::inline base
