#include "knowledge/messages.h"

#include "base/text.h"
#include "knowledge/tables.h"

namespace kernfit::inline knowledge {
namespace {

Texts templates_of(const Row& row, std::size_t& total) {
  constexpr std::size_t kMostTemplates = 20000;
  Texts templates;
  for (const std::string& text : row.required_list("text")) {
    Texts choices = expand_choices(text);
    if (choices.size() > kMostChoices)
      row.refuse("over " + counted(kMostChoices, "choice") + " in one template");
    total += choices.size();
    if (total > kMostTemplates) row.refuse("over " + counted(kMostTemplates, "template"));
    std::ranges::move(choices, std::back_inserter(templates));
  }
  return templates;
}

// "condition: text".
std::vector<std::pair<Condition, std::string>> conditionals_of(const Row& row,
                                                               std::string_view key) {
  std::vector<std::pair<Condition, std::string>> pairs;
  for (const std::string& text : row.list(key)) {
    const std::size_t colon = text.find(": ");
    if (colon == std::string::npos) row.fail(key, "has an item without a condition");
    pairs.emplace_back(text.substr(0, colon), text.substr(colon + 2));
  }
  return pairs;
}

Weight weight_of(const Row& row) {
  const std::map<std::string, Weight> weights = {{"root", Weight::kRoot},
                                                 {"", Weight::kError},
                                                 {"after-effect", Weight::kAfterEffect},
                                                 {"warning", Weight::kWarning},
                                                 {"harmless", Weight::kHarmless}};
  const auto found = weights.find(row.text_or_empty("weight"));
  if (found == weights.end()) row.fail("weight", "is not a weight");
  return found->second;
}

Diagnosis diagnosis_of(const Row& row, const Messages& messages) {
  Diagnosis diagnosis;
  if (const std::optional<std::string> like = row.optional_text("like")) {
    if (!messages.diagnoses.contains(*like))
      row.fail("like", "names no diagnosis, or leads in a circle");
    if (row.has("cause")) row.fail("cause", "cannot stand beside like");
    diagnosis = messages.diagnosis(*like);
  } else if (const std::optional<Cause> cause = cause_named(row.text("cause"))) {
    diagnosis.cause = *cause;
  } else {
    row.fail("cause", "is not a cause");
  }
  diagnosis.id = row.text("id");
  diagnosis.summary = row.text("summary");
  if (row.optional_text("test") || diagnosis.test.empty()) diagnosis.test = row.text("test");
  if (!row.list("fixes").empty()) {
    diagnosis.fixes = row.list("fixes");
    diagnosis.fixes_if = conditionals_of(row, "fixes_if");
  }
  if (row.has("fixes_if") && !row.has("fixes")) row.fail("fixes_if", "needs fixes beside it");
  if (diagnosis.fixes.empty()) row.fail("fixes", "is missing");
  diagnosis.likely_if = row.list("likely_if");
  diagnosis.unlikely_if = row.list("unlikely_if");
  diagnosis.asks = row.list("asks");
  for (const std::string& fact : diagnosis.asks) {
    if (!messages.questions.contains(fact)) row.fail("asks", "names no question: " + fact);
  }
  return diagnosis;
}

Signature signature_of(const Row& row, Texts templates, const Messages& messages) {
  const auto ids_in = [&](std::string_view key, std::string_view text) {
    Texts ids;
    for (const std::string_view id : split(text, ' ')) {
      if (id.empty()) continue;
      ids.emplace_back(id);
      if (!messages.diagnoses.contains(ids.back()))
        row.fail(key, "names no diagnosis: " + ids.back());
    }
    return ids;
  };
  Signature signature{.templates = std::move(templates),
                      .weight = weight_of(row),
                      .diagnoses = ids_in("means", row.text_or_empty("means")),
                      .cases = {},
                      .is_unsure = row.flag("unsure", false),
                      .codes = row.list("codes"),
                      .numbering = row.text_or_empty("numbering")};
  for (const auto& [condition, ids] : conditionals_of(row, "cases"))
    signature.cases.emplace_back(condition, ids == "nothing" ? Texts() : ids_in("cases", ids));
  const bool needs_meaning = signature.weight != Weight::kHarmless && signature.numbering.empty();
  if (needs_meaning && signature.diagnoses.empty() && signature.cases.empty())
    row.fail("means", "is missing");
  return signature;
}

// An overlay can make a row like one that comes later.
void read_diagnoses(const Tables& tables, Messages& messages) {
  constexpr int kLongestChain = 8;
  bool some_wait = true;
  for (int pass = 1; some_wait; ++pass) {
    some_wait = false;
    tables.read("diagnosis", [&](const Row& row) {
      if (messages.diagnoses.contains(row.text("id"))) return;
      if (pass < kLongestChain && row.has("like") &&
          !messages.diagnoses.contains(row.text("like"))) {
        some_wait = true;
        return;
      }
      messages.diagnoses.emplace(row.text("id"), diagnosis_of(row, messages));
    });
  }
}

}  // namespace

Texts expand_choices(std::string_view text) {
  const std::size_t close = text.find('>', text.find('|'));
  const std::size_t open = text.rfind('<', close);
  if (close == std::string_view::npos || open == std::string_view::npos) return {std::string(text)};
  const Texts endings = expand_choices(text.substr(close + 1));
  Texts texts;
  for (const std::string_view choice : split(text.substr(open + 1, close - open - 1), '|')) {
    for (const std::string& ending : endings) {
      if (texts.size() > kMostChoices) return texts;
      texts.push_back(std::string(text.substr(0, open)).append(choice).append(ending));
    }
  }
  return texts;
}

Messages Messages::read(const Tables& tables) {
  Messages messages;
  std::size_t templates = 0;
  tables.read("placeholder", [&](const Row& row) {
    if (!row.has("regex")) row.fail("regex", "is missing");
    const Placeholder placeholder{row.text_or_empty("regex"), row.text_or_empty("otherwise")};
    for (const std::string& name : row.required_list("names"))
      messages.placeholders.try_emplace(name, placeholder);
  });
  tables.read("fact", [&](const Row& row) {
    messages.facts.push_back({templates_of(row, templates), row.text_or_empty("clue"),
                              row.text_or_empty("package"), row.flag("typed", false),
                              row.list("libraries")});
  });
  tables.read("question", [&](const Row& row) {
    messages.questions[row.text("id")] = {row.text("id"), row.text("question"),
                                          row.text("command")};
  });
  read_diagnoses(tables, messages);
  tables.read("signature", [&](const Row& row) {
    messages.signatures.push_back(signature_of(row, templates_of(row, templates), messages));
  });
  return messages;
}

}  // namespace kernfit::inline knowledge
