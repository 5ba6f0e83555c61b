#include "subjects/resolver/refusal.h"

#include <re2/re2.h>

namespace kernfit::subjects {

Refusal::Refusal(const std::string& text) : reason(text) {
  constexpr std::size_t kLongest = 300;
  static const RE2 kOwnNeeds(R"(kernfit-subject\S* depends on)");
  static const RE2 kClause(
      R"((you require|depends? on) (.*?)(?:,? (?:and )?(?:we can|you require|all versions)|\. |$))");
  static const RE2 kName(R"((?:^|and |, |depends? on )([a-z0-9][\w.-]*))");
  static const RE2 kFirstStep(R"(Because (.*?), we can conclude)");
  static const RE2 kAboutPython("matching Python|requires Python|depends? on Python");
  static const RE2 kLacksRelease("no versions? of|was not found|has no wheels|have no wheels");
  RE2::GlobalReplace(&reason, kOwnNeeds, "you require");
  is_about_python = RE2::PartialMatch(text, kAboutPython);
  lacks_release = RE2::PartialMatch(text, kLacksRelease);
  re2::StringPiece rest(reason);
  std::string verb;
  for (re2::StringPiece clause; RE2::PartialMatch(rest, kClause, &verb, &clause);) {
    rest.remove_prefix(clause.data() + clause.size() - rest.data());
    for (std::string name; RE2::FindAndConsume(&clause, kName, &name);)
      (verb.starts_with("you") ? required : needed).insert(name);
  }
  RE2::PartialMatch(std::string(reason), kFirstStep, &reason);
  if (reason.size() > kLongest) reason = reason.substr(0, kLongest) + "...";
}

}  // namespace kernfit::subjects
