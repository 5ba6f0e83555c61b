// Requirements whose manifest says in a table where they come from, as those of uv, Poetry, Pipenv
// and pixi do.
#pragma once

#include "subjects/project/declaration.h"
#include "subjects/project/syntax/toml_file.h"

namespace kernfit::subjects {

struct Origin {
  Pythons pythons = kAnyPython;  // for which it applies
  Traced index = {};
  Traced url = {};
  bool is_built = false;  // from a repository, a folder or an archive
};

// The address of the item of `indexes` that has this name. Empty if there is none.
Traced index_named(const TomlFile& toml, TomlNode indexes, const std::string& name);

// From the keys url, file, git and path.
Origin origin_in(const TomlFile& toml, TomlNode entry, Pythons pythons, Traced index);

// Adds it to the open run and to `pins`. On each Python, it has the first origin that applies.
void add_requirement_from(const Reading& reading, const Traced& text,
                          const std::vector<Origin>& origins, std::vector<Pin>& pins);

// The same for `name = "^2.1"` or `name = { version = "==2.1", extras = [...] }`.
void add_table_entry(const Reading& reading, const TomlFile& toml, const Traced& name,
                     TomlNode entry, const Origin& origin, std::vector<Pin>& pins);

}  // namespace kernfit::subjects
