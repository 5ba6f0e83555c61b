// Which parts of a project a command installs: its extras, its groups, and its workspace's members.
#pragma once

#include <set>
#include <span>

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// Each heeds only its own table in pyproject.toml. kUv is `uv pip` as well.
enum class ProjectTool : std::uint8_t { kPip, kUv, kPoetry, kPdm, kPipenv, kPixi };

// All names are normalised.
struct Selection {
  ProjectTool tool = ProjectTool::kPip;
  std::set<std::string> extras = {};
  std::set<std::string> groups = {};  // for pixi, the environment
  std::set<std::string> extras_left_out = {};
  std::set<std::string> groups_left_out = {};
  std::set<std::string> members = {};  // in place of the root
  std::set<std::string> packages_left_out = {};
  std::set<std::string> upgraded = {};      // the packages for which the lock file does not count
  std::vector<Traced> written_extras = {};  // where a fix can choose another
  bool has_main = true;
  bool has_default_groups = false;
  bool has_all_extras = false;
  bool has_all_groups = false;
  bool has_all_members = false;
  bool is_frozen = false;  // the lock file counts, whatever the manifest says
  bool ignores_lock = false;

  // From a list such as "gpu,cuda_12".
  void add_extras(const Traced& list);
  bool has_extra(const std::string& name) const;
  bool has_group(const std::string& name, bool is_default) const;
};

std::optional<ProjectTool> project_tool_named(const std::string& program);
// The number of words before the first that is neither an option of such a tool nor its value.
std::size_t count_tool_options(std::span<const Traced> words);

// By the options of a command such as `uv sync`.
Selection select_by_options(const Reading& reading, ProjectTool tool,
                            std::span<const Traced> words);

// The Pythons for which a marker holds that may test extras and groups. All, if it is empty or
// cannot be parsed.
Pythons pythons_where(const Reading& reading, const std::string& marker,
                      const Selection& selection);

}  // namespace kernfit::subjects
