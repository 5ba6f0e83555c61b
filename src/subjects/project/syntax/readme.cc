#include "subjects/project/syntax/readme.h"

#include <algorithm>

#include "base/paths.h"
#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/commands.h"
#include "subjects/project/syntax/manifests.h"
#include "subjects/project/syntax/readme_route.h"
#include "subjects/project/syntax/script_flags.h"

namespace kernfit::subjects {
namespace {

constexpr std::string_view kCloneFolder = "/project";

// Runs a route's steps, with the project's own repository and package taken from its folder.
class RouteFollower {
 public:
  RouteFollower(Reading& reading, const OwnNames& own) : reading_(reading), own_(own) {
    shell_.variables.others_are_unknown = true;
    shell_.mounts = {{std::string(kCloneFolder), ""}};
  }

  void follow(const ReadmeStep& step) {
    // READMEs often leave out the way back from a folder.
    if (step.section != section_ || (step.block != block_ && other_.empty() && !has_packages()))
      go_to_root();
    section_ = step.section;
    block_ = step.block;
    if (step.line.starts_with("git clone ")) return follow_clone(step.command.words);
    if (step.line.starts_with("cd ")) return change_folder(step.command.words[1].str());
    static const RE2 kPrepares(R"(^$|\b(venv|create|config|uninstall|python pin)\b)");
    const bool installs = is_install_line(step.line);
    if (!installs && !RE2::PartialMatch(step.line, kPrepares)) return;
    has_installed_ = has_installed_ || installs;
    if (!other_.empty() && (contains(step.line, " -r") || contains(step.line, ".sh")))
      return reading_.declaration.add_gap(
          Gap::of_unknown_needs("an install command", step.command.words.front().place()));
    if (!run_setup_script(step.command.words)) run(step);
  }

 private:
  void go_to_root() {
    folder_.clear();
    other_ = {};
  }

  bool has_packages() const {
    return std::ranges::any_of(
        Texts{"setup.py", "pyproject.toml", "requirements.txt", "environment.yml"},
        [&](const std::string& name) {
          return reading_.sources.has_file(resolve_path(folder_, name));
        });
  }

  // A repository that is cloned before anything is installed is the project, under any name.
  void follow_clone(const std::vector<Traced>& words) {
    const auto address = std::ranges::find_if(words, [](const Traced& word) {
      return contains(word.str(), "://") || word.str().starts_with("git@");
    });
    if (address == words.end()) return;
    const std::string name = repository_at(address->str());
    const bool is_own = own_.is_repository(name) || (clones_.empty() && !has_installed_);
    const bool is_renamed = address + 1 != words.end() && address[1][0] != '-';
    clones_[is_renamed ? std::string(file_name(address[1].str())) : name] =
        is_own ? Traced() : *address;
  }

  void change_folder(const std::string& path) {
    for (const std::string_view part : split(path, '/')) {
      const std::string next = resolve_path(folder_, part);
      const auto cloned = clones_.find(std::string(part));
      reading_.budget.charge_bytes(next.size());
      if (part == ".." || part == "-") {
        folder_ = other_.empty() ? folder_of(folder_) : folder_;
        other_ = {};
      } else if (cloned != clones_.end() && (!cloned->second.empty() || !is_in_clone_)) {
        other_ = cloned->second;
        is_in_clone_ = is_in_clone_ || other_.empty();
      } else if (other_.empty() && !part.empty() && reading_.sources.exists(next)) {
        const std::string outer = std::exchange(folder_, next);
        // `cd demo` leads into the clone, not into its package of that name.
        if (outer.empty() && own_.is_repository(part) && !has_packages()) folder_ = outer;
      }
    }
  }

  bool run_setup_script(const std::vector<Traced>& words) {
    const auto name =
        std::ranges::find_if(words, [](const Traced& word) { return word.str().ends_with(".sh"); });
    if (name == words.end()) return false;
    const SourceFile* file =
        name->str().starts_with('/') ? nullptr : reading_.open(resolve_path(folder_, name->str()));
    if (file == nullptr) return true;  // one that was downloaded, such as Miniconda's
    const Inclusion inclusion(reading_, *file, name->place());
    shell_.folder = tidy_path(join_path(kCloneFolder, folder_));
    const Subshell subshell(shell_);
    run_script(reading_, shell_,
               with_flags(Traced(*file), {name + 1, words.end()}, reading_.budget));
    return true;
  }

  // The project's folder in place of its name or address, with the extras that the user adds.
  Traced as_installed(const Traced& word) const {
    const bool is_here = word == "." || word == "./" || word.str().starts_with(".[");
    if (is_here && !other_.empty()) return Traced("git+") += other_;
    if (!own_.is_package(word) && !(is_here && folder_.empty())) return word;
    Traced folder(kCloneFolder);
    Traced extras = word.after("[").before("]");
    for (const std::string& extra : reading_.options.extras) extras += Traced("," + extra);
    return extras.empty() ? folder : ((folder += Traced("[")) += extras) += Traced("]");
  }

  void run(const ReadmeStep& step) {
    static const RE2 kAdds(R"(^(uv add|uv tool install|poetry add|pdm add|pipx install) )");
    std::vector<Traced> words = step.command.words;
    if (step.line.starts_with("python") && contains(step.line, "setup.py ")) {
      const std::string folder = folder_of(words[1].str());
      words = {Traced("pip"), Traced("install"), Traced(folder.empty() ? "." : "./" + folder)};
    } else if (RE2::PartialMatch(step.line, kAdds)) {
      words.erase(words.begin(), words.begin() + (words[1] == "tool" ? 2 : 1));
      words.front() = Traced("install");
      words.insert(words.begin(), Traced("pip"));
    }
    Traced script;
    for (const auto& [name, value] : step.command.assignments)
      ((script += Traced(name + "='")) += value) += Traced("' ");
    bool takes_packages = false;
    for (const Traced& word : words) {
      const char* quote = contains(word.str(), "'") ? "\"" : "'";
      ((script += Traced(quote)) += takes_packages ? as_installed(word) : word) += Traced(quote);
      script += Traced(" ");
      takes_packages = takes_packages || word == "install";
    }
    shell_.folder = tidy_path(join_path(kCloneFolder, folder_));
    run_script(reading_, shell_, script);
  }

  Reading& reading_;
  const OwnNames& own_;
  Shell shell_;
  std::map<std::string, Traced> clones_;  // by their folders; the project's own has no address
  std::string folder_;                    // in the project
  Traced other_;                          // the address of another repository that the shell is in
  int section_ = 0;
  int block_ = 0;
  bool is_in_clone_ = false;
  bool has_installed_ = false;
};

// "Python 3.11" gives the version, and "Python 3.8+" or "3.8 to 3.11" only the bounds. Commands
// that name one come later, and so take precedence.
void read_stated_python(Reading& reading, const std::vector<Traced>& remarks) {
  static const RE2 kPython(
      R"((?i)(at least |minimum \w* ?)?\bpython[\s*`\]]*(?:\([^)]*\))?(?:version)?[\s:*`(]*(>=?|\xE2\x89\xA5|==?)?\s*v?(3\.\d+)(?:\.\w+)?[*`]*)"
      R"((?:(\+|,? \(?(?:or|and) (?:higher|later|newer|above|greater|up))|\s*(?:-|~|to|or|and|/|,|\xE2\x80\x93)\s*(<=?)?\s*(3\.\d+)(?:(?:, | or |, or |/)(3\.\d+))*)?)",
      RE2::Latin1);
  std::set<std::string> versions;
  for (const Traced& remark : remarks) {
    re2::StringPiece rest(remark.str());
    // NOLINTNEXTLINE(readability-isolate-declaration)
    for (std::string least, sign, first, later, below, second, last; RE2::FindAndConsume(
             &rest, kPython, &least, &sign, &first, &later, &below, &second, &last);) {
      if (!second.empty()) {
        const std::string end = last.empty() ? second : last;
        reading.allow_pythons(">=" + first + (below == "<" ? ",<" + end : ",<=" + end + ".99"));
      } else if (least.empty() && later.empty() && (sign.empty() || sign[0] == '=')) {
        versions.insert(first);
      } else {
        reading.allow_pythons(">=" + first);
      }
    }
  }
  Declaration& declaration = reading.declaration;
  // "We used 3.9, and 3.8 to 3.11 should work" leaves the choice open.
  if (versions.size() == 1 && declaration.newest_python.parts.empty())
    declaration.python = release_of(*versions.begin());
}

// Then a fault of the build that was read is no fault of the project.
void leave_build_to_user(Declaration& declaration, bool (*is_meant)(const Pin&)) {
  std::set<int> steps;
  for (Pin& pin : declaration.pins) {
    if (!is_meant(pin)) continue;
    pin.is_conditional = true;
    steps.insert(pin.step);
  }
  for (InstallerRun& run : declaration.installs)
    run.is_conditional = run.is_conditional || steps.empty() || steps.contains(run.step);
}

// A setup.py that builds against torch runs only where torch is installed already.
bool needs_torch_beforehand(const Reading& reading) {
  static const RE2 kImport(R"((?m)^(import|from) torch\b)", RE2::Latin1);
  static const RE2 kBuildNeed(R"((?m)^requires\s*=\s*\[[^\]]*["']torch\b)", RE2::Latin1);
  const auto has = [&](const char* path, const RE2& pattern) {
    const SourceFile* file = reading.open(path);
    return file != nullptr && RE2::PartialMatch(file->text, pattern);
  };
  return reading.declaration.installed_setups.contains("setup.py") && has("setup.py", kImport) &&
         !has("pyproject.toml", kBuildNeed);
}

// "Install PyTorch 1.7" with no command: what the user then has satisfies any open requirement.
void heed_torch_of_user(const Reading& reading, const InstallSection& section,
                        const std::string& shown) {
  Declaration& declaration = reading.declaration;
  static const RE2 kInstall(
      R"((?i)\binstall(?:ing|ed)?[\s:*\[]+(?:(?:both|the|a|latest|stable|cuda|gpu|version|of)\s+)*\[?((?:py)?torch)\b)"
      R"([\]*]*(?:\([^)]*\))?[\s=v(]*(\d\.\d+(?:\.\d+)?)?[\]*]*(?:\([^ )]*\))?(\+|,? \(?(?:or|and) (?:higher|later|newer|above))?)",
      RE2::Latin1);
  const auto is_torch = [](const Pin& pin) { return pin.name.starts_with("torch"); };
  const auto decides = [&](const Pin& pin) {
    return is_torch(pin) && (pin.written_name.place().path == shown || !pin.locked.empty() ||
                             pin.installer == Installer::kConda || !pin.url.empty() ||
                             !exact_version(pin.admitted).empty());
  };
  if (std::ranges::any_of(declaration.pins, decides)) return;
  declaration.lacks_torch = needs_torch_beforehand(reading);
  for (const Traced& remark : section.remarks) {
    re2::StringPiece name;
    std::string version;
    std::string later;
    if (!RE2::PartialMatch(remark.str(), kInstall, &name, &version, &later)) continue;
    declaration.lacks_torch =
        declaration.lacks_torch || std::ranges::none_of(declaration.pins, is_torch);
    leave_build_to_user(declaration, is_torch);
    if (!version.empty() && later.empty())
      declaration.add_gap(
          {"PyTorch " + version, remark.sub(view_of(name)).place(),
           "the README says to install it, and gives no command that tells which build"});
    return;
  }
}

// Empty if the command changes what the file builds, or builds none of the project's.
std::string dockerfile_of(const ReadmeStep& step, const Sources& sources) {
  static const RE2 kFile(R"( (?:-f|--file)[ =](\S+))", RE2::Latin1);
  static const RE2 kChanges(R"(--target|--build-arg[ =](?:[^U]|U[^IS]))", RE2::Latin1);
  if (RE2::PartialMatch(step.line, kChanges)) return "";
  Texts paths;
  if (std::string named; RE2::PartialMatch(step.line, kFile, &named)) {
    paths = {resolve_path("", named)};
  } else {
    paths = {resolve_path(step.command.words.back().str(), "Dockerfile"), "Dockerfile"};
  }
  const std::string* found =
      find_first(paths, [&](const std::string& path) { return sources.has_file(path); });
  return found != nullptr ? *found : "";
}

// Says whether the page has a section on installing.
bool follow_page(Reading& reading, const SourceFile& file, bool is_about_installing) {
  Declaration& declaration = reading.declaration;
  const InstallSection section = find_install_section(file, is_about_installing, reading);
  if (section.steps.empty()) return false;
  const OwnNames own(reading, section.title);
  const Route route = choose_route(section, own, reading.options.platform);
  const auto first = std::ranges::find_if(
      route.steps, [](const ReadmeStep* step) { return is_install_line(step->line); });
  if (first == route.steps.end()) return false;
  if ((*first)->line.starts_with("docker ")) {
    declaration.built_dockerfile = dockerfile_of(**first, reading.sources);
    return true;
  }
  // What is installed within a container comes on top of an image that is not followed.
  if (std::any_of(route.steps.begin(), first, [&](const ReadmeStep* step) {
        return step->line.starts_with("docker run") && step->section == (*first)->section;
      }))
    return true;
  read_stated_python(reading, section.remarks);
  if (reading.sources.has_file(".python-version")) declaration.python = {};
  read_python_version(reading, "");
  RouteFollower follower(reading, own);
  for (const ReadmeStep* step : route.steps) {
    if (!step->line.starts_with("docker ")) follower.follow(*step);
  }
  if (route.has_other_builds) leave_build_to_user(declaration, [](const Pin&) { return true; });
  heed_torch_of_user(reading, section, file.shown);
  // A list of architectures in a README is an example, which users change to suit their GPU.
  for (ArchList& list : declaration.lists) {
    if (list.place.path == file.shown) list.put_under_condition();
  }
  // A command that cannot be followed, as for a file that is gone, makes it no clear way.
  if (std::ranges::any_of(declaration.problems,
                          [&](const Problem& each) { return each.place.path == file.shown; })) {
    declaration.pins.clear();
    declaration.installs.clear();
    declaration.has_open_install = false;
    declaration.lists.clear();
    declaration.other_package_count = 0;
    declaration.gaps.clear();
  }
  return true;
}

// Null unless the README links to a page of the project whose name says that it is on installing.
const SourceFile* linked_page(const Reading& reading, const SourceFile& readme) {
  static const RE2 kLink(
      R"((?i)(?:\]\(|\]: *|href="|<)(?:https?://[^\s)]*?/blob/[^/\s]+/|\.?/)?)"
      R"(((?:[\w-]+/)*(?:install(?:ation)?|setup|get(?:ting)?[_-]started)\.(?:md|rst)))",
      RE2::Latin1);
  re2::StringPiece rest(readme.text);
  const SourceFile* found = nullptr;
  for (std::string path; RE2::FindAndConsume(&rest, kLink, &path);) {
    const SourceFile* page = reading.open(path);
    if (page != nullptr && contains(to_lower(file_name(path)), "install")) return page;
    if (found == nullptr) found = page;
  }
  return found;
}

}  // namespace

bool is_root_readme(const std::string& path) {
  static const RE2 kName(R"((?i)readme(\.(md|markdown|rst|txt))?)");
  return RE2::FullMatch(path, kName);
}

void read_readme(Reading& reading, const SourceFile& file) {
  if (file.is_private || follow_page(reading, file, false)) return;
  const SourceFile* page = linked_page(reading, file);
  if (page == nullptr || page->is_private) return;
  const Inclusion inclusion(reading, *page, file.shown);
  follow_page(reading, *page, true);
}

}  // namespace kernfit::subjects
