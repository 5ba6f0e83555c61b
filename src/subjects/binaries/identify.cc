#include "subjects/binaries/identify.h"

#include <algorithm>

#include "base/text.h"
#include "formats/cuda/image_contents.h"
#include "formats/host/elf.h"
#include "subjects/binaries/library_names.h"

namespace kernfit::subjects {
namespace {

constexpr std::string_view kLtoMagic = "\xed\x43\x4e\x7f";

// "cudnn_version_9_19_0_56_" is 9.19.0.
LibraryVersion version_after_marker(const formats::Scan& scan, const Library& library) {
  LibraryVersion version;
  const auto texts = scan.marks.find(library.version_marker);
  if (texts == scan.marks.end()) return version;
  for (const std::string& text : texts->second) {
    for (const std::string_view piece : split(text, '_')) {
      const std::optional<int> number = parse_number(piece);
      if (!number || version.parts.size() == 3) break;
      version.parts.push_back(*number);
    }
    if (!version.parts.empty()) break;
  }
  return version;
}

// The number is added at run time.
std::string part_marker(const std::string& part) {
  return part.substr(0, part.rfind('.'));
}

bool is_named_like_compiler(std::string_view name) {
  return name.starts_with("ptxas") || has_stem(name, {"nvrtc", "nvvm", "nvjitlink*"});
}

bool is_nvidias(std::string_view name, const Software& software) {
  return software.family_of_file(name) != nullptr;
}

// NVML is the driver's too, but only watches the GPU.
void add_linked_signs(Binary& binary) {
  for (const std::string& needed : binary.needed) {
    const std::string name = to_lower(needed);
    if (has_stem(name, {"cuda", "nvcuda", "nvcuvid", "nvoptix"}))
      binary.indirect.signs.insert(GpuSign::kDriver);
    if (has_stem(name, {"nvrtc"})) binary.indirect.signs.insert(GpuSign::kNvrtc);
    if (name.starts_with("libnvidia-encode") || name.starts_with("nvencodeapi"))
      binary.indirect.signs.insert(GpuSign::kNvenc);
  }
}

// The banner's format string is there too, and is passed over.
std::optional<ToolkitVersion> release_in_banner(const formats::Scan& scan) {
  std::optional<ToolkitVersion> newest;
  const auto texts = scan.marks.find(std::string(formats::kCompilerBanner));
  if (texts == scan.marks.end()) return newest;
  for (const std::string& text : texts->second) {
    newest = std::max(newest, formats::toolkit_in_banner(texts->first + text));
  }
  return newest;
}

}  // namespace

formats::ScanOptions scan_options_for(const std::string& path, formats::Depth depth,
                                      const Knowledge& knowledge) {
  formats::ScanOptions options;
  options.depth = depth;
  const Library* library = find_library(path, knowledge);
  // The tables say all there is to say about these.
  const Software& software = knowledge.software();
  options.seeks_indirect_use = !is_nvidias(file_name(path), software) &&
                               !is_named_like_compiler(file_name(path)) &&
                               software.framework_providing(file_name(path)) == nullptr;
  if (library != nullptr && !library->version_marker.empty()) {
    options.markers.push_back(library->version_marker);
  }
  if (is_named_like_compiler(file_name(path)))
    options.markers.emplace_back(formats::kCompilerBanner);
  if (const Opens* row = knowledge.software().opens_of(file_name(path))) {
    for (const std::string& part : row->names) options.markers.push_back(part_marker(part));
  }
  return options;
}

void seek_linked_in_libraries(formats::ScanOptions& options, const Knowledge& knowledge) {
  for (const Library& library : knowledge.libraries()) {
    if (!library.static_marker.empty()) options.markers.push_back(library.static_marker);
  }
}

bool may_have_library_linked_in(const Binary& binary) {
  constexpr std::size_t kFewestGroups = 5;
  return !binary.library && binary.modules.size() >= kFewestGroups;
}

std::string linked_in_library(const formats::Scan& scan, const Knowledge& knowledge) {
  const Library* found = find_first(knowledge.libraries(), [&](const Library& library) {
    return scan.marks.contains(library.static_marker);
  });
  return found != nullptr ? found->name : "";
}

const LibraryVersion& more_exact(const LibraryVersion& a, const LibraryVersion& b) {
  return b.parts.size() > a.parts.size() ? b : a;
}

Binary identify(formats::Scan scan, const std::string& path, std::string_view real_name,
                const Knowledge& knowledge) {
  Binary& binary = scan.binary;
  const Library* library = find_library(path, knowledge);
  if (library == nullptr) library = find_library(binary.soname, knowledge);
  // NVIDIA's stand for their code even without any. A framework has the same files in a CPU build.
  if (library != nullptr && (library->nvidia || !binary.modules.empty())) {
    binary.library = {library->name, more_exact(more_exact(version_after_marker(scan, *library),
                                                           version_in_name(real_name)),
                                                version_in_name(binary.soname))};
  }
  if (may_have_library_linked_in(binary))
    binary.linked_in_library = linked_in_library(scan, knowledge);
  if (const Opens* row = knowledge.software().opens_of(file_name(path))) {
    for (const std::string& part : row->names) {
      if (scan.marks.contains(part_marker(part))) binary.opened_parts.push_back(part);
    }
  }
  binary.compiler_release = release_in_banner(scan);
  binary.shared_runtime = cuda_runtime_named(binary.soname.empty() ? real_name : binary.soname);
  for (const std::string& needed : binary.needed) {
    binary.shared_runtime = std::max(binary.shared_runtime, cuda_runtime_named(needed));
    if (find_library(needed, knowledge) != nullptr) binary.needed_gpu_libraries.push_back(needed);
  }
  if (is_nvidias(binary.soname, knowledge.software()) ||
      is_nvidias(real_name, knowledge.software())) {
    binary.indirect = {};
  } else if (!binary.has_code()) {
    add_linked_signs(binary);
  }
  return std::move(binary);
}

bool is_of_unknown_format(std::string_view head) {
  return !head.empty() && !head.starts_with("version https://git-lfs") &&
         !head.starts_with(kLtoMagic);
}

std::string why_not_a_binary(std::string_view head) {
  if (is_of_unknown_format(head))
    return "not a format that kernfit reads: ELF, PE, static archive, fatbin, cubin, PTX, zip or "
           "tar";
  if (head.empty()) return "the file is empty";
  if (head.starts_with(kLtoMagic))
    return "bare LTO-IR, the input of a link step; check what is linked from it";
  return "a Git LFS pointer, not the file itself; run git lfs pull";
}

bool is_foreign_or_script(std::string_view head) {
  // Text files stand in for some libraries by design, such as libc.so.
  const bool is_linker_script = !contains(head, std::string_view("\0", 1)) &&
                                (contains(head, "GROUP") || contains(head, "INPUT"));
  // Not for CUDA (Mach-O, WebAssembly, big-endian ELF), or only a linker's input (bitcode, LTO-IR).
  const std::string_view magic = head.substr(0, 4);
  return is_linker_script || magic == "\xcf\xfa\xed\xfe" || magic == "\xca\xfe\xba\xbe" ||
         magic == "BC\xc0\xde" || magic == std::string_view("\0asm", 4) ||
         magic == formats::kElfMagic || magic == kLtoMagic;
}

}  // namespace kernfit::subjects
