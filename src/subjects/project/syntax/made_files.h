// What the build of an image makes for its later steps: lists that it writes, folders of wheels,
// environments, and clones of the project itself.
#pragma once

#include <functional>

#include "subjects/project/declaration.h"
#include "subjects/project/syntax/shell_script.h"

namespace kernfit::subjects {

struct Shell;

// A run of `pip wheel` or `pip download`, as the install that its wheels amount to.
struct WheelBuild {
  std::shared_ptr<const Shell> shell;
  ShellCommand install;
};

// All by their paths in the image.
struct MadeFiles {
  std::map<std::string, Traced> texts;
  std::multimap<std::string, WheelBuild> wheels;
  std::set<std::string> environments;
  std::vector<std::string> clones;  // made by the present instruction
};

// The memory that a copy takes.
std::size_t bytes_of(const Shell& shell);

// Notes what the command makes, and hands it to `read`. Made files that it installs are first
// replaced by what they hold.
void follow_made_files(Reading& reading, Shell& shell, const ShellCommand& command,
                       const std::function<void(Shell&, const ShellCommand&)>& read);

}  // namespace kernfit::subjects
