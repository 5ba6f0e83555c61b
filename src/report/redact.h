#pragma once

#include <set>
#include <string>

namespace kernfit::report {

struct PrivateNames {
  std::set<std::string> users;
  std::set<std::string> hosts;
};

// Takes out of a text what should not be posted in public: besides secrets, these names, addresses,
// and the folders that lead to a file outside the system's own.
std::string redact(std::string text, const PrivateNames& names);

}  // namespace kernfit::report
