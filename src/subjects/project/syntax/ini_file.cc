#include "subjects/project/syntax/ini_file.h"

#include "base/text.h"
#include "model/package.h"

namespace kernfit::subjects {

std::map<std::string, std::vector<Traced>> read_ini_section(const SourceFile& file,
                                                            std::string_view section,
                                                            Budget& budget) {
  budget.charge_text(file.text);
  std::map<std::string, std::vector<Traced>> values;
  bool is_inside = false;
  std::vector<Traced>* lines = nullptr;
  std::size_t key_indent = 0;
  for (const Traced& whole : Traced(file).split("\n")) {
    Traced line = whole.before(" #").trimmed();
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    // A value goes on in the lines that are indented further than its key.
    const std::size_t indent = whole.str().find_first_not_of(" \t");
    const bool goes_on = lines != nullptr && indent > key_indent;
    if (!goes_on && line[0] == '[') {
      is_inside = line.sub(1).before("]") == section;
      lines = nullptr;
    } else if (!goes_on && is_inside) {
      const std::size_t sign = std::min(line.str().find_first_of("=:"), line.size() - 1);
      lines = &values[normalise_name(trim(line.str().substr(0, sign)))];
      key_indent = indent;
      line = line.sub(sign + 1).trimmed();
    }
    if (lines != nullptr && !line.empty()) lines->push_back(line);
  }
  return values;
}

}  // namespace kernfit::subjects
