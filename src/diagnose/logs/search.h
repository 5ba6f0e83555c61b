// Finds the tables' templates in a log. docs/reference/signatures.md gives their syntax.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "diagnose/logs/log_text.h"
#include "knowledge/messages.h"

namespace kernfit::diagnose {

struct Match {
  std::size_t row = 0;
  Span span;
  std::size_t last_part = 0;  // where it goes on after its last gap
  std::size_t exactness = 0;  // the letters that the template spells out
  std::map<std::string, Span> values;
};

// In the order of the text. `rows` holds each row's templates.
std::vector<Match> search(const LogText& log, const std::vector<const Texts*>& rows,
                          const Messages& messages);

// Phrases of which a log holds at least one wherever it matches the template. None for a template
// that has no long words.
Texts telling_phrases(std::string_view text);

}  // namespace kernfit::diagnose
