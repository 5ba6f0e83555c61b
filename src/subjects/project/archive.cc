#include "subjects/project/archive.h"

#include <atomic>

#include "base/text.h"
#include "io/archive/member_tree.h"

namespace kernfit::subjects {
namespace {

struct ProjectArchive {
  ProjectArchive(std::unique_ptr<io::ByteSource> its_source, const std::string& label)
      : source(std::move(its_source)), tree(label) {}

  // A tar file's members cannot be opened later, so whatever a reader may ask for is kept. A
  // declaration may include a small file of any name.
  std::optional<std::string> text_to_keep(const io::Member& member, io::ByteStream& stream) {
    constexpr std::uint64_t kMostOfEachKind = 192 * kMiB;
    const bool is_known = is_project_file(member.path) || member.path.ends_with(".yml") ||
                          member.path.ends_with(".yaml");
    std::atomic<std::uint64_t>& kept = is_known ? known_bytes : other_bytes;
    if (member.kind != io::FileKind::kFile || member.open_later ||
        member.size > (is_known ? io::kLargestText : kMiB) || kept + member.size > kMostOfEachKind)
      return std::nullopt;
    std::string bytes = io::read_whole(stream);
    // Pictures and their like would use up the room. Unlike UTF-16, they have zeros in a row.
    if (!is_known && contains(bytes, {"\0\0\0", 3})) return std::string(1, '\0');
    kept += bytes.size();
    return bytes;
  }

  std::unique_ptr<io::ByteSource> source;  // a zip file's members are read from it later
  io::MemberTree tree;
  std::atomic<std::uint64_t> known_bytes = 0;
  std::atomic<std::uint64_t> other_bytes = 0;
};

}  // namespace

std::optional<FoundProject> find_project_in_archive(std::unique_ptr<io::ByteSource> source,
                                                    const std::string& label,
                                                    const ProjectOptions& options) {
  const auto archive = std::make_shared<ProjectArchive>(std::move(source), label);
  io::read_members(*archive->source, [&](const io::Member& member, io::ByteStream& stream) {
    // macOS adds each file's attributes under a name like the file's own.
    if (!member.path.starts_with("/__MACOSX") && !file_name(member.path).starts_with("._"))
      archive->tree.add(member, archive->text_to_keep(member, stream));
  });
  // Most archives put everything into one folder.
  const std::vector<io::Child> tops = archive->tree.list("/");
  const bool has_top = tops.size() == 1 && tops.front().kind == io::FileKind::kFolder;
  return search_folder(Sources({archive, &archive->tree}, has_top ? "/" + tops.front().name : "/"),
                       options);
}

}  // namespace kernfit::subjects
