// The version numbers of the CUDA world. "12.0" can be a GPU, a toolkit or a PTX dialect, so each
// has a type of its own and they cannot be compared by mistake.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kernfit::inline model {

// "1.2.3" as {1, 2, 3}.
std::optional<std::vector<int>> parse_dotted(std::string_view text);

template <class Tag>
struct MajorMinor {
  int major = 0;
  int minor = 0;

  static std::optional<MajorMinor> parse(std::string_view text) {
    const auto parts = parse_dotted(text);
    if (!parts || parts->size() != 2) return std::nullopt;
    return MajorMinor{parts->front(), parts->back()};
  }

  // From the form that binaries use: 86 for 8.6, 129 for 12.9.
  static MajorMinor from_packed(int number) { return {number / 10, number % 10}; }
  int packed() const { return major * 10 + minor; }

  std::string str() const { return std::to_string(major) + "." + std::to_string(minor); }
  auto operator<=>(const MajorMinor&) const = default;
};

// A GPU's compute capability.
using Capability = MajorMinor<struct CapabilityTag>;
// A CUDA release: a toolkit's version, or the newest release that a driver implements.
using ToolkitVersion = MajorMinor<struct ToolkitTag>;
// A version of the PTX instruction set.
using PtxVersion = MajorMinor<struct PtxTag>;

// A driver release ("535.104.05"), or a whole branch ("535").
class DriverVersion {
 public:
  static std::optional<DriverVersion> parse(std::string_view text);
  static DriverVersion whole_branch(int branch);

  int branch() const { return parts_.front(); }

  // A whole branch stands for its newest release on the left, and its oldest on the right.
  bool at_least(const DriverVersion& floor) const;

  const std::string& str() const { return text_; }
  bool operator==(const DriverVersion& other) const { return parts_ == other.parts_; }
  bool operator<(const DriverVersion& other) const { return parts_ < other.parts_; }

 private:
  DriverVersion(std::vector<int> parts, std::string text);

  std::vector<int> parts_;
  std::string text_;  // keeps the leading zeros that NVIDIA prints
};

// A library's version, of which often only the start is known: libcudnn.so.9 says just "9".
struct LibraryVersion {
  std::vector<int> parts;

  static std::optional<LibraryVersion> parse(std::string_view text);

  // Nothing when the answer depends on a part that is not known.
  std::optional<bool> at_least(const LibraryVersion& floor) const;

  std::string str() const;
  bool operator==(const LibraryVersion&) const = default;
};

}  // namespace kernfit::inline model
