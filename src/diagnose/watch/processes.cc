#include "diagnose/watch/processes.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "base/text.h"
#include "io/file.h"

namespace kernfit::diagnose {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostRemembered = 4096;

std::string folder_of(pid_t pid) {
  return "/proc/" + std::to_string(pid);
}

std::vector<pid_t> numbers_in(const std::string& folder) {
  std::vector<pid_t> numbers;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (const auto number = parse_number(entry->path().filename().string()))
      numbers.push_back(*number);
  }
  return numbers;
}

std::vector<pid_t> listed_children(pid_t pid) {
  std::vector<pid_t> children;
  for (const pid_t thread : numbers_in(folder_of(pid) + "/task")) {
    std::ifstream list(folder_of(pid) + "/task/" + std::to_string(thread) + "/children");
    for (pid_t child = 0; list >> child;) children.push_back(child);
  }
  return children;
}

// For kernels that list no children.
std::map<pid_t, std::vector<pid_t>> all_children() {
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t pid : numbers_in("/proc")) {
    const std::string status = io::read_small_file(folder_of(pid) + "/stat").value_or("");
    std::istringstream fields(status.substr(status.rfind(')') + 1));
    char state = 0;
    pid_t parent = 0;
    if (fields >> state >> parent) children[parent].push_back(pid);
  }
  return children;
}

std::vector<std::string> strings_in(const std::string& path) {
  std::vector<std::string> strings;
  std::ifstream file(path);
  for (std::string each; std::getline(file, each, '\0');) strings.push_back(each);
  return strings;
}

std::set<std::string> mapped_code(pid_t pid) {
  std::set<std::string> paths;
  std::ifstream maps(folder_of(pid) + "/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::size_t path = line.find('/');
    if (path == std::string::npos || line.ends_with(" (deleted)")) continue;
    // A library of nothing but GPU code has no executable part.
    if (line.find("r-x") < path || line.ends_with(".so") ||
        (contains(line, ".so.") && !line.ends_with(".cache")))
      paths.insert(line.substr(path));
  }
  return paths;
}

std::optional<long> count_in(const std::string& path) {
  std::ifstream file(path);
  long count = 0;
  for (std::string name; file >> name >> count;) {
    if (name == "oom_kill") return count;
  }
  return std::nullopt;
}

}  // namespace

void ProcessTree::refresh() {
  static const bool kListsChildren = fs::exists("/proc/thread-self/children");
  std::map<pid_t, std::vector<pid_t>> children;
  if (!kListsChildren) children = all_children();
  std::error_code error;
  std::erase_if(live_, [&](pid_t pid) { return !fs::exists(folder_of(pid), error); });
  if (ever_.size() > kMostRemembered) ever_ = live_;
  for (std::vector<pid_t> open(live_.begin(), live_.end()); !open.empty();) {
    const pid_t parent = open.back();
    open.pop_back();
    for (const pid_t child : kListsChildren ? listed_children(parent) : children[parent]) {
      if (live_.insert(child).second) open.push_back(child);
      ever_.insert(child);
    }
  }
}

void ProcessTree::look(std::vector<SeenProgram>& programs) const {
  for (const pid_t pid : live_) {
    std::error_code error;
    SeenProgram program;
    program.file = fs::read_symlink(folder_of(pid) + "/exe", error);
    program.folder = fs::read_symlink(folder_of(pid) + "/cwd", error);
    const std::vector<std::string> words = strings_in(folder_of(pid) + "/cmdline");
    if (error || words.empty()) continue;
    program.name = words.front();
    SeenProgram* known = find_first(programs, [&](const SeenProgram& each) {
      return each.file == program.file && each.name == program.name;
    });
    if (known == nullptr) {
      if (programs.size() >= kMostRemembered / 16) continue;
      program.environment = strings_in(folder_of(pid) + "/environ");
      known = &programs.emplace_back(std::move(program));
    }
    if (known->libraries.size() < kMostRemembered) known->libraries.merge(mapped_code(pid));
    known->libraries.erase(known->file);
  }
}

std::string process_name(pid_t pid) {
  std::vector<std::string> words = strings_in(folder_of(pid) + "/cmdline");
  // Later words may be someone else's secrets.
  const bool names_script =
      words.size() > 1 && (words[1].ends_with(".py") || words[1].ends_with(".jl"));
  words.resize(std::min<std::size_t>(words.size(), names_script ? 2 : 1));
  for (std::string& word : words) word = std::string(file_name(word.substr(0, word.find(' '))));
  return join(words, " ");
}

std::optional<OomKills> count_oom_kills(const std::string& root) {
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && !contains(line, ":memory:")) continue;
    const std::string top = root + (is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory");
    // A container sees its own group at the top, and a task's group may leave counting to its
    // job's.
    for (fs::path group = line.substr(line.find(":/") + 1);; group = group.parent_path()) {
      const std::string file = is_unified ? "/memory.events" : "/memory.oom_control";
      if (const auto count = count_in(join({top, group, file}, ""))) return OomKills{*count, true};
      if (!group.has_relative_path()) break;
    }
  }
  const std::optional<long> count = count_in(root + "/proc/vmstat");
  return count ? std::optional(OomKills{*count, false}) : std::nullopt;
}

}  // namespace kernfit::diagnose
