// TOML whose strings know their place.
#pragma once

#include <set>

#include "base/toml.h"
#include "subjects/project/sources.h"

namespace kernfit::subjects {

using TomlNode = toml::node_view<const toml::node>;

class TomlFile {
 public:
  // Throws SyntaxError.
  TomlFile(SourceSpan span, Budget& budget) : TomlFile(span, span.text(), budget) {}
  // Parses `text`, which is that of the span with some lines left blank.
  TomlFile(SourceSpan span, std::string_view text, Budget& budget);
  TomlFile(const SourceFile& file, Budget& budget)
      : TomlFile(SourceSpan{&file, 0, file.text.size()}, budget) {}

  TomlNode operator[](std::string_view key) const { return table_[key]; }
  TomlNode root() const { return TomlNode(table_); }
  // Empty for anything but a string. Each call is charged, since loops over tables nest.
  Traced text(TomlNode node) const;
  Traced text(const toml::key& key) const;

  // The strings of a list or the keys of a table, as names of packages, extras or groups.
  std::set<std::string> names(TomlNode node) const;

 private:
  SourceSpan span_;
  Budget& budget_;
  toml::table table_;
};

// An array's items, a single value as one item, or none.
std::vector<TomlNode> items_of(TomlNode node);
// None for anything but a table.
const toml::table& entries_of(TomlNode node);

}  // namespace kernfit::subjects
