// Lists of architectures, in each of the ways in which a build can name them.
#pragma once

#include <span>

#include "subjects/project/declaration.h"

namespace kernfit::subjects {

// Gives the item the PTX of this architecture too.
void add_ptx(Arch arch, ListItem& item);

// "7.5;8.6+PTX", "Volta;Turing", "75-real;86" or "native".
ArchList parse_arch_values(const Traced& text, ListSyntax syntax, const Knowledge& knowledge);

// The -gencode and -arch flags anywhere in the text.
ArchList parse_nvcc_flags(const Traced& text);

// Unless it is empty. `is_conditional` says that the build may or may not use it.
void add_list(Reading& reading, ArchList list, bool is_conditional);

// TORCH_CUDA_ARCH_LIST and its kin; other names are ignored. A build argument counts only under the
// names that tools read from the environment.
void add_arch_variable(Reading& reading, const std::string& name, const Traced& value,
                       bool is_conditional, bool is_argument = false);

// The arguments of nvcc, cmake or make.
void add_command_line(Reading& reading, std::span<const Traced> words, bool is_conditional);

// In makefile.cc and cmake_file.cc. Each file is evaluated as far as its own text allows.
using MakeVariables = std::map<std::string, Traced>;  // set from outside the file
void read_makefile(Reading& reading, const SourceFile& file, const MakeVariables& given = {});
void read_cmake_file(Reading& reading, const SourceFile& file);

// Adds the Makefile's lists if these variables bear on them, and says whether they do.
bool add_make_lists(Reading& reading, const SourceFile& file, const MakeVariables& given,
                    bool is_conditional);

}  // namespace kernfit::subjects
