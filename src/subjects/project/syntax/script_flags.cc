#include "subjects/project/syntax/script_flags.h"

#include <algorithm>

#include "base/re2_text.h"
#include "base/text.h"

namespace kernfit::subjects {

Traced with_flags(const Traced& script, std::span<const Traced> arguments, Budget& budget) {
  static const RE2 kLoop(
      R"((?ms)^[ \t]*((?:while|for)\b[^\n]*?\s*\bdo\s+case\s+"?\$\{?\w+\}?"?\s+in\s+(\(?-.*?)\besac\b.*?\bdone\b))",
      RE2::Latin1);
  static const RE2 kBranch(R"((?s)\s*(?:#[^\n]*\s*)*\(?([^)]*)\)(.*?);;)", RE2::Latin1);
  re2::StringPiece loop;
  re2::StringPiece branches;
  if (!RE2::PartialMatch(script.str(), kLoop, &loop, &branches)) return script;
  const std::size_t begin = loop.data() - script.str().data();
  Traced unrolled = script.sub(0, begin);
  re2::StringPiece body;
  for (std::string patterns; RE2::Consume(&branches, kBranch, &patterns, &body);) {
    const auto is_given = [&](const Traced& pattern) {
      budget.charge(arguments.size());
      return pattern[0] == '-' && std::ranges::any_of(arguments, [&](const Traced& word) {
               return word.before("=") == pattern.before("=").str();
             });
    };
    if (std::ranges::any_of(Traced(patterns).split("| \t\""), is_given))
      (unrolled += script.sub(view_of(body))) += Traced("\n");
  }
  return unrolled += script.sub(begin + loop.size());
}

}  // namespace kernfit::subjects
