// Apptainer's SIF files, whose root is a SquashFS.
#pragma once

#include "io/archive/members.h"
#include "io/tree.h"
#include "subjects/container/image.h"

namespace kernfit::subjects {

bool looks_like_sif(std::string_view head);
ContainerImage open_sif(const std::string& path);
// Adds the variables that the scripts in its root set.
void read_sif_variables(const io::Tree& root, ContainerImage& image);

void read_squashfs(const io::ByteSource& source, const io::MemberVisitor& visit);

}  // namespace kernfit::subjects
