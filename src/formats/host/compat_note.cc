#include "formats/host/compat_note.h"

#include "base/text.h"
#include "formats/host/elf.h"

namespace kernfit::formats {

std::string read_compat_note(const io::ByteSource& library) {
  return ElfFile(library).note(".note.cuda.fwd_compatibility");
}

// The note is JSON such as {"CUDA version":"13.2","driver":[535,570],...}.
std::vector<int> compat_branches_in(const std::string& note) {
  const std::size_t open = note.find('[', to_lower(note).find("\"driver\""));
  if (open == std::string::npos) return {};
  std::vector<int> branches;
  for (const std::string_view item :
       split(std::string_view(note).substr(open + 1, note.find(']', open) - open - 1), ',')) {
    if (const auto branch = parse_number(trim(item))) branches.push_back(*branch);
  }
  return branches;
}

}  // namespace kernfit::formats
