#include "knowledge/rows/problems.h"

#include "base/text.h"

namespace kernfit::inline knowledge {

void Problems::add(std::string_view file, int line, std::string_view problem) {
  messages_[{std::string(file), line}].insert(std::string(file) +
                                              (line > 0 ? ":" + std::to_string(line) : "") + ": " +
                                              std::string(problem));
}

bool Problems::try_row(const Row& row, const RowReader& read) {
  try {
    read(row);
    return true;
  } catch (const TablesTooLarge&) {
    throw;
  } catch (const TableError& error) {
    messages_[{std::string(row.file()), row.line()}].insert(error.what());
    return false;
  }
}

void Problems::throw_any() const {
  constexpr std::size_t kMostShown = 1000;
  std::vector<std::string> lines;
  std::size_t unshown = 0;
  for (const auto& [place, messages] : messages_) {
    for (const std::string& message : messages) {
      if (lines.size() < kMostShown) {
        lines.push_back(replace_all(message, "\n", "\\n"));
      } else {
        ++unshown;
      }
    }
  }
  if (unshown > 0) lines.push_back("and " + counted(unshown, "more problem"));
  if (!lines.empty()) throw TableError(join(lines, "\n"));
}

}  // namespace kernfit::inline knowledge
