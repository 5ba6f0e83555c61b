// The file system that results from applying an image's layers in order.
#pragma once

#include <deque>

#include "io/archive/member_tree.h"
#include "subjects/container/layer_reader.h"

namespace kernfit::subjects {

class ImageVolume final : public Volume {
 public:
  // Throws ReadError.
  ImageVolume(const std::string& label, const std::vector<Layer>& layers, const LayerReader& reader,
              const Knowledge& knowledge);

  const io::Tree& tree() const override { return tree_; }
  std::string archive() const override { return label_; }
  void prepare(const std::vector<std::string>& paths) override;
  const formats::Symbols* symbols(const std::string& path) override;

  // The real paths of its files, sorted, that `wanted` accepts.
  std::vector<std::string> find(const std::function<bool(const LayerEntry&)>& wanted) const;
  std::string compat_note(const std::string& path) const;
  // The index of the layer that added the file which this path leads to.
  std::optional<std::size_t> layer_of(const std::string& path) const;
  // Links that climb above the root, and lead to nothing within it.
  std::vector<std::string> escaping_links() const;

 private:
  struct Placed {
    const LayerEntry* entry = nullptr;
    std::size_t layer = 0;   // that put it here
    std::size_t holder = 0;  // that has its content, which is another for a hard link
  };

  const CodeFacts* code_at(const std::string& path) const;
  void remove_hidden_by(const std::vector<LayerEntry>& entries);
  void apply(std::size_t layer);
  const std::string& moved_path(const std::string& path);
  void place(const std::string& path, Placed placed);
  void remove(const std::string& path, bool keeps_folder);
  std::string in_real_folder(const std::string& path);

  std::string label_;
  std::vector<std::unique_ptr<LayerFacts>> layers_;
  std::vector<std::vector<LayerEntry>> entries_;  // of each layer
  MemberTotals totals_;
  io::MemberTree tree_;
  // A key is an entry's own path, or else lies in `moved_paths_`.
  std::map<std::string_view, Placed> placed_;
  std::deque<std::string> moved_paths_;
  std::string plain_folder_;  // the last one that was asked for, if no link is on the way to it
};

}  // namespace kernfit::subjects
