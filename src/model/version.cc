#include "model/version.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace kernfit::inline model {

std::optional<std::vector<int>> parse_dotted(std::string_view text) {
  constexpr int kLargestPart = 99999;
  std::vector<int> parts;
  parts.reserve(4);
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('.', start), text.size());
    const std::optional<int> number = parse_number(text.substr(start, end - start));
    if (!number || *number > kLargestPart) return std::nullopt;
    parts.push_back(*number);
    start = end + 1;
  }
  return parts;
}

DriverVersion::DriverVersion(std::vector<int> parts, std::string text)
    : parts_(std::move(parts)), text_(std::move(text)) {}

std::optional<DriverVersion> DriverVersion::parse(std::string_view text) {
  auto parts = parse_dotted(text);
  // Branches have three digits, which keeps "12.2" and the 1 of libcuda.so.1 out.
  if (!parts || parts->size() > 3 || parts->front() < 100 || parts->front() > 999) {
    return std::nullopt;
  }
  return DriverVersion(std::move(*parts), std::string(text));
}

DriverVersion DriverVersion::whole_branch(int branch) {
  return {{branch}, std::to_string(branch)};
}

bool DriverVersion::at_least(const DriverVersion& floor) const {
  const std::size_t shared = std::min(parts_.size(), floor.parts_.size());
  for (std::size_t i = 0; i < shared; ++i) {
    if (parts_[i] != floor.parts_[i]) return parts_[i] > floor.parts_[i];
  }
  return true;
}

std::optional<LibraryVersion> LibraryVersion::parse(std::string_view text) {
  auto parts = parse_dotted(text);
  if (!parts) return std::nullopt;
  return LibraryVersion{std::move(*parts)};
}

std::optional<bool> LibraryVersion::at_least(const LibraryVersion& floor) const {
  for (std::size_t i = 0; i < floor.parts.size(); ++i) {
    if (i >= parts.size()) {
      if (floor.parts[i] > 0) return std::nullopt;
    } else if (parts[i] != floor.parts[i]) {
      return parts[i] > floor.parts[i];
    }
  }
  return true;
}

std::string LibraryVersion::str() const {
  std::vector<std::string> pieces;
  pieces.reserve(parts.size());
  for (const int part : parts) pieces.push_back(std::to_string(part));
  return join(pieces, ".");
}

}  // namespace kernfit::inline model
