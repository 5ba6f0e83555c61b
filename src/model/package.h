// An installed or packed package, and the rules for its names and versions.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/version.h"

namespace kernfit::inline model {

enum class Installer : std::uint8_t { kNone, kPip, kUv, kConda, kDpkg, kJulia };

std::string_view name_of(Installer installer);

// One that applies without extras.
struct Requirement {
  std::string name;       // normalised
  std::string specifier;  // "==2.4.1" or ">=2.14,<3"
};

struct Package {
  std::string name = {};
  std::string version = {};  // may be empty
  Installer installer = Installer::kNone;
  std::string conda_name = {};     // where conda installed it
  std::string source_folder = {};  // of an editable install
  bool is_prebuilt = false;  // from a manylinux wheel, so perhaps published without its source
  std::vector<Requirement> requirements = {};
  // The driver that its conda record asks for, as in "__cuda >=12.8".
  std::optional<ToolkitVersion> driver_cuda = std::nullopt;

  // "torch 2.4.1".
  std::string str() const { return version.empty() ? name : name + " " + version; }
  // "torch==2.4.1".
  std::string pinned() const { return version.empty() ? name : name + "==" + version; }
  bool is_from_wheel() const { return installer == Installer::kPip || installer == Installer::kUv; }
  bool has_install_command() const { return is_from_wheel() || installer == Installer::kConda; }
  const Requirement* requirement(std::string_view normal_name) const;
};

// In lower case, with "-" for each run of "-", "_" and ".".
std::string normalise_name(std::string_view name);

// The leading numbers: 2.4.1 for "2.4.1+cu121" and for "2.4.1rc2". No parts if there are none.
LibraryVersion release_of(std::string_view version);

// Missing parts count as zero.
bool is_older(const LibraryVersion& a, const LibraryVersion& b);

// Compares the first `depth` numbers of the releases. Nothing if either cannot be read.
std::optional<bool> satisfies(std::string_view version, std::string_view specifier,
                              std::size_t depth);

// The CUDA major that a name states: 12 for nvidia-cudnn-cu12, jax-cuda12-pjrt and cupy-cuda12x.
std::optional<int> cuda_major_in_name(std::string_view name);

}  // namespace kernfit::inline model
