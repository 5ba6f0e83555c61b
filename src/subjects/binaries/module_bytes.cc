#include "subjects/binaries/module_bytes.h"

#include <map>
#include <mutex>

#include "io/archive/members.h"
#include "io/file.h"
#include "io/window.h"
#include "subjects/binaries/archive_volume.h"

namespace kernfit::subjects {

void fetch_modules(const std::vector<WantedModule>& wanted, const io::HttpSettings& http,
                   const std::function<void(std::size_t, const std::string&)>& take) {
  // By archive, by file, and by offset: a stream goes only forward.
  using Indices = std::multimap<std::uint64_t, std::size_t>;
  std::map<std::string, std::map<std::string, Indices>> sorted;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const auto& [binary, extent] = wanted[index];
    sorted[binary->archive][binary->path].emplace(extent.offset, index);
  }
  std::mutex mutex;
  const auto fetch = [&](io::Window& window, const Indices& indices) {
    for (const auto& [offset, index] : indices) {
      std::string bytes;
      window.append_to(bytes, {offset, wanted[index].extent.size});
      const std::lock_guard lock(mutex);
      take(index, bytes);
    }
  };
  for (const auto& entry : sorted) {
    const std::map<std::string, Indices>& files = entry.second;
    std::string shown = shown_subject(entry.first);
    try {
      if (!entry.first.empty()) {
        io::read_members(*open_subject(entry.first, http),
                         [&](const io::Member& member, io::ByteStream& stream) {
                           const auto found = files.find(shown + "!" + member.path);
                           io::StreamWindow window(stream);
                           if (found != files.end() && member.kind == io::FileKind::kFile)
                             fetch(window, found->second);
                         });
        continue;
      }
      for (const auto& [path, indices] : files) {
        const io::File file(shown = path);
        io::SourceWindow window(file);
        fetch(window, indices);
      }
    } catch (const ReadError& error) {
      throw ReadError(shown + ": " + error.what());
    }
  }
}

}  // namespace kernfit::subjects
