// A typed name matches a row if whole words of the row spell it, whatever the case and spacing:
// "1080ti" is the last two words of "GeForce GTX 1080 Ti". Rows with no telling word left over are
// exact, and win. Words that name a product line or a generation tell nothing, which keeps
// "RTX 6000" ambiguous between the Quadro RTX 6000 and the RTX 6000 Ada Generation.
#include "knowledge/gpu_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/spelling.h"
#include "base/text.h"

namespace kernfit::inline knowledge {
namespace {

using Words = std::vector<std::string>;

bool is_filler(std::string_view word) {
  constexpr std::array<std::string_view, 16> kFillers = {
      "geforce", "gt",  "gtx",     "rtx",    "tesla", "quadro",    "gpu",    "generation",
      "with",    "pro", "edition", "design", "ada",   "blackwell", "pascal", "jetson"};
  return std::ranges::find(kFillers, word) != kFillers.end();
}

bool is_memory(std::string_view word) {
  if (word.ends_with("gb")) word.remove_suffix(1);
  return word.ends_with('g') && parse_number(word.substr(0, word.size() - 1));
}

// "40GB" and "PCIe" are words of many names, and name no GPU.
bool names_no_model(std::string_view word) {
  constexpr std::array<std::string_view, 14> kTraits = {
      "pcie", "nvl",    "ti",          "super",    "laptop", "max", "q",
      "maxq", "server", "workstation", "embedded", "hgx",    "dgx", "grid"};
  return is_filler(word) || is_memory(word) || word.starts_with("sxm") || word.starts_with("hbm") ||
         std::ranges::find(kTraits, word) != kTraits.end();
}

Words split_words(std::string_view text) {
  Words words(1);
  for (const char letter : text) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  if (words.back().empty()) words.pop_back();
  return words;
}

Words typed_words(std::string_view typed) {
  Words words = split_words(to_lower(typed));
  std::erase(words, "nvidia");
  for (std::string& word : words) {
    if (word == "mobile" || word == "notebook") word = "laptop";
  }
  return words;
}

// What people add to a name without meaning another GPU: "Tesla A100", "RTX 3090 24GB".
Words without_padding(Words words) {
  std::erase_if(words, [](std::string_view word) {
    return is_memory(word) || word == "tesla" || word == "geforce" || word == "gpu" ||
           word == "tensor" || word == "core";
  });
  return words;
}

// Marks the words, from `first` on and in order, that spell `text`.
bool spell(std::string_view text, const Words& words, std::size_t first, std::vector<bool>& used) {
  if (text.empty()) return true;
  for (std::size_t i = first; i < words.size(); ++i) {
    if (!used[i] && text.starts_with(words[i]) &&
        spell(text.substr(words[i].size()), words, i + 1, used)) {
      used[i] = true;
      return true;
    }
  }
  return false;
}

// Which words of the name were typed; empty if it does not match.
std::vector<bool> words_used(const Words& typed, std::string_view joined, const Words& name) {
  std::vector<bool> used(name.size());
  if (spell(joined, name, 0, used)) return used;
  for (const std::string& word : typed) {
    if (!spell(word, name, 0, used)) return {};
  }
  return used;
}

// "Tesla V100" for "v100" and the Tesla V100-SXM2-16GB.
std::string typed_part(std::string_view name, const std::vector<bool>& used) {
  Words kept;
  const Words words = split_words(name);
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (used[i] || is_filler(to_lower(words[i]))) kept.push_back(words[i]);
  }
  return join(kept, " ");
}

std::vector<GpuMatch> match_words(const Words& typed, const Knowledge& knowledge) {
  if (std::ranges::all_of(typed, names_no_model)) return {};
  const std::string joined = join(typed, "");
  std::vector<GpuMatch> exact;
  std::vector<GpuMatch> loose;
  const auto try_name = [&](const Gpu& gpu, const std::string& name) {
    const auto has_letter = [&](char letter) {
      return std::ranges::any_of(name, [&](char own) { return (own | 0x20) == letter; });
    };
    if (!std::ranges::all_of(joined, has_letter)) return;
    const Words words = split_words(to_lower(name));
    const std::vector<bool> used = words_used(typed, joined, words);
    if (used.empty()) return;
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (!used[i] && !is_filler(words[i])) return loose.push_back({&gpu, typed_part(name, used)});
    }
    exact.push_back({&gpu, gpu.name});
  };
  for (const Gpu& gpu : knowledge.gpus()) {
    try_name(gpu, gpu.name);
    for (const std::string& alias : gpu.aliases) try_name(gpu, alias);
  }
  return exact.empty() ? loose : exact;
}

// The distance to the nearest run of the name's words, and then how many words that leaves out.
std::pair<std::size_t, std::size_t> distance_to_name(std::string_view typed,
                                                     std::string_view name) {
  const Words words = split_words(to_lower(name));
  std::pair best(typed.size() + name.size(), words.size());
  const auto telling = static_cast<std::size_t>(
      std::ranges::count_if(words, [](const auto& word) { return !is_filler(word); }));
  for (std::size_t first = 0; first < words.size(); ++first) {
    std::string run;
    std::size_t taken = 0;
    for (const std::string& word : std::span(words).subspan(first)) {
      run += word;
      if (!is_filler(word)) ++taken;
      if (taken > 0) best = std::min(best, std::pair(edit_distance(typed, run), telling - taken));
    }
  }
  return best;
}

}  // namespace

Target target_for(const Gpu& gpu, std::string name) {
  Target target;
  target.gpu = std::move(name);
  target.capability = gpu.capability;
  target.brand = gpu.brand;
  target.platform = gpu.platform;
  target.board_first_driver = gpu.first_driver;
  return target;
}

std::vector<GpuMatch> match_gpu_name(std::string_view typed, const Knowledge& knowledge) {
  const Words words = typed_words(typed);
  std::vector<GpuMatch> matches = match_words(words, knowledge);
  return matches.empty() ? match_words(without_padding(words), knowledge) : matches;
}

const Gpu* find_gpu_in_text(std::string_view text, const Knowledge& knowledge) {
  const Words words = split_words(to_lower(text));
  const Gpu* best = nullptr;
  std::size_t most_words = 0;
  for (const Gpu& gpu : knowledge.gpus()) {
    Words names = gpu.aliases;
    names.push_back(gpu.name);
    for (const std::string& name : names) {
      const Words wanted = split_words(to_lower(name));
      if (wanted.size() > most_words && !words_used(wanted, join(wanted, ""), words).empty()) {
        best = &gpu;
        most_words = wanted.size();
      }
    }
  }
  return best;
}

std::vector<std::string> nearest_gpu_names(std::string_view typed, const Knowledge& knowledge) {
  constexpr std::size_t kMostNames = 5;
  constexpr std::size_t kLongestName = 64;
  const std::string joined = join(typed_words(typed), "").substr(0, kLongestName);
  std::vector<std::pair<std::pair<std::size_t, std::size_t>, std::string>> ranked;
  for (const Gpu& gpu : knowledge.gpus()) {
    ranked.emplace_back(distance_to_name(joined, gpu.name), gpu.name);
  }
  std::reverse(ranked.begin(), ranked.end());  // among equals, the newer GPU is the likelier
  for (const CloudInstances& family : knowledge.cloud()) {
    for (const std::string& type : family.types) {
      ranked.push_back({{edit_distance(joined, join(typed_words(type), "")), 0}, type});
    }
  }
  std::ranges::stable_sort(ranked, [](const auto& a, const auto& b) { return a.first < b.first; });
  Words names;
  for (const auto& [distance, name] : ranked) {
    if (names.size() == kMostNames || distance.first > ranked.front().first.first + 1) break;
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  }
  return names;
}

}  // namespace kernfit::inline knowledge
