#include "knowledge/merge.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/text.h"
#include "model/package.h"
#include "model/platform.h"

namespace kernfit::inline knowledge {
namespace {

std::string identity_of(const Row& row, const ArrayFormat& format) {
  std::string identity;
  for (const std::string_view key : split(format.identity, ' ')) {
    std::string value = row.written(key);
    if (key == "platform")
      value = Platform::parse(value).value_or(Platform{"linux", "amd64"}).str();
    identity += (format.name == "gpu" ? to_lower(value) : value) + '\0';
  }
  return identity;
}

struct Rank {
  std::string package;
  std::vector<int> version;
};

Rank rank_of(const Row& row, const ArrayFormat& format) {
  Rank rank{row.written("package"),
            release_of(row.written(split(format.identity, ' ').front())).parts};
  rank.version.resize(4);
  return rank;
}

// Gap n is the one before built-in row n, and the last gap follows them all.
class Merger {
 public:
  Merger(const ArrayFormat& format, const std::vector<Row>& built_in)
      : format_(format),
        built_in_(built_in),
        replacements_(built_in.size()),
        gaps_(built_in.size() + 1) {
    for (std::size_t index = 0; index < built_in.size(); ++index) {
      unreplaced_[identity_of(built_in[index], format)].push_back(index);
      if (format.placement == Placement::kByVersion)
        ranks_.push_back(rank_of(built_in[index], format));
    }
  }

  void add(const Row& row, Problems& problems) {
    const std::string identity = identity_of(row, format_);
    // NVIDIA has given some names to more than one chip.
    const std::string chip = format_.name == "gpu" ? row.written("capability") : "";
    // A row that lacks its identifying keys gets a clearer error later, when it is read.
    const std::string_view key = split(format_.identity, ' ').front();
    const bool is_named =
        key.empty() || (!row.written(key).empty() && (format_.name != "gpu" || !chip.empty()));
    const auto [first, is_new] = seen_.try_emplace(identity + chip, &row);
    if (is_named && !is_new) {
      problems.add(row.file(), row.line(),
                   fmt::format("this {} repeats that of {}:{}", format_.name,
                               file_name(first->second->file()), first->second->line()));
      return;
    }
    if (row.file() != file_) {
      file_ = row.file();
      gap_ = format_.placement == Placement::kFirst ? 0 : built_in_.size();
    }
    restated_.insert(identity);
    std::deque<std::size_t>& namesakes = unreplaced_[identity];
    if (namesakes.empty()) {
      gaps_[format_.placement == Placement::kByVersion ? gap_by_version(row) : gap_].push_back(
          &row);
      return;
    }
    replacements_[namesakes.front()] = &row;
    gap_ = namesakes.front() + 1;
    namesakes.pop_front();
  }

  std::vector<MergedRow> finish() {
    std::vector<MergedRow> rows;
    for (std::size_t index = 0; index < gaps_.size(); ++index) {
      if (format_.placement == Placement::kByVersion) sort_by_version(gaps_[index]);
      for (const Row* row : gaps_[index]) rows.push_back({*row, std::nullopt});
      if (index == built_in_.size()) break;
      if (replacements_[index] != nullptr) {
        rows.push_back({*replacements_[index], built_in_[index]});
      } else if (!restated_.contains(identity_of(built_in_[index], format_))) {
        rows.push_back({std::nullopt, built_in_[index]});
      }
    }
    return rows;
  }

 private:
  std::size_t gap_by_version(const Row& row) const {
    const Rank own = rank_of(row, format_);
    const auto first_newer = std::ranges::find_if(ranks_, [&](const Rank& other) {
      return other.package == own.package && other.version > own.version;
    });
    return static_cast<std::size_t>(first_newer - ranks_.begin());
  }

  void sort_by_version(std::vector<const Row*>& rows) const {
    std::multimap<std::vector<int>, const Row*> sorted;
    for (const Row* row : rows) sorted.emplace(rank_of(*row, format_).version, row);
    rows.clear();
    for (const auto& [version, row] : sorted) rows.push_back(row);
  }

  const ArrayFormat& format_;
  const std::vector<Row>& built_in_;
  std::vector<Rank> ranks_;
  std::map<std::string, std::deque<std::size_t>> unreplaced_;  // by identity
  std::map<std::string, const Row*> seen_;
  std::set<std::string> restated_;
  std::vector<const Row*> replacements_;
  std::vector<std::vector<const Row*>> gaps_;
  std::string_view file_;
  std::size_t gap_ = 0;  // for the next new row of that file
};

}  // namespace

std::vector<MergedRow> merge_rows(const ArrayFormat& format, const std::vector<Row>& built_in,
                                  const std::vector<Row>& overlay, Problems& problems) {
  Merger merger(format, built_in);
  for (const Row& row : overlay) merger.add(row, problems);
  return merger.finish();
}

}  // namespace kernfit::inline knowledge
