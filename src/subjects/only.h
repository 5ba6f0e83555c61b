// The option --only, which narrows a subject to one package, file or declaration.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knowledge/software.h"
#include "model/stack.h"
#include "subjects/python/installation.h"

namespace kernfit::subjects {

// Without a name, it keeps everything.
class Only {
 public:
  explicit Only(std::optional<std::string> name) : name_(std::move(name)) {}

  // Null if the installation has no such package.
  const InstalledPackage* find_package(const Installation& installation, const Software& software);
  void keep_files(Stack& stack);
  // Throws UsageError if none of the packages and files so far had the name.
  void require_met() const;

  // Throws UsageError if nothing in the image has the name.
  void keep_in_image(Stack& stack) const;
  void keep_declared(Stack& stack) const;

 private:
  // Remembers the names that come near, for the error.
  bool matches(const std::string& name);

  std::optional<std::string> name_;
  bool is_met_ = false;
  std::vector<std::string> near_;
};

}  // namespace kernfit::subjects
