#include "subjects/container/image_volume.h"

#include <fmt/format.h>

#include "base/paths.h"
#include "base/text.h"
#include "os/parallel.h"

namespace kernfit::subjects {
namespace {

constexpr std::string_view kWhiteout = ".wh.";
constexpr std::string_view kOpaque = ".wh..wh..opq";

class OwnedTextStream final : public io::ByteStream {
 public:
  explicit OwnedTextStream(std::string text) : text_(std::move(text)) {}

  std::uint64_t size() const override { return stream_.size(); }
  std::size_t read(std::span<char> out) override { return stream_.read(out); }

 private:
  std::string text_;
  io::MemorySource source_{text_};
  io::SourceStream stream_{source_};
};

bool climbs_above_root(const std::string& path, const std::string& target) {
  std::ptrdiff_t depth = target.starts_with('/') ? 0 : std::ranges::count(path, '/') - 1;
  for (const std::string_view step : split(target, '/')) {
    if (!step.empty() && step != ".") depth += step == ".." ? -1 : 1;
    if (depth < 0) return true;
  }
  return false;
}

}  // namespace

ImageVolume::ImageVolume(const std::string& label, const std::vector<Layer>& layers,
                         const LayerReader& reader, const Knowledge& knowledge)
    : Volume(knowledge), label_(label), layers_(layers.size()), tree_(label) {
  const auto naming_layer = [&](std::size_t index, const auto& action) {
    try {
      action();
    } catch (const ReadError& error) {
      throw ReadError(layers[index].is_squashfs ? error.what()
                                                : fmt::format("layer {} of {}: {}", index + 1,
                                                              layers.size(), error.what()));
    }
  };
  std::mutex mutex;
  const auto add_to_totals = [&](const MemberTotals& more) {
    const std::lock_guard lock(mutex);
    totals_.add(more);
  };
  os::parallel_for(layers.size(), [&](std::size_t index) {
    add_to_totals({});  // past the limits, no further layer is read
    naming_layer(index, [&] { layers_[index] = reader.read(layers[index]); });
    add_to_totals(layers_[index]->totals());
  });
  entries_.resize(layers.size());
  os::parallel_for(layers.size(),
                   [&](std::size_t index) { entries_[index] = layers_[index]->read_entries(); });
  for (std::size_t index = 0; index < layers.size(); ++index)
    naming_layer(index, [&] { apply(index); });
}

// A layer may put a file below /lib, where a lower one has made that a link.
std::string ImageVolume::in_real_folder(const std::string& path) {
  const std::string folder = parent_path(path);
  if (folder == plain_folder_) return path;
  const std::optional<std::string> found = tree_.real_path(folder);
  const std::string real_folder = found ? *found : in_real_folder(folder);
  plain_folder_ = real_folder == folder ? folder : "";
  return join_path(real_folder, file_name(path));
}

void ImageVolume::remove(const std::string& path, bool keeps_folder) {
  tree_.remove(path, keeps_folder);
  const std::string start = join_path(path, "");
  auto below = placed_.lower_bound(start);
  while (below != placed_.end() && below->first.starts_with(start)) below = placed_.erase(below);
  if (!keeps_folder) placed_.erase(path);
}

// Such paths count towards the limits, since a link to a long name lengthens every path below it.
const std::string& ImageVolume::moved_path(const std::string& path) {
  totals_.add({0, path.size()});
  return moved_paths_.emplace_back(path);
}

void ImageVolume::place(const std::string& path, Placed placed) {
  const LayerEntry& entry = *placed.entry;
  io::Member member = entry.member;
  member.path = path;
  if (member.kind != io::FileKind::kFolder) remove(path, false);
  if (entry.block) {
    member.open_later = [holder = layers_[placed.holder].get(), &entry] {
      return std::make_unique<OwnedTextStream>(holder->text(entry));
    };
  }
  tree_.add(member, std::nullopt);
  placed_[path == entry.member.path ? entry.member.path : moved_path(path)] = placed;
}

// Whiteouts hide only what lower layers have, wherever they come in their own layer. A folder that
// replaces a link is handled here too, so that whiteouts below it do not follow that link.
void ImageVolume::remove_hidden_by(const std::vector<LayerEntry>& entries) {
  for (const LayerEntry& entry : entries) {
    const std::string_view name = file_name(entry.member.path);
    const bool is_folder = entry.member.kind == io::FileKind::kFolder && entry.member.path != "/";
    if (!is_folder && !name.starts_with(kWhiteout)) continue;
    const std::string path = in_real_folder(entry.member.path);
    if (name == kOpaque) {
      remove(parent_path(path), true);
    } else if (name.starts_with(kWhiteout)) {
      if (name != kWhiteout)
        remove(join_path(parent_path(path), name.substr(kWhiteout.size())), false);
    } else if (placed_.contains(path) &&
               placed_.at(path).entry->member.kind != io::FileKind::kFolder) {
      remove(path, false);
    }
  }
}

void ImageVolume::apply(std::size_t layer) {
  const std::vector<LayerEntry>& entries = entries_[layer];
  remove_hidden_by(entries);
  for (const LayerEntry& entry : entries) {
    const io::Member& member = entry.member;
    if (member.path == "/" || contains(member.path, "/.wh.")) continue;
    Placed placed{&entry, layer, layer};
    if (member.is_hard_link) {
      const bool leads_out = climbs_above_root("/", member.link_target);
      const auto twin =
          leads_out ? placed_.end() : placed_.find(in_real_folder(tidy_path(member.link_target)));
      if (twin == placed_.end()) {
        throw ReadError(fmt::format("{}: the hard link {} leads {}",
                                    leads_out ? "unsafe" : "corrupt", member.path,
                                    leads_out ? "out of the image" : "to nothing"));
      }
      placed = {twin->second.entry, layer, twin->second.holder};
    }
    place(in_real_folder(member.path), placed);
  }
}

const CodeFacts* ImageVolume::code_at(const std::string& path) const {
  const auto found = placed_.find(real(path));
  return found != placed_.end() ? found->second.entry->code.get() : nullptr;
}

void ImageVolume::prepare(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    if (const CodeFacts* code = code_at(path)) facts_.try_emplace(real(path), code->file);
  }
}

const formats::Symbols* ImageVolume::symbols(const std::string& path) {
  const CodeFacts* code = code_at(path);
  return code != nullptr && code->symbols ? &*code->symbols : nullptr;
}

std::string ImageVolume::compat_note(const std::string& path) const {
  const CodeFacts* code = code_at(path);
  return code != nullptr ? code->compat_note : "";
}

std::vector<std::string> ImageVolume::find(
    const std::function<bool(const LayerEntry&)>& wanted) const {
  std::vector<std::string> paths;
  for (const auto& [path, placed] : placed_) {
    if (wanted(*placed.entry)) paths.emplace_back(path);
  }
  return paths;
}

std::optional<std::size_t> ImageVolume::layer_of(const std::string& path) const {
  const auto found = placed_.find(real(path));
  return found != placed_.end() ? std::optional(found->second.layer) : std::nullopt;
}

std::vector<std::string> ImageVolume::escaping_links() const {
  std::vector<std::string> paths =
      find([](const LayerEntry& entry) { return contains(entry.member.link_target, ".."); });
  std::erase_if(paths, [&](const std::string& path) {
    return !climbs_above_root(path, placed_.at(path).entry->member.link_target) ||
           tree_.status(path);
  });
  return paths;
}

}  // namespace kernfit::subjects
