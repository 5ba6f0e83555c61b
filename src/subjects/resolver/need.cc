#include "subjects/resolver/need.h"

#include <re2/re2.h>

#include "base/text.h"
#include "model/package.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {

Need::Need(const std::string& text) {
  static const RE2 kNeed(R"(([\w.-]+)\s*(?:\[([^\]]*)\])?([^;]*);?(.*))");
  RE2::FullMatch(text, kNeed, &name, &extras, &specifier, &marker);
  name = normalise_name(name);
  std::erase_if(specifier, [](char each) { return each == '(' || each == ')' || each == ' '; });
}

// Older metadata spells an extra with underscores.
bool Need::applies(const std::string& extra, const Platform& platform,
                   const LibraryVersion& python) const {
  static const RE2 kExtra(R"(\bextra\b)");
  std::string test = marker;
  RE2::GlobalReplace(&test, kExtra,
                     "'" + (contains(test, extra) ? extra : replace_all(extra, "-", "_")) + "'");
  return trim(test).empty() || marker_holds(test, platform, python) != Pythons(0);
}

std::string Need::of_extra() const {
  static const RE2 kExtra(R"(\bextra\s*==\s*['"]([\w.-]+))");
  std::string extra;
  RE2::PartialMatch(marker, kExtra, &extra);
  return normalise_name(extra);
}

bool Need::is_met_by(const std::string& version) const {
  return specifier.starts_with('@') || admits(specifier, version);
}

}  // namespace kernfit::subjects
