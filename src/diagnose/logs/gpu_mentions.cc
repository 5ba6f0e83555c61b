#include "diagnose/logs/gpu_mentions.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "knowledge/gpu_names.h"

namespace kernfit::diagnose {
namespace {

enum class Trust : std::uint8_t { kBareNumber, kTyped, kPrinted };

struct Mention {
  Target gpu;
  Trust trust;
};

bool finds(const RE2& regex, std::string_view text) {
  return RE2::PartialMatch(re2::StringPiece(text.data(), text.size()), regex);
}

// Returns nothing unless all the matches have the same compute capability.
std::optional<Target> common_gpu(const std::vector<GpuMatch>& matches) {
  const auto differs = [&](const GpuMatch& each) {
    return each.gpu->capability != matches.front().gpu->capability;
  };
  if (matches.empty() || find_first(matches, differs) != nullptr) return std::nullopt;
  return target_for(*matches.front().gpu, matches.front().name);
}

// Completes a name that nvidia-smi has cut short, such as "GeForce GTX 108...". The dots replace at
// least three letters. `has_fan` helps to choose, because a laptop's GPU reports no fan.
std::optional<Target> complete_name(std::string_view shown, bool has_fan,
                                    const Knowledge& knowledge) {
  const std::string start = replace_all(replace_all(to_lower(shown), "nvidia ", ""), "-", " ");
  std::vector<GpuMatch> matches;
  for (const Gpu& gpu : knowledge.gpus()) {
    if (has_fan && (contains(gpu.name, "Max-Q") || contains(gpu.name, "Laptop"))) continue;
    if (gpu.name.size() > start.size() + 3 &&
        replace_all(to_lower(gpu.name), "-", " ").starts_with(start))
      matches.push_back({&gpu, gpu.name});
  }
  std::optional<Target> target = common_gpu(matches);
  if (target && matches.size() > 1) target->gpu = std::string(shown) + "...";
  return target;
}

// Leaves off words from the end until the rest is a name.
std::optional<Target> look_up_name(std::string name, std::size_t shortest,
                                   const Knowledge& knowledge) {
  for (; name.size() >= shortest; name.resize(name.find_last_of(" -\n"))) {
    const std::vector<GpuMatch> matches = match_gpu_name(name, knowledge);
    if (!matches.empty()) return common_gpu(matches);
    if (name.find_last_of(" -\n") == std::string::npos) break;
  }
  return std::nullopt;
}

// "3090" may be a step number and "T4" a variable, so they count as GPUs only in text about a
// machine.
bool stands_alone(const LogText& log, Span span, bool is_number) {
  static const RE2 kJoinedBefore(R"([/\\_.@#$%&-]$)", RE2::Latin1);
  static const RE2 kJoinedAfter(R"(^([/\\_(=%@-]|[.:]\w))", RE2::Latin1);
  static const RE2 kCounter(
      R"((?i)(\w:|[=x*\[]|\d, ?|(step|epoch|iter\w*|line|pid|port|rank|batch|size|seed|code|process|thread|build|\d of)s?\W{0,3})$)",
      RE2::Latin1);
  static const RE2 kQuantity(R"((?i)^( ?(x ?\d|[mgk]i?b|bytes|steps|ms|it/s)\b|, ?\d+[,)\]]))",
                             RE2::Latin1);
  static const RE2 kAboutMachine(
      R"((?i)\b(gpus?|card|driver|cuda|nvidia|laptop|notebook|vram|ubuntu|windows|win1[01]|wsl2?|colab|(py)?torch)\b|cuda\d)",
      RE2::Latin1);
  const std::string_view before = log.before(span.begin, 50);
  const std::string_view after = log.after(span.end, 50);
  if (finds(kJoinedBefore, before) || finds(kJoinedAfter, after)) return false;
  static const RE2 kLabel(R"((?i)(gpu|card):$|\b\dx$)", RE2::Latin1);
  if (is_number && ((finds(kCounter, before) && !finds(kLabel, before)) || finds(kQuantity, after)))
    return false;
  const bool is_telling = !is_number && span.end - span.begin > 3;
  return is_telling || finds(kAboutMachine, before) || finds(kAboutMachine, after);
}

// Tries the name with the words for its family, such as "GeForce RTX", and then without them. The
// name is the first `length` bytes of `typed`.
std::optional<Target> look_up_mention(const std::string& typed, std::size_t length,
                                      std::size_t of_family, std::size_t of_model,
                                      const Knowledge& knowledge) {
  std::optional<Target> gpu = look_up_name(typed, of_family + of_model, knowledge);
  if (gpu || of_family == 0) return gpu;
  return look_up_name(typed.substr(of_family, length - of_family), of_model, knowledge);
}

// As in "nvidia-470".
bool names_driver(re2::StringPiece family, re2::StringPiece model) {
  return to_lower({family.data(), family.size()}).starts_with("nvidia") && family.size() <= 7 &&
         parse_number({model.data(), model.size()}) && model.size() == 3;
}

std::vector<Mention> find_mentions(const LogText& log, const Knowledge& knowledge) {
  constexpr std::size_t kMostNames = 48;
  constexpr std::size_t kLongestName = 120;
  static const RE2 kName(
      R"((?i)(?:\b(?:\dx)?|_)((?:)"
      R"(((?:(?:nvidia|geforce|tesla|quadro|grid|jetson|rtx|gtx|gt|agx|dgx)[\s_-]?)+))"
      R"(((?:pro\s?)?(?:[a-z]{1,2}\d{1,4}|\d{3,4})[a-z]{0,2}|titan|orin|xavier|thor|nano|spark))"
      R"(|(titan\s?(?:xp|x|v|rtx)|(?:[ahkpvtlb]\d{2,4}|[tlp]4|gh200|gb\d{2,3})[a-z]?|\d{3,4}\s?(?:ti|super)))"
      R"(|((?:10|16|[2-5]0)[3-9]0)))"
      R"((?:[\s_-](?:ti|super|laptop|mobile|gpu|ada|generation|blackwell|pro|xp|x|v|rtx|black|nx|nano|d|nvl|pcie|sxm\d?|hbm3e?|\d+gb)\b)*))"
      R"(\b([\w -]{0,8}\.\.\.)?)",
      RE2::Latin1);
  static const RE2 kPrintedLead(
      R"((?i)(\| ?\d+ |(gpu|device|cudevice) ?[#(]?\d+\)?( name)? ?[:-]? ["(\[]?|name ?[:=] ?["']?|description="?)$)",
      RE2::Latin1);
  static const RE2 kFan(R"(\| ?\d+% \d+C)");
  std::map<std::string, std::optional<Target>> known;
  std::vector<Mention> mentions;
  std::set<std::pair<std::string, Trust>> listed;
  re2::StringPiece rest(log.str());
  // NOLINTNEXTLINE(readability-isolate-declaration)
  re2::StringPiece name, family, model, bare, number, cut;
  while (RE2::FindAndConsume(&rest, kName, &name, &family, &model, &bare, &number, &cut)) {
    const auto begin = static_cast<std::size_t>(name.data() - log.str().data());
    const Span span{begin, begin + name.size()};
    if (name.size() > kLongestName || names_driver(family, model) || is_hypothetical(log, span) ||
        (family.empty() && !stands_alone(log, span, !number.empty()))) {
      continue;
    }
    const bool is_printed = !family.empty() && finds(kPrintedLead, log.before(begin, 24));
    const bool is_cut = !cut.empty() && is_printed;
    const std::string typed(log.at({begin, span.end + (is_cut ? cut.size() - 3 : 0)}));
    if (!known.contains(typed) && known.size() == kMostNames) continue;
    const auto [entry, is_new] = known.try_emplace(typed);
    std::optional<Target>& gpu = entry->second;
    if (is_new && is_cut)
      gpu = complete_name(typed, finds(kFan, log.after(span.end, 90)), knowledge);
    if (is_new && !gpu)
      gpu = look_up_mention(typed, span.end - begin, family.size(),
                            model.size() + bare.size() + number.size(), knowledge);
    const Trust if_typed = number.empty() ? Trust::kTyped : Trust::kBareNumber;
    const Trust trust = is_printed ? Trust::kPrinted : if_typed;
    if (gpu && listed.emplace(typed, trust).second) mentions.push_back({*gpu, trust});
  }
  return mentions;
}

}  // namespace

bool is_hypothetical(const LogText& log, Span span) {
  static const RE2 kBefore(
      R"((?i)(\b(only|requires?|required|needs?|expected|supported (on|by)|such as|e\.g\.|least|minimum|upgrade to|)"
      R"(than|for example|introduced in|deprecated|removed in)\b[^\n,;:.()]{0,32}(\b(or|and)\n)?|\b(works|worked|fine|ok) (\w+ )?(on|with) (\w+ )?)$)",
      RE2::Latin1);
  static const RE2 kAfter(
      R"((?i)^(\+\s|\+$| ?(or|and) (later|newer|higher|above|up)\b| (works|is fine)\b))",
      RE2::Latin1);
  return finds(kBefore, log.before(span.begin, 60)) || finds(kAfter, log.after(span.end, 16));
}

void read_gpu_mentions(const LogText& log, const Knowledge& knowledge, Observations& observations) {
  constexpr std::size_t kMostGpus = 4;
  std::vector<Mention> mentions = find_mentions(log, knowledge);
  std::ranges::stable_sort(mentions, std::greater(), &Mention::trust);
  std::vector<Target>& gpus = observations.gpus;
  const Trust least = gpus.empty() && !mentions.empty() ? mentions.front().trust : Trust::kPrinted;
  observations.gpus_are_printed = least == Trust::kPrinted;
  for (const Mention& mention : mentions) {
    Target* same = find_first(
        gpus, [&](const Target& each) { return each.capability == mention.gpu.capability; });
    if (same != nullptr && !same->gpu) *same = mention.gpu;
    if (same == nullptr && mention.trust >= least && gpus.size() < kMostGpus)
      gpus.push_back(mention.gpu);
  }
}

}  // namespace kernfit::diagnose
