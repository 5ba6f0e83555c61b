// Joins what a scan found in a file with what the tables know of its name.
#pragma once

#include <string>
#include <string_view>

#include "formats/binary.h"
#include "knowledge/knowledge.h"

namespace kernfit::subjects {

// With the markers that tell the version of the library or compiler at this path.
formats::ScanOptions scan_options_for(const std::string& path, formats::Depth depth,
                                      const Knowledge& knowledge);

// Adds the markers that tell which library is linked into a file.
void seek_linked_in_libraries(formats::ScanOptions& options, const Knowledge& knowledge);
// Such a library brings many kinds of module, so few files need that search.
bool may_have_library_linked_in(const Binary& binary);
std::string linked_in_library(const formats::Scan& scan, const Knowledge& knowledge);

// `real_name` is the file's name with links resolved, which often holds the version.
Binary identify(formats::Scan scan, const std::string& path, std::string_view real_name,
                const Knowledge& knowledge);

const LibraryVersion& more_exact(const LibraryVersion& a, const LibraryVersion& b);

// For a file in none of the formats, given its first 4 KiB.
std::string why_not_a_binary(std::string_view head);
// Not empty, a Git LFS pointer or LTO-IR, of which there is more to say.
bool is_of_unknown_format(std::string_view head);
// Whether it rightly has a binary's name all the same.
bool is_foreign_or_script(std::string_view head);

}  // namespace kernfit::subjects
