#include "model/platform.h"

#include "base/text.h"

namespace kernfit::inline model {

std::optional<Platform> Platform::parse(std::string_view text) {
  const std::string lower = to_lower(text);
  const auto parts = split(lower, '/');
  if (parts.size() != 2) return std::nullopt;
  Platform platform{std::string(parts[0]), std::string(parts[1])};
  if (platform.cpu == "x86_64") platform.cpu = "amd64";
  if (platform.cpu == "aarch64") platform.cpu = "arm64";
  const bool known_os = platform.os == "linux" || platform.os == "windows";
  const bool known_cpu =
      platform.cpu == "amd64" || platform.cpu == "arm64" || platform.cpu == "ppc64le";
  if (!known_os || !known_cpu) return std::nullopt;
  return platform;
}

}  // namespace kernfit::inline model
