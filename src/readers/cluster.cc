#include "readers/cluster.h"

#include <fcntl.h>

#include <cerrno>

#include "files/file.h"
#include "files/text_stream.h"
#include "model/text.h"
#include "readers/named_target.h"

namespace kernfit {
namespace {

constexpr std::size_t kLongestNodeText = 256;

std::string read_all(const std::string& path) {
  constexpr std::size_t kLargestInventory = 512 * kMiB;
  const Descriptor file(path == "-" ? ::dup(STDIN_FILENO)
                                    : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file.is_open()) throw ReadError(describe_error(errno));
  TextStream stream(file.get());
  std::string text;
  for (std::string_view piece = stream.next(); !piece.empty(); piece = stream.next()) {
    if (text.size() + piece.size() > kLargestInventory)
      throw ReadError("too large: it is over 512 MiB");
    // Doubling would hold it three times over, whereas unused room costs nothing.
    if (text.size() > 16 * kMiB) text.reserve(kLargestInventory);
    text += piece;
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

}  // namespace

void NodeGrouper::add(const std::string& node, const std::string& key,
                      const std::function<NodeGroup()>& describe) {
  constexpr std::size_t kMostNodes = 200'000;
  constexpr std::size_t kMostKinds = 1'000;
  if (node.size() > kLongestNodeText) throw ReadError("too large: a node's name is over 256 bytes");
  const auto [entry, is_new] = index_.try_emplace(key, groups_.size());
  if (index_.size() > kMostKinds) throw ReadError("too large: it has over 1,000 kinds of node");
  if (is_new) groups_.push_back(describe());
  std::vector<std::string>& nodes = groups_[entry->second].nodes;
  if (!nodes.empty() && nodes.back() == node) return;
  if (++nodes_ > kMostNodes) throw ReadError("too large: it has over 200,000 nodes with GPUs");
  nodes.push_back(node);
}

void NodeGrouper::count_search() {
  constexpr std::size_t kMostSearches = 25'000;
  if (++searches_ > kMostSearches)
    throw ReadError("too large: its types and features take over 25,000 searches for a GPU");
}

const Target& NodeGrouper::look_up(const std::string& name) {
  const auto [entry, is_new] = looked_up_.try_emplace(name.substr(0, kLongestNodeText));
  Target& target = entry->second;
  if (!is_new) return target;
  count_search();
  std::vector<std::string> words;
  const std::string spaced = replace_all(replace_all(to_lower(entry->first), "_", " "), "-", " ");
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  // What follows the model may be a MIG profile, a memory size or a site's own word.
  for (; !words.empty(); words.pop_back()) {
    const std::string typed = join(words, " ");
    const bool names_model =
        typed.find_first_of("0123456789") != std::string::npos || contains(typed, "titan");
    if (!names_model) break;
    count_search();
    try {
      const std::optional<Target> named = find_named_gpu(typed, knowledge_);
      if (named && named->gpu) return target = *named;
    } catch (const UsageError&) {
      continue;
    }
  }
  if (!name.empty()) target.gpu = entry->first;
  return target;
}

std::vector<NodeGroup> read_inventories(const std::vector<std::string>& paths,
                                        const Knowledge& knowledge) {
  NodeGrouper grouper(knowledge);
  for (const std::string& path : paths) {
    try {
      const std::string text = read_all(path);
      const std::string_view start = trim(text);
      if (start.starts_with('{') || start.starts_with('[')) {
        read_json_inventory(text, grouper);
      } else if (contains(text, "NodeName=")) {
        read_slurm_inventory(text, grouper);
      } else {
        throw ReadError(
            "not the output of kernfit host --json, kubectl get nodes -o json or scontrol show "
            "nodes");
      }
    } catch (const ReadError& error) {
      throw UsageError(path + ": " + error.what());
    }
  }
  std::vector<NodeGroup> groups = grouper.take();
  if (groups.empty()) throw UsageError(join(paths, ", ") + ": no node has an NVIDIA GPU");
  return groups;
}

}  // namespace kernfit
