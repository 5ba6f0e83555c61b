#include "subjects/resolver/requirers.h"

#include <deque>

#include "base/text.h"
#include "subjects/resolver/need.h"

namespace kernfit::subjects {

std::map<std::string, Requirers> find_requirers(const Replay& replay,
                                                const std::map<std::string, SharedFacts>& facts,
                                                const Platform& platform) {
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
    for (const std::string& text : facts.contains(name) ? facts.at(name)->needs : Texts()) {
      const Need need(text);
      if (!replay.releases.contains(need.name) || !need.applies(extra, platform, replay.python))
        continue;
      reach(need.name, need.extras, Location(requirers[name].place));
      if (need.name != name) requirers[need.name].packages.insert(name);
    }
  }
  return requirers;
}

}  // namespace kernfit::subjects
