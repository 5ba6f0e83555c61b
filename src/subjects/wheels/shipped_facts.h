// The facts of the large wheels that most projects share. They are compiled in, from
// data/wheels.facts, which tools/update_wheels.py makes.
//
// The wheels of one package differ little from each other, so each is compressed with the one
// before it as zstd's dictionary.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "subjects/wheels/wheel_facts.h"

namespace kernfit::subjects {

struct ShippedWheel {
  std::string file;  // its name
  std::string sha256;
  bool follows_previous = false;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
};

class ShippedFacts {
 public:
  // Those that are compiled in.
  ShippedFacts();
  // Empty if they were stored in another layout.
  explicit ShippedFacts(std::string_view bytes);

  const std::vector<ShippedWheel>& wheels() const { return wheels_; }
  std::optional<WheelFacts> find(const std::string& sha256) const;

  // The content of such a file. The keys are each wheel's file name and SHA-256.
  static std::string pack(const std::map<std::pair<std::string, std::string>, WheelFacts>& wheels);

 private:
  std::vector<ShippedWheel> wheels_;
  std::string_view blocks_;
};

}  // namespace kernfit::subjects
