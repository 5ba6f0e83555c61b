// How the facts about a binary are stored: in the caches, and in data/wheels.facts. After a change
// here, raise kStoredLayout and make that file again.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>

#include "subjects/binaries/volume.h"

namespace cereal {

// Binding every field by name makes a new one an error here, rather than a fact that gets lost.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KERNFIT_STORED(Type, ...)                          \
  template <class Archive>                                 \
  void serialize(Archive& archive, kernfit::Type& value) { \
    auto& [__VA_ARGS__] = value;                           \
    archive(__VA_ARGS__);                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

KERNFIT_STORED(Capability, major, minor)
KERNFIT_STORED(ToolkitVersion, major, minor)
KERNFIT_STORED(PtxVersion, major, minor)
KERNFIT_STORED(LibraryVersion, parts)
KERNFIT_STORED(Platform, os, cpu)
KERNFIT_STORED(Extent, offset, size)
KERNFIT_STORED(Arch, capability, suffix)
KERNFIT_STORED(CodeImage, kind, arch, compression, ptx)
KERNFIT_STORED(ImageTotals, count, stored, unpacked)
KERNFIT_STORED(ModuleGroup, section, role, images, count, sample, has_code, toolkit, kernels,
               complete)
KERNFIT_STORED(IndirectUse, signs, nvenc_driver)
KERNFIT_STORED(LibraryIdentity, name, version)
KERNFIT_STORED(Linkage, platform, is_object, is_program, soname, needed, rpath, runpath,
               skips_system)
KERNFIT_STORED(subjects::FileFacts, binary, problem, is_faulty, is_of_unknown_format)
KERNFIT_STORED(formats::Import, name, version, library)
KERNFIT_STORED(subjects::CodeFacts, file, symbols, compat_note)

// Its other fields are set when it joins a stack.
template <class Archive>
void serialize(Archive& archive, kernfit::Binary& binary) {
  archive(static_cast<kernfit::Linkage&>(binary), binary.format, binary.modules, binary.library,
          binary.linked_in_library, binary.shared_runtime, binary.needed_gpu_libraries,
          binary.compiler_release, binary.opened_parts, binary.indirect);
}

}  // namespace cereal

namespace kernfit::subjects {

inline constexpr std::uint32_t kStoredLayout = 1;
inline constexpr std::uint64_t kLargestStored = 256 * kMiB;

// `level` is zstd's.
std::string pack_for_storing(std::string_view bytes, int level);
// Throws ReadError.
std::string unpack_stored(std::string_view stored);

}  // namespace kernfit::subjects
