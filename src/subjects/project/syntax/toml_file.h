// TOML whose strings know their place.
#pragma once

#include "base/toml.h"
#include "subjects/project/sources.h"

namespace kernfit::subjects {

class TomlFile {
 public:
  // Throws SyntaxError.
  TomlFile(SourceSpan span, Budget& budget);
  TomlFile(const SourceFile& file, Budget& budget)
      : TomlFile(SourceSpan{&file, 0, file.text.size()}, budget) {}

  toml::node_view<const toml::node> operator[](std::string_view key) const { return table_[key]; }
  // Empty for anything but a string. Each call is charged, since loops over tables nest.
  Traced text(toml::node_view<const toml::node> node) const;
  Traced text(const toml::key& key) const;

 private:
  SourceSpan span_;
  Budget& budget_;
  toml::table table_;
};

// An array's items, a single value as one item, or none.
std::vector<toml::node_view<const toml::node>> items_of(toml::node_view<const toml::node> node);

}  // namespace kernfit::subjects
