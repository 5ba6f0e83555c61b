#include <sqfs/compressor.h>
#include <sqfs/data_reader.h>
#include <sqfs/dir.h>
#include <sqfs/dir_reader.h>
#include <sqfs/error.h>
#include <sqfs/inode.h>
#include <sqfs/io.h>
#include <sqfs/super.h>

#include <algorithm>
#include <set>

#include "base/paths.h"
#include "subjects/container/sif.h"

namespace kernfit::subjects {
namespace {

struct Destroy {
  void operator()(void* object) const { sqfs_destroy(object); }
};
template <class Object>
using Owned = std::unique_ptr<Object, Destroy>;

struct FreeRecord {
  void operator()(void* record) const { sqfs_free(record); }
};
using Inode = std::unique_ptr<sqfs_inode_generic_t, FreeRecord>;

// Counts the bytes that are unpacked, which shared contents and holes can make far more than are
// stored.
struct Contents {
  sqfs_data_reader_t* reader = nullptr;
  std::uint64_t stored = 0;
  std::uint64_t unpacked = 0;
};

void require_success(int error) {
  if (error == SQFS_ERROR_UNSUPPORTED)
    throw io::ArchiveError("its SquashFS has a compression that kernfit lacks");
  if (error != 0) throw io::ArchiveError("corrupt: its SquashFS is damaged or cut off");
}

struct SourceFileAdapter {
  sqfs_file_t file{};
  const io::ByteSource* source;

  explicit SourceFileAdapter(const io::ByteSource& bytes) : source(&bytes) {
    file.get_size = [](const sqfs_file_t* self) -> sqfs_u64 {
      return reinterpret_cast<const SourceFileAdapter*>(self)->source->size();
    };
    file.read_at = [](sqfs_file_t* self, sqfs_u64 offset, void* buffer, size_t size) -> int {
      const io::ByteSource& from = *reinterpret_cast<SourceFileAdapter*>(self)->source;
      if (!io::Range{offset, size}.fits_in(from.size())) return SQFS_ERROR_OUT_OF_BOUNDS;
      try {
        from.fill(offset, {static_cast<char*>(buffer), size});
      } catch (const std::exception&) {  // it must not pass through C
        return SQFS_ERROR_IO;
      }
      return 0;
    };
  }
};

class InodeStream final : public io::ByteStream {
 public:
  InodeStream(Contents& contents, const sqfs_inode_generic_t* inode, std::uint64_t size)
      : contents_(contents), inode_(inode), size_(size) {}

  std::uint64_t size() const override { return size_; }

  std::size_t read(std::span<char> out) override {
    const auto wanted = std::min<std::uint64_t>({out.size(), size_ - offset_, kMiB});
    if (wanted == 0) return 0;
    const sqfs_s32 got = sqfs_data_reader_read(contents_.reader, inode_, offset_, out.data(),
                                               static_cast<sqfs_u32>(wanted));
    require_success(got <= 0 ? SQFS_ERROR_CORRUPTED : 0);
    offset_ += got;
    io::MemberLimits::check_ratio(contents_.unpacked += got, contents_.stored);
    return got;
  }

  std::unique_ptr<io::ByteStream> reopen() const override {
    return std::make_unique<InodeStream>(contents_, inode_, size_);
  }

 private:
  Contents& contents_;
  const sqfs_inode_generic_t* inode_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
};

io::Member member_of(const sqfs_inode_generic_t& inode) {
  io::Member member;
  member.kind = io::FileKind::kOther;
  const int type = inode.base.type;
  if (type == SQFS_INODE_DIR || type == SQFS_INODE_EXT_DIR) member.kind = io::FileKind::kFolder;
  if (type == SQFS_INODE_SLINK || type == SQFS_INODE_EXT_SLINK) {
    require_success(inode.data.slink.target_size > 4 * kKiB ? SQFS_ERROR_CORRUPTED : 0);
    member.kind = io::FileKind::kLink;
    member.link_target.assign(reinterpret_cast<const char*>(inode.extra),
                              inode.data.slink.target_size);
  }
  if (sqfs_u64 size = 0; sqfs_inode_get_file_size(&inode, &size) == 0) {
    member.kind = io::FileKind::kFile;
    member.size = size;
  }
  return member;
}

// libsquashfs can read the whole tree, but does so without any limit on its size or depth.
class SquashfsWalker {
 public:
  SquashfsWalker(sqfs_dir_reader_t* folders, Contents contents, const io::MemberVisitor& visit)
      : folders_(folders), contents_(contents), visit_(visit) {}

  void walk() {
    sqfs_inode_generic_t* root = nullptr;
    require_success(sqfs_dir_reader_get_root_inode(folders_, &root));
    pending_.emplace_back("/", Inode(root));
    while (!pending_.empty()) {
      const std::pair<std::string, Inode> folder = std::move(pending_.back());
      pending_.pop_back();
      const auto first = static_cast<std::ptrdiff_t>(pending_.size());
      visit_children(folder.first, *folder.second);
      // The contents are stored in the order of the names.
      std::reverse(pending_.begin() + first, pending_.end());
    }
  }

 private:
  void visit_children(const std::string& path, const sqfs_inode_generic_t& folder) {
    if (!seen_.insert(folder.base.inode_number).second)
      throw io::ArchiveError("corrupt: its SquashFS has a folder twice, or within itself");
    require_success(sqfs_dir_reader_open_dir(folders_, &folder, 0));
    for (;;) {
      sqfs_dir_entry_t* entry = nullptr;
      const int outcome = sqfs_dir_reader_read(folders_, &entry);
      if (outcome > 0) return;
      require_success(outcome);
      const std::unique_ptr<sqfs_dir_entry_t, FreeRecord> owned(entry);
      sqfs_inode_generic_t* read = nullptr;
      require_success(sqfs_dir_reader_get_inode(folders_, &read));
      Inode inode(read);
      io::Member member = member_of(*inode);
      // Each member is checked alone here. The visitor checks the totals for the whole image.
      member.path = io::MemberLimits().admit(
          join_path(path, reinterpret_cast<const char*>(entry->name)), member.size);
      InodeStream stream(contents_, inode.get(), member.size);
      visit_(member, stream);
      if (member.kind == io::FileKind::kFolder)
        pending_.emplace_back(member.path, std::move(inode));
    }
  }

  sqfs_dir_reader_t* folders_;
  Contents contents_;
  const io::MemberVisitor& visit_;
  std::vector<std::pair<std::string, Inode>> pending_;
  std::set<sqfs_u32> seen_;
};

}  // namespace

void read_squashfs(const io::ByteSource& source, const io::MemberVisitor& visit) {
  SourceFileAdapter adapter(source);
  sqfs_super_t super{};
  require_success(sqfs_super_read(&super, &adapter.file));
  sqfs_compressor_config_t settings{};
  require_success(sqfs_compressor_config_init(&settings,
                                              static_cast<SQFS_COMPRESSOR>(super.compression_id),
                                              super.block_size, SQFS_COMP_FLAG_UNCOMPRESS));
  sqfs_compressor_t* made = nullptr;
  require_success(sqfs_compressor_create(&settings, &made));
  const Owned<sqfs_compressor_t> compressor(made);
  const Owned<sqfs_dir_reader_t> folders(sqfs_dir_reader_create(&super, made, &adapter.file, 0));
  const Owned<sqfs_data_reader_t> data(
      sqfs_data_reader_create(&adapter.file, super.block_size, made, 0));
  if (!folders || !data) throw std::bad_alloc();
  require_success(sqfs_data_reader_load_fragment_table(data.get(), &super));
  SquashfsWalker(folders.get(), {data.get(), source.size(), 0}, visit).walk();
}

}  // namespace kernfit::subjects
