#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "knowledge/overlay_checks.h"

namespace kernfit::inline knowledge {
namespace {

// These keep a template's whole regular expression within what RE2 compiles.
constexpr int kLargestPlaceholder = 5000;  // instructions
constexpr std::size_t kMostTemplateParts = 20;

void check_regex(const Row& row) {
  if (std::ranges::count(row.list("names"), "resumed") > 0)
    row.fail("names", "has \"resumed\", which is reserved");
  RE2::Options options(RE2::Latin1);
  options.set_log_errors(false);
  options.set_case_sensitive(false);
  options.set_max_mem(1 << 18);
  const std::string text = row.text_or_empty("regex");
  // Alone, and as a template uses it.
  for (const std::string& form : {text, "(" + text + ")"}) {
    const RE2 regex(form, options);
    if (!regex.ok()) row.fail("regex", "is invalid: " + regex.error());
    if (regex.ProgramSize() > kLargestPlaceholder) row.fail("regex", "is too large");
    if (!regex.NamedCapturingGroups().empty()) row.fail("regex", "must not name its groups");
  }
}

class MessageChecker {
 public:
  explicit MessageChecker(const Messages& messages)
      : messages_(messages), clues_(kDerivedClues.begin(), kDerivedClues.end()) {
    for (const FactRow& fact : messages.facts) {
      if (!fact.clue.empty()) clues_.insert(fact.clue);
    }
  }

  void check_templates(const Row& row) const {
    for (const std::string& written : row.list("text")) {
      for (const std::string& text : expand_choices(written)) check_template(row, text);
    }
  }

  void check_conditions(const Row& row) const {
    for (const char* key : {"cases", "fixes_if", "likely_if", "unlikely_if"}) {
      for (const std::string& item : row.list(key)) {
        for (const std::string_view term :
             split(std::string_view(item).substr(0, item.find(": ")), '+'))
          check_term(row, key, term);
      }
    }
  }

  void check_cause(const Row& row) const {
    const auto read = messages_.diagnoses.find(row.text("id"));
    const std::optional<Cause> named = cause_named(row.text("id"));
    if (named && read != messages_.diagnoses.end() && read->second.cause != *named)
      row.fail("cause", "must be the one that the id names");
  }

  void check_wording(const Row& row) const {
    for (const char* key : {"summary", "test"}) {
      for (const std::string& name : placeholders_in(row, key, row.text_or_empty(key))) {
        if (messages_.placeholders.at(name).otherwise.empty())
          row.fail(key, "has {" + name + "}, which lacks an otherwise in log_facts.toml");
      }
    }
    for (const char* key : {"fixes", "fixes_if"}) {
      for (const std::string& fix : row.list(key)) placeholders_in(row, key, fix);
    }
  }

 private:
  Texts placeholders_in(const Row& row, std::string_view key, std::string_view text) const {
    Texts names;
    for (std::size_t open = text.find('{'); open != std::string_view::npos; open = text.find('{')) {
      const std::size_t close = text.find('}', open);
      if (close == std::string_view::npos) row.fail(key, "has a { that is not closed");
      names.emplace_back(text.substr(open + 1, close - open - 1));
      if (!messages_.placeholders.contains(names.back()))
        row.fail(key, "has {" + names.back() + "}, which is no placeholder in log_facts.toml");
      text.remove_prefix(close + 1);
    }
    return names;
  }

  void check_template(const Row& row, const std::string& text) const {
    static const RE2 kVariablePart(R"(\{\w+\}|\.\.\.)");
    const Texts names = placeholders_in(row, "text", text);
    if (row.has("numbering") && std::ranges::count(names, "code") == 0)
      row.fail("text", "needs a {code} for its numbering");
    std::string literal = text;
    if (static_cast<std::size_t>(RE2::GlobalReplace(&literal, kVariablePart, "")) >
        kMostTemplateParts)
      row.fail("text", "has over " + std::to_string(kMostTemplateParts) + " placeholders and gaps");
    if (literal.find_first_not_of(" '\n") == std::string::npos)
      row.fail("text", "has a template that spells out nothing, and would match any log");
    if (contains(literal, "<") && contains(literal.substr(literal.find('<')), "|"))
      row.fail("text", "has a <choice| that is not closed");
  }

  void check_term(const Row& row, std::string_view key, std::string_view term) const {
    static const RE2 kComparison(R"([\w.-]+[<>]=?\d+(\.\d+)*|caller=\w+)");
    const std::string plain(term.substr(term.starts_with('!') ? 1 : 0));
    if (!clues_.contains(plain) && !RE2::FullMatch(plain, kComparison))
      row.fail(key, "has \"" + plain + "\", which is neither a clue nor a comparison");
  }

  const Messages& messages_;
  std::set<std::string_view> clues_;
};

}  // namespace

void check_overlaid_messages(const Tables& tables, const Messages& messages) {
  constexpr std::size_t kMostPlaceholders = 500;
  std::size_t placeholders = 0;
  tables.read_overlaid("placeholder", [&](const Row& row) {
    if (++placeholders > kMostPlaceholders)
      row.refuse("over " + counted(kMostPlaceholders, "placeholder"));
    check_regex(row);
  });
  const MessageChecker checker(messages);
  for (const char* array : {"fact", "signature", "diagnosis"}) {
    tables.read_overlaid(array, [&](const Row& row) {
      checker.check_templates(row);
      checker.check_conditions(row);
    });
  }
  tables.read_overlaid("diagnosis", [&](const Row& row) { checker.check_cause(row); });
  // Built-in rows too, since an overlay can change their placeholders.
  tables.read("diagnosis", [&](const Row& row) { checker.check_wording(row); });
}

}  // namespace kernfit::inline knowledge
