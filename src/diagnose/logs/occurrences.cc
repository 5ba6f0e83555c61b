#include "diagnose/logs/occurrences.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace kernfit::diagnose {
namespace {

// IPython and rich print the source around each frame, which may hold messages that were never
// raised.
bool is_source_code(const Match& match, const LogText& log) {
  static const RE2 kOpenString(
      R"((raise [\w.]+ ?\(|\bwarn(ing)?\(|\bprint\(|\bassert [^\n]*, ?\(?)(\s(-+> )?\d+\s|\s)?[fr]?("[^"\n]*|'[^'\n]*)$)"
      R"(|\n(-+> )?\d+ (f?"[^"\n]*|#[^\n]*)$|\b(if|elif|or|and|not) ["'][^"'\n]{0,30}$)",
      RE2::Latin1);
  return RE2::PartialMatch(std::string(log.before(match.span.begin, 240)), kOpenString);
}

bool hides(const Match& outer, const Match& inner, const Messages& messages) {
  const Span a = outer.span;
  const Span b = inner.span;
  const Signature& of_outer = messages.signatures[outer.row];
  const Signature& of_inner = messages.signatures[inner.row];
  if (of_inner.weight == Weight::kHarmless) return false;
  if (of_outer.weight == Weight::kHarmless) return a.begin < b.end && b.begin < a.end;
  // Error numbers have changed between releases, so an error's name overrides a number near it.
  constexpr std::size_t kNear = 120;
  if (!of_inner.numbering.empty() && !of_outer.codes.empty())
    return a.begin < b.end + kNear && b.begin < a.end + kNear;
  // A template's gap may span a whole other message, so only the two ends of a match count.
  const bool covers = (outer.last_part <= inner.last_part && b.end <= a.end) ||
                      (a.begin == b.begin && b.end <= a.end);
  return covers && of_outer.numbering.empty() &&
         std::tuple(outer.exactness, a.end - a.begin, &inner) >
             std::tuple(inner.exactness, b.end - b.begin, &outer);
}

bool is_hidden(const std::vector<Match>& matches, std::size_t index, const Messages& messages) {
  constexpr std::size_t kNeighbours = 16;
  const std::size_t end = std::min(matches.size(), index + kNeighbours);
  for (std::size_t other = index - std::min(index, kNeighbours); other < end; ++other) {
    if (other != index && hides(matches[other], matches[index], messages)) return true;
  }
  return false;
}

// Turns "error 209" into the row of that error. False if the tables lack the number.
bool look_up_code(Match& match, const LogText& log, const Messages& messages) {
  const std::string& numbering = messages.signatures[match.row].numbering;
  if (numbering.empty()) return true;
  const std::string code = numbering + " " + std::string(log.at(match.values.at("code")));
  const Signature* meant = find_first(messages.signatures, [&](const Signature& each) {
    return std::ranges::find(each.codes, code) != each.codes.end();
  });
  if (meant != nullptr) match.row = meant - messages.signatures.data();
  return meant != nullptr;
}

std::string caller_of(const Match& match, const LogText& log) {
  static const RE2 kLastPackage(R"((?s).*(?:site|dist)-packages[/\\]+(\w+))", RE2::Latin1);
  std::string package;
  // An extension has torch load its library, so the package at fault stands one frame higher.
  static const RE2 kLoading(R"(packages[/\\]+torch[/\\]+_ops.py[^\n]*load_library)", RE2::Latin1);
  std::string above(log.before(match.span.begin, 600));
  if (RE2::PartialMatch(above, kLoading)) {
    above = log.before(match.span.begin, 1200);
    RE2::GlobalReplace(&above, kLoading, "");
  }
  RE2::PartialMatch(above, kLastPackage, &package);
  return package;
}

}  // namespace

std::vector<Match> find_messages(const LogText& log, const Messages& messages) {
  std::vector<const Texts*> rows;
  rows.reserve(messages.signatures.size());
  for (const Signature& signature : messages.signatures) rows.push_back(&signature.templates);
  const std::vector<Match> all = search(log, rows, messages);
  std::vector<Match> standing;
  for (std::size_t index = 0; index < all.size(); ++index) {
    Match match = all[index];
    if (!is_hidden(all, index, messages) && !is_source_code(match, log) &&
        look_up_code(match, log, messages)) {
      standing.push_back(std::move(match));
    }
  }
  return standing;
}

std::vector<Occurrence> list_occurrences(const std::vector<Match>& matches, const LogText& log) {
  constexpr std::size_t kMostOccurrences = 500;
  std::vector<Occurrence> occurrences;
  std::set<std::pair<std::size_t, std::string>> seen;
  for (const Match& match : matches) {
    Occurrence occurrence{match.row, {}, {}, ""};
    for (const auto& [name, span] : match.values) occurrence.values[name] = log.at(span);
    const std::string library =
        occurrences.size() < kMostOccurrences ? occurrence.value("library") : "";
    if (!seen.emplace(match.row, library).second) continue;
    occurrence.line = log.quote(match.span);
    occurrence.caller = caller_of(match, log);
    occurrences.push_back(std::move(occurrence));
  }
  return occurrences;
}

}  // namespace kernfit::diagnose
