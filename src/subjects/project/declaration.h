// What one independent file of a project, with all that it includes, asks to be installed and
// built.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "knowledge/knowledge.h"
#include "subjects/project/installer_run.h"
#include "subjects/project/sources.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {

// How a fix can name another index for a pin.
enum class IndexSlot : std::uint8_t { kNone, kLine, kYamlItem, kOption, kUvTable };

struct Pin {
  std::string name;  // normalised
  Traced written_name;
  Traced extras;
  Traced specifier;      // as written
  std::string admitted;  // the same in the terms of PEP 440
  Traced url;
  Traced build;  // conda's build string
  Installer installer = Installer::kPip;
  bool is_poetry = false;

  std::vector<Traced> indexes;  // pip's indexes and links, or conda's channels
  bool has_default_index = true;
  Traced selector;  // the extra or option that chose the index, such as "cu126"
  IndexSlot index_slot = IndexSlot::kNone;
  Traced slot;  // the word after which an option can stand

  Traced locked;  // its version in the lock file
  std::string lock_command;
  Traced sibling;  // a dependency in the manifest, for a pin that only the lock file has

  int step = 0;  // the run of an installer; its pins are solved together
  bool is_constraint = false;
  bool upgrades = false;
  bool is_conditional = false;   // under a condition that cannot be evaluated
  Pythons pythons = kAnyPython;  // the Pythons for which its marker holds

  // Why the installer may take another build, or another version, than the pin alone says.
  std::string index_doubt;
  std::string version_doubt;
  std::string pin_doubt;    // why it may not heed the pin at all
  std::string environment;  // its path, if the command names one

  // The memory that a copy takes.
  std::size_t bytes() const;
};

// Throws OverLimit if there are more than can be judged.
void check_pin_count(std::size_t count);

enum class ListSyntax : std::uint8_t { kNvcc, kTorch, kCmake, kNumbers };

struct ListItem {
  Traced text;    // the whole flag, or the item
  Traced number;  // its first number: "86" or "8.6"
  std::vector<CodeImage> code;
  Capability compiled;   // what the compiler is asked for
  bool is_sure = false;  // it is there however the rest of the list is computed
};

inline constexpr const char* kUnknownCondition =
    "it depends on a condition that only the build can evaluate";

struct ArchList {
  ListSyntax syntax = ListSyntax::kNvcc;
  std::vector<ListItem> items;
  Location place;
  std::string computed;         // why the build may end up with another list, if it may
  bool is_conditional = false;  // it is literal, but the build may not use it
  bool is_native = false;
  bool extends_torch = false;
  Traced image;  // the image whose compiler builds it

  void put_under_condition() {
    is_conditional = is_conditional || computed.empty();
    if (is_conditional) computed = kUnknownCondition;
  }
  // The memory that a copy takes.
  std::size_t bytes() const;
};

struct AptPin {
  Traced name;
  Traced version;
};

struct Problem {
  Location place;
  std::string reason;
  bool matters = true;
  std::string fix = {};  // what to do, if the file itself is not at fault
};

// Something that kernfit did not read or does not understand, and that could change the verdict.
struct Gap {
  static constexpr const char* kInstallIt = "install the project, and check the environment";

  // A package, an image or a command that may bring a framework. Its reason is worded later, when
  // it is known what else the project names.
  static Gap of_unknown_needs(std::string name, Location place, std::string remedy = kInstallIt) {
    return {std::move(name), std::move(place), "", true, std::move(remedy)};
  }

  std::string name;
  Location place;
  std::string reason;
  // It could only bring a framework, so it does not matter where the project names one.
  bool yields_to_framework = false;
  std::string remedy = kInstallIt;
};

enum class DeclarationKind : std::uint8_t {
  kDockerfile,
  kLock,
  kConda,
  kRequirements,
  kManifest,
  kCompose,
  kScript,
  kBuildFile,
  kUnread,  // a tool's own format, which is only searched for names
  kReadme,  // its install commands
};

struct Installed;

struct Declaration {
  static Declaration of(std::string path, DeclarationKind kind) {
    Declaration declaration;
    declaration.path = std::move(path);
    declaration.kind = kind;
    return declaration;
  }

  std::string path;
  DeclarationKind kind = DeclarationKind::kManifest;
  bool counts = false;
  bool is_main = false;       // other declarations that count add only their architectures
  bool is_route = false;      // it does not count, but is another way to install the project
  bool is_installed = false;  // a setup.py whose requirements the main declaration has taken
  std::string sub_project;    // its sub-project's folder, if the root declares nothing
  // It is main because the README gives it: the README itself, or the Dockerfile that it builds.
  bool is_from_readme = false;
  std::string built_dockerfile;  // of a README whose way to install is `docker build`
  bool lacks_torch = false;      // a README that says to install PyTorch, and has no command for it

  Traced image;                            // the image that it runs in, if that is a GPU image
  std::optional<std::string> start_check;  // overrides NVIDIA_REQUIRE_CUDA; empty turns it off
  Location start_check_place;
  std::vector<Traced> builder_images;
  std::vector<Pin> pins;  // only those that concern the GPU
  // Pins that are not judged but can block a fix: a framework's own dependencies, such as triton,
  // and the pins of extras that were not chosen.
  std::vector<Pin> bystanders;
  // Every run of pip or its like, with all its packages. The last may still be open.
  std::vector<InstallerRun> installs;
  bool has_open_install = false;
  // What those come to, where the resolver was asked. It then stands in for most of the pins.
  std::shared_ptr<const Installed> installed;
  bool has_gpu_wheels = false;
  std::vector<AptPin> apt_pins;
  std::vector<ArchList> lists;
  Traced julia_cuda;  // the version or the bounds of CUDA.jl
  bool has_julia_manifest = false;
  LibraryVersion python;                 // where it is stated
  Pythons pythons = kAnyPython;          // the Pythons that it allows
  LibraryVersion newest_python;          // the newest of those, if there is an upper bound
  bool has_system_python = true;         // so a change of image changes the Python
  int steps = 0;                         // the runs of an installer
  bool makes_environment = false;        // a virtual or conda environment of its own
  std::optional<std::string> workspace;  // the root folder of the uv workspace that it is in
  std::set<std::string> own_packages;    // the names of the manifests that it has read

  std::vector<Problem> problems;
  std::vector<Gap> gaps;
  std::set<std::string> named;  // every GPU package, whether it is installed or not
  // The first GPU package of an extra or a group that is left out, and the place of something that
  // may select it after all.
  Traced optional_package;
  Location selector_place;
  std::set<std::string> other_extras;  // the names of those that are left out
  // The first few of the packages whose own needs are not known, and their number.
  std::vector<Traced> other_packages;
  std::size_t other_package_count = 0;
  Pythons pythons_with_other_packages = 0;
  Traced held_package;              // the first of them that is held to an old release
  std::vector<Traced> uninstalled;  // GPU packages that were removed and not installed again

  std::vector<std::string> included;
  std::set<std::string> installed_setups;
  bool is_over_limit = false;  // then it holds only that problem

  bool concerns_gpu() const {
    return !image.empty() || !pins.empty() || !lists.empty() || !julia_cuda.empty() ||
           has_gpu_wheels;
  }

  // After a hundred problems, one last entry stands for all the rest.
  void add_problem(Problem problem);
  // Only the first few are kept: one is enough for the verdict.
  void add_gap(Gap gap);
  void add_other_package(const Traced& name);
  void add_optional_package(const std::string& name, const Traced& written);
  // Throws OverLimit if it holds more than can be judged.
  void check_counts() const;
};

struct BaseEnvironment;

// What the search for a fix changes for one trial, without editing any file.
struct TrialOptions {
  std::string path;       // of the only declaration that is resolved; empty for all
  LibraryVersion python;  // is tried first where none is stated, and is enough if it resolves
  std::map<std::string, std::string> limits;    // specifiers, in place of those that are written
  std::vector<SetVariable> variables;           // for the shell, in order
  std::shared_ptr<const BaseEnvironment> base;  // in which the installer runs, if not a new one
  std::set<std::string> renewed;                // those of its packages that are uninstalled first
  bool reads_twin = false;  // of a stated torch, for the symbols that its extensions need
};

struct ProjectOptions {
  std::map<std::string, std::string> build_args;
  std::optional<ToolkitVersion> toolkit;
  LibraryVersion python;
  LibraryVersion own_python;  // the one whose pip the user would type
  Platform platform{"linux", "amd64"};
  std::vector<std::string> extras;
  TrialOptions trial;

  const LibraryVersion& stated_python(const Declaration& declaration) const {
    return python.parts.empty() ? declaration.python : python;
  }
  // The stated Python, or else the newest that is allowed. Empty if nothing bounds it.
  const LibraryVersion& python_for(const Declaration& declaration) const {
    const LibraryVersion& stated = stated_python(declaration);
    return stated.parts.empty() ? declaration.newest_python : stated;
  }
};

// What every reader of a project's files works with.
struct Reading {
  Sources& sources;
  const ProjectOptions& options;
  const Knowledge& knowledge;
  Budget& budget;
  Declaration& declaration;
  std::vector<std::string> open_files;

  // As Sources::open, with a charge for scanning the file.
  const SourceFile* open(const std::string& path) const;
  void add_pin(Pin pin) const;
  // The run of an installer that is being read. There is a new one after end_install().
  InstallerRun& install() const;
  void want(Wanted wanted, RequirementRole role = RequirementRole::kInstalled) const;
  // Gives the number of that run, for its pins.
  int end_install() const;
  // The Pythons for which a marker holds. Nothing if it cannot be parsed.
  std::optional<Pythons> pythons_of(std::string_view marker, bool kernel_suits = true) const;
  // The Pythons that a specifier of PEP 440 admits.
  Pythons pythons_in(std::string_view specifier) const;
  // Narrows the declaration's Pythons, unless the specifier would leave none.
  void allow_pythons(std::string_view specifier) const;
};

// Charges for parsing a file, and marks it as being read for as long as it lives. Throws
// SyntaxError for a cycle.
class Inclusion {
 public:
  Inclusion(Reading& reading, const SourceFile& file, const Location& place);
  Inclusion(const Inclusion&) = delete;
  Inclusion& operator=(const Inclusion&) = delete;
  ~Inclusion() { reading_.open_files.pop_back(); }

 private:
  Nesting nesting_;
  Reading& reading_;
};

}  // namespace kernfit::subjects
