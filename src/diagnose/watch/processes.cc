#include "diagnose/watch/processes.h"

#include <algorithm>

#include "base/text.h"
#include "os/other_processes.h"

namespace kernfit::diagnose {
namespace {

constexpr std::size_t kMostRemembered = 4096;

}  // namespace

void ProcessTree::refresh() {
  live_ = os::with_descendants(live_);
  if (ever_.size() > kMostRemembered) ever_.clear();
  ever_.insert(live_.begin(), live_.end());
}

void ProcessTree::record_programs(std::vector<SeenProgram>& programs) const {
  for (const os::ProcessId pid : live_) {
    SeenProgram program;
    program.file = os::program_of(pid);
    program.folder = os::current_folder_of(pid);
    const std::vector<std::string> words = os::arguments_of(pid);
    if (program.folder.empty() || words.empty()) continue;
    program.name = words.front();
    SeenProgram* known = find_first(programs, [&](const SeenProgram& each) {
      return each.file == program.file && each.name == program.name;
    });
    if (known == nullptr) {
      if (programs.size() >= kMostRemembered / 16) continue;
      program.environment = os::variables_of(pid);
      known = &programs.emplace_back(std::move(program));
    }
    if (known->libraries.size() < kMostRemembered) known->libraries.merge(os::loaded_files_of(pid));
    known->libraries.erase(known->file);
  }
}

std::string process_name(os::ProcessId pid) {
  std::vector<std::string> words = os::arguments_of(pid);
  // Only the program and its script are shown. Other arguments may hold another user's secrets.
  const bool names_script =
      words.size() > 1 && (words[1].ends_with(".py") || words[1].ends_with(".jl"));
  words.resize(std::min<std::size_t>(words.size(), names_script ? 2 : 1));
  for (std::string& word : words) word = std::string(file_name(word.substr(0, word.find(' '))));
  return join(words, " ");
}

}  // namespace kernfit::diagnose
