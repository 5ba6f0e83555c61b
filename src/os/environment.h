// The environment variables of the process, as a value that can be passed around.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kernfit::os {

struct Environment {
  std::map<std::string, std::string> variables;

  static Environment of_this_process();
  static Environment of_entries(const std::vector<std::string>& entries);

  std::optional<std::string> get(const std::string& name) const;
  // As "NAME=value".
  std::vector<std::string> entries() const;
};

}  // namespace kernfit::os
