// The commands in a README's section on installing, each with what the words around it say.
#pragma once

#include "subjects/project/declaration.h"
#include "subjects/project/syntax/shell_script.h"

namespace kernfit::subjects {

struct ReadmeStep {
  // Whom the heading, the sentence before it and its comments mean it for.
  enum class Audience : std::uint8_t {
    kEveryone,
    kSome,      // "if you ...", which may be most users
    kFew,       // it is optional, for developers, or a cure for an error
    kOtherHost  // the CPU, AMD, macOS
  };

  ShellCommand command;
  std::string line;  // its words, with the program's folder left out
  Audience audience = Audience::kEveryone;
  bool is_alternative = false;  // "or", "from source", "Option 2"
  int section = 0;              // commands under one heading share it
  int block = 0;
  int stretch = 0;                // lines of a block with no comment or "or" between them share it
  bool is_for_some_gpus = false;  // "for older GPUs", "RTX 50 series"
};

struct InstallSection {
  std::string title;  // of the whole page
  std::vector<ReadmeStep> steps;
  std::vector<Traced> remarks;      // prose and comments, also of a section on what is required
  bool has_list_elsewhere = false;  // another section installs requirements.txt
};

// No steps if the page has no such section. On a page about installing, any section will do.
InstallSection find_install_section(const SourceFile& file, bool is_about_installing,
                                    const Reading& reading);

// Whether a step's line installs Python packages or builds an image.
bool is_install_line(const std::string& line);

}  // namespace kernfit::subjects
