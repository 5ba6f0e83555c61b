// A Dockerfile's instructions, as BuildKit's parser splits them.
#pragma once

#include "subjects/project/sources.h"

namespace kernfit::subjects {

struct HereDocument {
  std::string name;
  Traced text;
  bool expands = true;  // its name has no quotes
  // The word that opens it, in the instruction's `rest`.
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct DockerInstruction {
  std::string name;           // in lower case
  std::vector<Traced> flags;  // such as --from=build, as written
  Traced rest;
  std::vector<HereDocument> documents;
  Location place;
};

// Throws SyntaxError.
std::vector<DockerInstruction> split_instructions(const SourceFile& file, Budget& budget);

// Turns the exec form, ["pip", "install"], into a shell's words.
Traced without_json(const Traced& text);

}  // namespace kernfit::subjects
