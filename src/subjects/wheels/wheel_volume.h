// The environment that installing some wheels would make. It is one site-packages that exists only
// in memory, so that the readers of installed environments can judge it.
#pragma once

#include <map>
#include <memory>

#include "io/archive/member_tree.h"
#include "subjects/python/python_layout.h"
#include "subjects/wheels/wheel_store.h"

namespace kernfit::subjects {

class WheelVolume final : public Volume, private io::Tree {
 public:
  // With `sees_system`, this machine's own files lie around it.
  WheelVolume(const LibraryVersion& python, const Platform& platform, bool sees_system,
              const Knowledge& knowledge);

  // A later wheel overwrites the files of an earlier one.
  void install(const Release& release, const SharedFacts& facts);
  const PythonLayout& layout() const { return layout_; }

  const io::Tree& tree() const override { return *this; }
  void prepare(const std::vector<std::string>& paths) override;
  const Linkage* linkage(const std::string& path) override;
  const formats::Symbols* symbols(const std::string& path) override;
  std::optional<std::set<std::string>> known_in_sources(
      const Texts& tops, const std::set<std::string>& texts) const override;

 private:
  std::optional<io::FileStatus> status(const std::string& path) const override;
  std::optional<std::string> real_path(const std::string& path) const override;
  std::vector<io::Child> list(const std::string& folder) const override;
  std::optional<std::string> bytes(const std::string& path) const override;
  std::optional<std::string> head(const std::string& path, std::size_t most) const override;
  std::string shown(const std::string& path) const override;

  bool is_of_system(const std::string& path) const;
  const io::Tree& tree_for(const std::string& path) const;

  PythonLayout layout_;
  io::MemberTree members_{""};
  std::unique_ptr<DiskVolume> system_;
  std::map<std::string, const CodeFacts*> code_;
  std::multimap<std::string, SharedFacts> wheels_;  // by each of their top folders and modules
};

}  // namespace kernfit::subjects
