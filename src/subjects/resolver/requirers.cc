#include "subjects/resolver/requirers.h"

#include <re2/re2.h>

#include <deque>

#include "base/text.h"

namespace kernfit::subjects {
namespace {

// Older metadata spells an extra with underscores.
bool applies(std::string marker, const std::string& extra, const Platform& platform,
             const LibraryVersion& python) {
  static const RE2 kExtra(R"(\bextra\b)");
  RE2::GlobalReplace(&marker, kExtra,
                     "'" + (contains(marker, extra) ? extra : replace_all(extra, "-", "_")) + "'");
  return trim(marker).empty() || marker_holds(marker, platform, python) != Pythons(0);
}

}  // namespace

std::map<std::string, Requirers> find_requirers(const Replay& replay,
                                                const std::map<std::string, SharedFacts>& facts,
                                                const Platform& platform) {
  static const RE2 kNeed(R"(([\w.-]+)\s*(?:\[([^\]]*)\])?[^;]*;?(.*))");
  std::map<std::string, Requirers> requirers;
  std::set<std::pair<std::string, std::string>> met;  // a package with one of its extras, or none
  std::deque<std::pair<std::string, std::string>> pending;
  const auto reach = [&](const std::string& name, const std::string& extras,
                         const Location& place) {
    if (requirers[name].place.empty()) requirers[name].place = place;
    const std::string with_none = "," + extras;
    for (const std::string_view extra : split(with_none, ',')) {
      if (met.emplace(name, normalise_name(trim(extra))).second)
        pending.emplace_back(name, normalise_name(trim(extra)));
    }
  };
  for (const Wanted& each : replay.asked) {
    reach(each.name, each.extras, each.place);
    requirers[each.name].is_asked_for = true;
  }
  // A lock file has packages that nothing here leads to, and their needs count too.
  auto unreached = facts.begin();
  while (!pending.empty() || unreached != facts.end()) {
    if (pending.empty()) {
      reach((unreached++)->first, "", {});
      continue;
    }
    const auto [name, extra] = pending.front();
    pending.pop_front();
    for (const std::string& need : facts.contains(name) ? facts.at(name)->needs : Texts()) {
      std::string needed, extras, marker;  // NOLINT(readability-isolate-declaration)
      RE2::FullMatch(need, kNeed, &needed, &extras, &marker);
      needed = normalise_name(needed);
      if (!replay.releases.contains(needed) || !applies(marker, extra, platform, replay.python))
        continue;
      reach(needed, extras, Location(requirers[name].place));
      if (needed != name) requirers[needed].packages.insert(name);
    }
  }
  return requirers;
}

}  // namespace kernfit::subjects
