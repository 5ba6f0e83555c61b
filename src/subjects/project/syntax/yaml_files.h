// conda's environment files, and Compose files.
#pragma once

#include "subjects/project/syntax/conda_specs.h"

namespace kernfit::subjects {

// These two throw SyntaxError.
void read_conda_file(Reading& reading, const SourceFile& file, const Location& place);

struct ComposeService {
  Traced image;
  std::string dockerfile;  // empty unless it is built
  std::string context;
  std::string target;
  std::map<std::string, Traced> arguments;
  bool asks_for_gpu = false;
  bool skips_start_check = false;
  Location place;
  std::string unread;  // a key that bears on it, and that is not followed
  // The targets and build arguments in which other services for the same Dockerfile differ from
  // this one, each with its place.
  std::map<std::string, Location> other_targets;
  std::map<std::string, Location> other_arguments;
};

std::vector<ComposeService> read_compose_file(Sources& sources, const SourceFile& file,
                                              Budget& budget);

}  // namespace kernfit::subjects
