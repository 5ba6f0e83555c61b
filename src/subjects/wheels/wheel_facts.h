// All that kernfit needs of a wheel to judge it as installed, and of a source archive to resolve
// it.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "subjects/binaries/volume.h"

namespace kernfit::subjects {

struct WheelMember {
  std::string path;  // below site-packages, once it is installed
  std::uint64_t size = 0;
  std::optional<std::string> text = {};
  std::optional<CodeFacts> code = {};
};

struct WheelFacts {
  Texts needs;                       // each Requires-Dist
  std::vector<WheelMember> members;  // sorted, and without most sources and headers
  std::set<std::string> words;       // of those that readers seek in its Python files

  // Of a source archive:
  bool has_cuda_sources = false;
  bool extends_torch = false;
  bool hides_needs = false;  // only its setup.py has them, or one is at an address
};

// Each Requires-Dist of a METADATA or PKG-INFO.
Texts needs_in_metadata(std::string text);

// Without `reads_code`, a wheel's binaries are only listed. Both throw ReadError.
WheelFacts read_wheel(const io::ByteSource& source, bool reads_code, const Knowledge& knowledge);
// Nothing in it is run.
WheelFacts read_source_archive(const io::ByteSource& source);

std::string store_wheel_facts(const WheelFacts& facts);
WheelFacts load_wheel_facts(const std::string& bytes);

}  // namespace kernfit::subjects
