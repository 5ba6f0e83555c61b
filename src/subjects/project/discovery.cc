#include "subjects/project/discovery.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "io/file.h"
#include "io/text_stream.h"
#include "subjects/project/counting.h"
#include "subjects/project/syntax/loose_commands.h"
#include "subjects/project/syntax/unread_files.h"

namespace kernfit::subjects {
namespace {

namespace fs = std::filesystem;

// For a file whose name does not tell: conda's environments, and lists of pins.
std::optional<DeclarationKind> kind_by_start(const std::string& path, const Sources& sources) {
  static const RE2 kDependencies(R"((?m)^dependencies:)");
  static const RE2 kOfConda(R"((?m)^(channels:|\s*- (python|pip)\b))");
  static const RE2 kFrameworkPin(
      R"((?mi)^(torch|jax|tensorflow|cupy)[\w-]*(\[.*\])?\s*([=<>~]=|\r?$)|^@EXPLICIT)");
  static const RE2 kListName(
      R"((?i)(.*/)?[^/]*(req|dep|pin|pip|package|spec|env|freeze)[^/]*\.(txt|pip|in))");
  const bool is_yaml = path.ends_with(".yml") || path.ends_with(".yaml");
  if ((!is_yaml && !RE2::FullMatch(path, kListName)) || !sources.has_file(path))
    return std::nullopt;
  const std::string start = read_start(sources.shown(path), kMiB / 4);
  if (!is_yaml)
    return RE2::PartialMatch(start, kFrameworkPin) ? std::optional(DeclarationKind::kRequirements)
                                                   : std::nullopt;
  if (contains(start, "nvidia.com/gpu")) return DeclarationKind::kUnread;  // a Kubernetes workload
  return RE2::PartialMatch(start, kDependencies) && RE2::PartialMatch(start, kOfConda)
             ? std::optional(DeclarationKind::kConda)
             : std::nullopt;
}

class ProjectSearch {
 public:
  explicit ProjectSearch(Project& project) : project_(project) {}

  void search(const std::string& folder, int depth) {
    std::error_code error;
    std::vector<fs::directory_entry> entries(
        fs::directory_iterator(project_.sources.shown(folder.empty() ? "." : folder), error), {});
    if (error) note_unsearched(folder);
    std::sort(entries.begin(), entries.end());
    for (const fs::directory_entry& entry : entries) {
      if (project_.declarations.size() > kMostDeclarations) return;
      const std::string path = resolve_path(folder, entry.path().filename().string());
      if (entry.is_directory(error)) {
        enter(entry, path, depth + 1);
      } else {
        add_file(path);
      }
    }
  }

  // A plain clone leaves a submodule's folder empty, and a downloaded archive may lack it.
  void note_missing_submodules() {
    static const RE2 kPath(R"re((?m)^\s*path\s*=\s*"?([^"\r\n]*[^"\s]))re", RE2::Latin1);
    if (!project_.sources.has_file(".gitmodules")) return;
    const std::string text = read_start(project_.sources.shown(".gitmodules"), kMiB);
    re2::StringPiece rest(text);
    for (std::string path; RE2::FindAndConsume(&rest, kPath, &path);) {
      std::error_code error;
      if (fs::is_empty(project_.sources.shown(path), error) || error)
        note_unsearched(path, "it is a submodule that is not checked out",
                        "run git submodule update --init --recursive, and check again");
    }
  }

  ProjectFiles files() && { return std::move(files_); }

 private:
  void note_unsearched(
      const std::string& path,
      const char* reason = "it cannot be opened, or lies past the limits of the search",
      const char* remedy = "check it by its own path") {
    const auto is_alike = [&](const ProjectGap& each) { return each.gap.reason == reason; };
    if (is_aside(path + "/") || std::ranges::any_of(files_.unsearched, is_alike)) return;
    const std::string shown = project_.sources.shown(path);
    files_.unsearched.push_back(
        {{std::string(file_name(shown)), shown, reason, false, remedy}, shown});
  }

  // A link within the project leads to what is searched anyway, and most others lead to data.
  void note_link(const fs::path& link, const std::string& path) {
    if (project_.sources.holds(path)) return;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator(link, error)) {
      const std::string name = entry.path().filename();
      if (kind_of(name) || name.ends_with(".py") || name.ends_with(".cu") || name == ".git")
        return note_unsearched(path, "it is a link to code outside the project");
    }
  }

  void enter(const fs::directory_entry& entry, const std::string& path, int depth) {
    constexpr int kDeepest = 40;
    static const RE2 kSkipped(
        R"(node_modules|__pycache__|(site|dist)-packages|CMakeFiles|dist|\.\w.*)");
    static const RE2 kGenerated(R"((.*/)?build/(lib|temp|bdist|_deps)[^/]*)");
    const std::string name(file_name(path));
    if (is_environment(entry.path())) return project_.environments.push_back(entry.path());
    if (RE2::FullMatch(name, kSkipped) && name != ".docker" && name != ".devcontainer") return;
    std::error_code error;
    if (entry.is_symlink(error)) return note_link(entry.path(), path);
    // What a build has generated declares nothing of its own.
    if (project_.sources.exists(path + "/CMakeCache.txt") || RE2::FullMatch(path, kGenerated))
      return;
    if (depth > kDeepest) return note_unsearched(path);
    search(path, depth);
  }

  void add_file(const std::string& path) {
    const std::string name(file_name(path));
    std::optional<DeclarationKind> kind = kind_of(path);
    if (!kind) kind = kind_by_start(path, project_.sources);
    // The list that it is compiled to stands for it.
    const bool is_compiled =
        path.ends_with(".in") && project_.sources.has_file(path.substr(0, path.size() - 2) + "txt");
    if (kind && !is_compiled) project_.declarations.push_back(Declaration::of(path, *kind));
    const bool is_python = name.ends_with(".py") || name.ends_with(".ipynb");
    if (is_python || name.ends_with(".so") || name.ends_with(".pyx")) {
      for (const std::string_view part : split(path, '/'))
        files_.own_modules.emplace(part.substr(0, part.find('.')));
    }
    if (may_hold_commands(path) && !is_set_aside(path, project_.options.platform) &&
        project_.sources.has_file(path) && has_room(path))
      files_.command_texts.push_back(path);
    if ((!is_python && !name.ends_with(".cu")) || is_aside(path)) return;
    if (!is_python && files_.cuda_source.empty()) files_.cuda_source = project_.sources.shown(path);
    if (is_python && project_.sources.has_file(path) && has_room(path))
      files_.python_sources.push_back(path);
  }

  // Whether one more file can be searched.
  bool has_room(const std::string& path) {
    constexpr std::size_t kMostFiles = 50'000;
    constexpr std::uint64_t kMostBytes = 1024 * kMiB;
    std::uint64_t size = kLargestSource + 1;
    try {
      size = io::File(project_.sources.shown(path)).size();
    } catch (const ReadError&) {
      // It is noted below.
    }
    if (size <= kLargestSource) searched_bytes_ += size;
    const bool fits = size <= kLargestSource && searched_bytes_ <= kMostBytes &&
                      files_.python_sources.size() + files_.command_texts.size() < kMostFiles;
    if (!fits) note_unsearched(path);
    return fits;
  }

  Project& project_;
  ProjectFiles files_;
  std::uint64_t searched_bytes_ = 0;
};

}  // namespace

std::optional<DeclarationKind> kind_of(const std::string& path) {
  static const RE2 kDockerfile(R"((.*[._-])?(docker|container)file([._-][\w.-]*)?)");
  static const RE2 kNotDockerfile(
      R"(.*\.(md|py|ya?ml|json|dockerignore|in|j2|jinja|tmpl|template|sh|txt|cc|h|go|rs|[jt]s|html|rst|png|jpe?g|gif|svg))");
  static const RE2 kLock(R"((uv|poetry)\.lock|(julia)?manifest(-v[\d.]+)?\.toml)");
  static const RE2 kCompose(R"((docker-)?compose[\w.-]*\.ya?ml)");
  static const RE2 kConda(R"(([\w.-]*[._-])?(env|environment|conda)([._-][\w.-]*)?\.ya?ml)");
  static const RE2 kRequirements(
      R"(.*\brequire(ment)?s(/|[^/]*)[^/]*\.(txt|in)|.*_requirements[^/]*\.(txt|in))");
  const std::string name = to_lower(file_name(path));
  if (RE2::FullMatch(name, kDockerfile) && !RE2::FullMatch(name, kNotDockerfile))
    return DeclarationKind::kDockerfile;
  if (RE2::FullMatch(name, kLock)) return DeclarationKind::kLock;
  if (RE2::FullMatch(name, kCompose)) return DeclarationKind::kCompose;
  if (is_unread_format(name) && name != "pyproject.toml") return DeclarationKind::kUnread;
  if (RE2::FullMatch(name, kConda)) return DeclarationKind::kConda;
  if ((name.ends_with(".txt") || name.ends_with(".in")) &&
      RE2::FullMatch(to_lower(path), kRequirements))
    return DeclarationKind::kRequirements;
  if (name == "pyproject.toml" || name == "project.toml" || name == "juliaproject.toml")
    return DeclarationKind::kManifest;
  if (name == "setup.py" || name == "makefile" || name == "gnumakefile" || name == "cmakelists.txt")
    return DeclarationKind::kBuildFile;
  const bool is_launcher = name == "launch.py" || name == "launch_utils.py" || name == "install.py";
  return name.ends_with(".sh") || is_launcher ? std::optional(DeclarationKind::kScript)
                                              : std::nullopt;
}

std::optional<DeclarationKind> kind_by_content(const SourceFile& file) {
  static const RE2 kDockerfile(R"((?im)^FROM\s+\S+(\s+AS\s+\S+)?\s*$)");
  static const RE2 kConda(R"((?m)^dependencies:)");
  static const RE2 kRequirements(R"((?m)^([\w.-]+(\[.*\])?\s*[=<>~]=\s*\d|-r\s))");
  if (RE2::PartialMatch(file.text, kDockerfile)) return DeclarationKind::kDockerfile;
  if (RE2::PartialMatch(file.text, kConda)) return DeclarationKind::kConda;
  const bool is_list = file.path.ends_with(".txt") || file.path.ends_with(".in");
  return is_list && RE2::PartialMatch(file.text, kRequirements)
             ? std::optional(DeclarationKind::kRequirements)
             : std::nullopt;
}

bool is_environment(const std::string& folder) {
  std::error_code ignored;
  return fs::exists(fs::path(folder) / "pyvenv.cfg", ignored) ||
         fs::exists(fs::path(folder) / "conda-meta", ignored);
}

std::string read_start(const std::string& path, std::size_t most) {
  try {
    std::string mark;
    std::string text = io::decode_text(io::File(path).head(most), mark);
    convert_cr_ends(text);
    return text;
  } catch (const ReadError&) {
    return "";
  }
}

ProjectFiles search_project(Project& project) {
  ProjectSearch search(project);
  search.search("", 0);
  search.note_missing_submodules();
  return std::move(search).files();
}

}  // namespace kernfit::subjects
