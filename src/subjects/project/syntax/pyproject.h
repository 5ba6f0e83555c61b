// The requirements in a pyproject.toml: of [project], its extras, its groups, and Poetry's tables.
#pragma once

#include <map>

#include "subjects/project/syntax/origins.h"
#include "subjects/project/syntax/selection.h"

namespace kernfit::subjects {

class Pyproject {
 public:
  // `root` is the project whose requirements have led here.
  Pyproject(Reading& reading, const SourceFile& file, Selection selection,
            Pyproject* root = nullptr);

  // Adds what is selected to the open run, and gives the pins among it.
  std::vector<Pin> read();

  const TomlFile& toml() const { return toml_; }
  // With the groups that are installed by default spelt out.
  const Selection& selection() const { return selection_; }

 private:
  void read_python();
  void select_default_groups();
  void add_main();
  void add_extras(const std::set<std::string>& names);
  void add_group(const std::string& name);
  void add_list(TomlNode list);
  void add_files(TomlNode names);
  void add_requirement(const Traced& text);
  void add_poetry_table(TomlNode table);
  void add_poetry_entry(const Traced& name, TomlNode choices);
  bool add_folder(const std::string& folder, Selection selection);
  void add_members();
  void add_setup_files();
  void note_unselected();

  TomlNode entry_named(TomlNode table, const std::string& name) const;
  Pythons pythons_of(TomlNode source) const;
  Origin origin_of(TomlNode source) const;
  std::optional<std::string> folder_in(TomlNode source, const std::string& name);
  const std::map<std::string, std::string>& members();

  Reading& reading_;
  Inclusion inclusion_;
  std::string folder_;
  TomlFile toml_;
  Selection selection_;
  Pyproject& root_;
  std::string name_;
  std::set<std::string> followed_;                             // extras, groups and folders
  std::optional<std::map<std::string, std::string>> members_;  // their folders, by their names
  std::vector<Pin> pins_;
};

// Whether the pyproject.toml in `root` makes a uv workspace with this folder in it.
bool is_in_workspace(const Reading& reading, const std::string& root, const std::string& folder);

}  // namespace kernfit::subjects
