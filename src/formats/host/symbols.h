// The symbols that a shared object imports and exports, matched as the dynamic loader does.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "io/bytes.h"

namespace kernfit::formats {

struct Import {
  std::string name;
  std::string version;  // both empty for a symbol without a version
  std::string library;
};

// What a file asks of the system before any of its code runs.
struct SystemNeeds {
  std::string loader;  // of a program, if that is known
  // Each is a library with a version that it must define.
  std::set<std::pair<std::string, std::string>> versions;

  // Reads far less than Symbols does. Nothing for a file that is not an ELF.
  static std::optional<SystemNeeds> read(const io::ByteSource& source);
};

class Symbols {
 public:
  // Nothing for a file that is not a 64-bit ELF with a section for its dynamic symbols.
  static std::optional<Symbols> read(const io::ByteSource& source);

  // Weak ones are left out, since they may stay undefined.
  const std::vector<Import>& imports() const { return imports_; }
  bool defines(const Import& wanted) const;
  const std::set<std::string>& defined_versions() const { return versions_; }
  // As far as its imports show them.
  SystemNeeds needs() const;
  // About as much memory as it takes.
  std::uint64_t bytes() const;

  // For the cache of layers.
  template <class Archive>
  void serialize(Archive& archive) {
    archive(imports_, versions_, exports_);
  }

 private:
  std::vector<Import> imports_;
  std::set<std::string> versions_;
  // Hashes of each name with each version that it answers to, sorted: a framework exports 100,000
  // names of hundreds of letters.
  std::vector<std::uint64_t> exports_;
};

}  // namespace kernfit::formats
