#include "subjects/project/syntax/python_statements.h"

#include <re2/re2.h>

#include "base/text.h"

namespace kernfit::subjects {
namespace {

// Reads the string at `at`, and gives the position of its last quote.
std::size_t read_string(const Traced& source, std::size_t at, Statement& statement) {
  const std::size_t quotes = source[at + 1] == source[at] && source[at + 2] == source[at] ? 3 : 1;
  const std::string closer(quotes, source[at]);
  std::size_t end = at + quotes;
  while (end < source.size() && source.str().compare(end, quotes, closer) != 0) {
    if (quotes == 1 && source[end] == '\n') break;
    end += source[end] == '\\' ? 2 : 1;
  }
  if (source[end] != source[at])
    throw SyntaxError(source.sub(at, 1).place(), "a string is not closed");
  // Long strings are documentation.
  if (quotes == 1) {
    statement.strings.push_back(source.sub(at + 1, end - at - 1));
    statement.text += source.sub(at, end - at + 1);
  }
  return end + quotes - 1;
}

}  // namespace

std::vector<Statement> split_statements(const SourceFile& file, Budget& budget) {
  // A block for CUDA as a whole is taken to run.
  static const RE2 kConditional(R"(\s*(if|elif|else|try|except|for|while)\b.*:\s*)");
  static const RE2 kTaken(R"(\s*if .*(__main__|is_available|CUDA_HOME|FORCE_CUDA|WITH_CUDA).*)");
  budget.charge_text(file.text);
  const Traced source(file);
  std::vector<Statement> statements(1);
  std::vector<std::size_t> conditions;  // the indents of the blocks that are open
  int depth = 0;
  for (std::size_t at = 0; at <= source.size(); ++at) {
    Statement& statement = statements.back();
    if (source[at] == '#') at = std::min(source.str().find('\n', at), source.size());
    const char byte = source[at];
    depth += static_cast<int>(contains("([{", {&byte, 1})) -
             static_cast<int>(contains(")]}", {&byte, 1}));
    if (byte == '"' || byte == '\'') {
      at = read_string(source, at, statement);
    } else if (at < source.size() &&
               (byte != '\n' || depth > 0 || statement.text.str().ends_with('\\') ||
                statement.text.str().ends_with("\\\r"))) {
      statement.text.append(source, at);
    } else if (const std::size_t indent = statement.text.str().find_first_not_of(" \t\r");
               indent != std::string::npos) {
      while (!conditions.empty() && conditions.back() >= indent) conditions.pop_back();
      statement.is_conditional = !conditions.empty();
      const std::string line = replace_all(statement.text.str(), "\n", " ");
      if (RE2::FullMatch(line, kConditional) && !RE2::FullMatch(line, kTaken))
        conditions.push_back(indent);
      statements.emplace_back();
    } else {
      statement = {};
    }
  }
  return statements;
}

}  // namespace kernfit::subjects
