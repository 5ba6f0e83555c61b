// The table that `sinfo -o` or `sinfo -O` prints.
//
//   NODELIST        GRES                    AVAIL_FEATURES
//   gpu[01-04,07]   gpu:a100:4(S:0-1)       ib,driver535
//
// sinfo cuts a value to its column's width without a sign, and "a100" cut short is another GPU.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <initializer_list>
#include <set>

#include "base/text.h"
#include "targets/clusters/cluster.h"

namespace kernfit::targets {
namespace {

using Cells = std::vector<std::string_view>;

constexpr const char* kSinfoAdvice = R"(; use sinfo -o "%N %G %f")";

Cells sinfo_cells(std::string_view line, char separator) {
  Cells cells;
  if (separator != ' ') {
    for (const std::string_view cell : split(line, separator)) cells.push_back(trim(cell));
    return cells;
  }
  for (line = trim(line); !line.empty(); line = trim(line.substr(cells.back().size())))
    cells.push_back(line.substr(0, line.find_first_of(" \t")));
  return cells;
}

char sinfo_separator(std::string_view line) {
  const std::size_t found = line.find_first_of("|;");
  return found == std::string_view::npos ? ' ' : line[found];
}

struct SinfoColumns {
  char separator = ' ';
  std::optional<std::size_t> nodes;
  std::optional<std::size_t> resources;
  std::optional<std::size_t> features;
  std::size_t count = 0;
  bool ends_in_prose = false;
  std::size_t feature_width = std::string_view::npos;
};

// Nothing unless it is a header.
std::optional<SinfoColumns> sinfo_header(std::string_view line) {
  SinfoColumns columns;
  columns.separator = sinfo_separator(line);
  const Cells cells = sinfo_cells(line, columns.separator);
  const auto column = [&](std::initializer_list<std::string_view> titles) {
    for (const std::string_view title : titles) {
      const auto found = std::ranges::find(cells, title, to_lower);
      if (found != cells.end()) return std::optional<std::size_t>(found - cells.begin());
    }
    return std::optional<std::size_t>();
  };
  columns.nodes = column({"nodelist", "hostnames"});
  columns.resources = column({"gres"});
  columns.features = column({"avail_features", "features", "active_features"});
  if (!columns.nodes && !columns.resources) return std::nullopt;
  columns.count = cells.size();
  columns.ends_in_prose = column({"reason", "comment"}) == cells.size() - 1;
  if (columns.features) {
    const std::string_view title = cells[*columns.features];
    const std::string_view rest = line.substr(title.data() - line.data());
    const std::size_t width = std::min(rest.find_first_not_of(' ', title.size()), rest.size());
    if (width > title.size() + 1) columns.feature_width = width - 1;
  }
  return columns;
}

// With --noheader: the nodes, their resources, and perhaps their features.
std::optional<SinfoColumns> sinfo_without_header(std::string_view line) {
  static const RE2 kResources(R"(\(null\)|(.*,)?gpu:.*)");
  const char separator = sinfo_separator(line);
  const Cells cells = sinfo_cells(line, separator);
  if (cells.size() < 2 || cells.size() > 3 || !RE2::FullMatch(std::string(cells[1]), kResources))
    return std::nullopt;
  SinfoColumns columns{separator, 0, 1, std::nullopt, cells.size()};
  if (cells.size() == 3) columns.features = 2;
  return columns;
}

class SinfoReader {
 public:
  SinfoReader(const InventoryLines& lines, NodeGrouper& grouper)
      : lines_(lines), grouper_(grouper) {}

  void add_row(std::string_view line, const SinfoColumns& columns) {
    if (!columns.nodes || !columns.resources) {
      lines_.refuse(fmt::format("this output of sinfo does not name the {}{}",
                                columns.nodes ? "GPUs" : "nodes", kSinfoAdvice));
    }
    const Cells cells = sinfo_cells(line, columns.separator);
    const bool may_be_more = columns.ends_in_prose || columns.separator != ' ';
    if (cells.size() < columns.count || (cells.size() > columns.count && !may_be_more))
      lines_.refuse(fmt::format("its columns are not those of the first line{}", kSinfoAdvice));
    node_ = {"", cells[*columns.resources], columns.features ? cells[*columns.features] : "", ""};
    // Every resource ends in its count.
    static const RE2 kWhole(R"(\(null\)|N/A|(([^,(]+:\d+[KMGTP]?(\([^)]*\))?)(,|$))+)");
    if (!RE2::FullMatch(std::string(node_.resources), kWhole) || node_.resources.ends_with(','))
      refuse_as_cut(node_.resources);
    if (!contains(node_.resources, "gpu:")) return;
    if (node_.features.size() >= columns.feature_width) {
      const std::size_t last = node_.features.rfind(',');
      node_.features = node_.features.substr(0, last == std::string_view::npos ? 0 : last);
    }
    add_list(cells[*columns.nodes]);
  }

 private:
  [[noreturn]] void refuse_as_cut(std::string_view value) const {
    lines_.refuse(fmt::format("\"{}\" is cut short{}", value.substr(0, 256), kSinfoAdvice));
  }

  // "gpu[01-04,07],login1".
  void add_list(std::string_view list) {
    std::size_t start = 0;
    bool is_in_brackets = false;
    for (std::size_t at = 0; at <= list.size(); ++at) {
      const char letter = at < list.size() ? list[at] : ',';
      if (letter == '[' || letter == ']') is_in_brackets = letter == '[';
      if (letter != ',' || is_in_brackets) continue;
      expand("", list.substr(start, at - start));
      start = at + 1;
    }
    if (is_in_brackets) refuse_as_cut(list);
  }

  // "rack[1-2]n[01-04]".
  void expand(const std::string& prefix, std::string_view rest) {
    constexpr std::size_t kMostNamed = 2'000'000;
    if (++named_ > kMostNamed || prefix.size() > 256)
      lines_.refuse(
          "too large: its lists of nodes come to over 2,000,000 names, or 256 bytes in one");
    const std::size_t open = rest.find('[');
    if (open == std::string_view::npos) {
      node_.name = prefix + std::string(rest);
      // A node has a row in each of its partitions.
      if (!node_.name.empty() && seen_.insert(node_.name).second) add_slurm_node(node_, grouper_);
      return;
    }
    const std::size_t close = rest.find(']', open);
    for (const std::string_view range : split(rest.substr(open + 1, close - open - 1), ',')) {
      const std::string_view from = range.substr(0, range.find('-'));
      const std::optional<int> first = parse_number(from);
      const std::optional<int> last = parse_number(range.substr(range.find('-') + 1));
      if (!first || !last || *last < *first)
        lines_.refuse(fmt::format("\"{}\" is no range of nodes", range.substr(0, 256)));
      for (long number = *first; number <= *last; ++number) {
        expand(fmt::format("{}{}{:0{}}", prefix, rest.substr(0, open), number, from.size()),
               rest.substr(close + 1));
      }
    }
  }

  const InventoryLines& lines_;
  NodeGrouper& grouper_;
  SlurmNode node_;
  std::set<std::string> seen_;
  std::size_t named_ = 0;
};

}  // namespace

bool read_sinfo_inventory(std::string_view text, NodeGrouper& grouper) {
  // sinfo -l starts with the date, and a paste with its command.
  constexpr int kMostLinesAbove = 8;
  InventoryLines lines(text);
  SinfoReader reader(lines, grouper);
  std::optional<SinfoColumns> columns;
  int above = 0;
  while (const std::optional<std::string_view> line = lines.next()) {
    if (trim(*line).starts_with('#') || line->starts_with("CLUSTER: ")) continue;
    if (const std::optional<SinfoColumns> header = sinfo_header(*line)) {
      columns = header;
      continue;
    }
    if (!columns) columns = sinfo_without_header(*line);
    if (columns) {
      reader.add_row(*line, *columns);
    } else if (++above > kMostLinesAbove) {
      break;
    }
  }
  return columns.has_value();
}

}  // namespace kernfit::targets
