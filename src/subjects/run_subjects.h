// The files behind a command: those that its processes were seen to load, and what the loader model
// adds to them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/run.h"
#include "subjects/files.h"

namespace kernfit::subjects {

// The program that a command starts, or its script's interpreter. Nothing if it is not found.
std::optional<SeenProgram> program_of(const std::vector<std::string>& command,
                                      const os::Environment& variables);

bool is_python(const SeenProgram& program);

// The program that is most likely to be the one using the GPU. Null if there is none.
const SeenProgram* main_program(const std::vector<SeenProgram>& programs,
                                const Knowledge& knowledge);

os::Environment variables_of(const SeenProgram& program);
// Variables with which the probe finds the same libcuda as the program does.
os::Environment driver_variables_of(const SeenProgram& program);

// Only the parts that concern CUDA.
Stack read_program(const SeenProgram& program, const Knowledge& knowledge);

}  // namespace kernfit::subjects
