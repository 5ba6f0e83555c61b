#include "report/help_report.h"

#include <fmt/format.h>

#include "base/text.h"
#include "report/terminal.h"

namespace kernfit::report {
namespace {

// Later lines are indented as far as `lead` is long.
std::string wrapped(std::string_view lead, std::string_view paragraph) {
  constexpr std::size_t kColumns = 80;
  std::string text(lead);
  std::size_t column = lead.size();
  for (const std::string_view word : split(paragraph, ' ')) {
    if (column > lead.size()) {
      const bool fits = column + 1 + word.size() <= kColumns;
      text += fits ? " " : "\n" + std::string(lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    text += escape(word);
    column += word.size();
  }
  return text + "\n";
}

// What follows an item's first line is commands, which must stay whole.
std::string help_section(std::string_view heading, const std::vector<std::string>& items) {
  std::string text = fmt::format("\n{}\n", heading);
  for (const std::string_view item : items) {
    const std::size_t end = item.find('\n');
    text += wrapped("  - ", item.substr(0, end));
    if (end != std::string_view::npos)
      text += "      " + escape_lines(item.substr(end + 1), "      ") + "\n";
  }
  return text;
}

}  // namespace

std::string cause_list_as_text(const std::vector<CauseHelp>& causes) {
  std::vector<std::vector<std::string>> rows;
  rows.reserve(causes.size());
  for (const CauseHelp& help : causes)
    rows.push_back({std::string(name_of(help.cause)), escape(help.summary)});
  return "Reports name the cause of each finding in brackets:\n\n" + format_table(rows, "  ") +
         "\nkernfit help CAUSE explains one. kernfit --help lists the commands.\n";
}

std::string cause_help_as_text(const CauseHelp& help) {
  return fmt::format("{}: {}\n\n", name_of(help.cause), escape(help.summary)) +
         wrapped("", replace_all(help.means, "\n", " ")) +
         help_section("What you see", help.symptoms) + help_section("What to do", help.remedies) +
         help_section("What not to do", help.avoid);
}

}  // namespace kernfit::report
