// The environment that installing some wheels would make. Their files exist only in memory, so that
// the readers of installed environments can judge it.
#pragma once

#include <map>
#include <memory>

#include "subjects/python/python_layout.h"
#include "subjects/wheels/layered_tree.h"
#include "subjects/wheels/wheel_store.h"

namespace kernfit::subjects {

// The site-packages of a new environment, whose place is not known.
inline constexpr const char* kNewSite = "/<environment>/lib/python/site-packages";

class WheelVolume final : public Volume, private LayeredTree {
 public:
  // A new environment. With `sees_system`, this machine's own files lie around it.
  WheelVolume(const LibraryVersion& python, const Platform& platform, bool sees_system,
              const Knowledge& knowledge);
  // One that exists on `disk`, and whose `site` gets the wheels.
  WheelVolume(PythonLayout layout, std::string site, std::shared_ptr<DiskVolume> disk,
              const Knowledge& knowledge);

  // A later wheel overwrites the files of an earlier one.
  void install(const Release& release, const SharedFacts& facts);
  using LayeredTree::hide;
  const PythonLayout& layout() const { return layout_; }

  const io::Tree& tree() const override { return *this; }
  void prepare(const std::vector<std::string>& paths) override;
  const Linkage* linkage(const std::string& path) override;
  const formats::Symbols* symbols(const std::string& path) override;
  std::optional<std::set<std::string>> known_in_sources(
      const Texts& tops, const std::set<std::string>& texts) const override;

 private:
  std::string shown(const std::string& path) const override;

  PythonLayout layout_;
  std::string site_;
  std::shared_ptr<DiskVolume> system_;
  std::map<std::string, const CodeFacts*> code_;
  std::multimap<std::string, SharedFacts> wheels_;  // by each of their top folders and modules
};

}  // namespace kernfit::subjects
