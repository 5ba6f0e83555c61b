#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kernfit::inline model {

// An operating system and a processor, named as container images name them: linux/amd64.
struct Platform {
  std::string os;
  std::string cpu;

  static std::optional<Platform> parse(std::string_view text);
  bool is_windows() const { return os == "windows"; }
  std::string str() const { return os + "/" + cpu; }
  bool operator==(const Platform&) const = default;
};

}  // namespace kernfit::inline model
