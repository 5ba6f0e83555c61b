// One stage of a Dockerfile, and what it gets by copying from another.
#pragma once

#include "subjects/project/syntax/commands.h"

namespace kernfit::subjects {

struct DockerStage {
  std::string name;
  std::size_t number = 0;
  Declaration declaration;
  Shell shell;
  bool has_framework_image = false;  // or an image that may hold one
  bool skips_start_check = false;
  bool lacks_own_start_check = false;  // its base image is known, and has none
  std::set<std::size_t> copied_from;   // stages, by their numbers
  std::set<std::size_t> has_packages_of;
  // Copies that may bring packages, by their stages' numbers.
  struct DoubtfulCopy {
    Location place;
    bool has_pins = false;
  };
  std::map<std::size_t, DoubtfulCopy> doubtful_copies;
};

// The memory that a copy takes.
std::size_t bytes_of(const DockerStage& stage);

// Whether it installs a GPU package, or one that may need such a package.
bool has_packages(const DockerStage& stage);

// Whether the path, in any image, is a usual place for Python's packages.
bool is_usual_package_folder(const std::string& path);

// Lets `source` in the other stage appear as `destination`: the project's files, and made ones.
void share_files(const DockerStage& other, const std::string& source,
                 const std::string& destination, Shell& shell, Reading& reading);

// What the other stage has built comes along, and so do its packages if `source` holds them.
void copy_from_stage(const DockerStage& other, const std::string& source, const Location& place,
                     DockerStage& stage, Reading& reading);

Gap doubt_about_copy(const Location& place);

// The stage's declaration, with gaps for what may have come along.
Declaration declaration_of(const DockerStage& stage);

}  // namespace kernfit::subjects
