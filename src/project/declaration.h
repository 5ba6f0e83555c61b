// What one independent file of a project, with all that it includes, asks to be installed and
// built.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "knowledge/knowledge.h"
#include "project/sources.h"

namespace kernfit {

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

  int step = 0;  // pins of one step are solved together
  bool is_constraint = false;
  bool upgrades = false;
  bool is_conditional = false;  // under a condition that cannot be evaluated
};

enum class ListSyntax : std::uint8_t { kNvcc, kTorch, kCmake, kNumbers };

struct ListItem {
  Traced text;    // the whole flag, or the item
  Traced number;  // its first number: "86" or "8.6"
  std::vector<Image> code;
  Capability compiled;   // what the compiler is asked for
  bool is_sure = false;  // it is there however the rest of the list is computed
};

inline constexpr const char* kUnknownCondition =
    "it depends on a condition that only the build can evaluate";

struct ArchList {
  ListSyntax syntax = ListSyntax::kNvcc;
  std::vector<ListItem> items;
  std::string place;
  std::string computed;  // how the build arrives at another list, if it can
  bool is_native = false;
  bool extends_torch = false;
  Traced image;  // whose compiler builds it
};

struct AptPin {
  Traced name;
  Traced version;
};

struct Problem {
  std::string place;
  std::string reason;
  bool matters = true;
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
};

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
  bool is_main = false;  // the others that count give only their architectures

  Traced image;  // that it runs in, if that concerns the GPU
  std::vector<Traced> builder_images;
  std::vector<Pin> pins;  // only those that concern the GPU
  // Not judged, but they can stand in the way of a fix: the frozen needs of a framework, and the
  // pins of other extras.
  std::vector<Pin> bystanders;
  std::vector<AptPin> apt_pins;
  std::vector<ArchList> lists;
  Traced julia_cuda;  // the version or the bounds of CUDA.jl
  bool has_julia_manifest = false;
  LibraryVersion python;
  bool has_system_python = true;  // which changes with the image
  int steps = 0;

  std::vector<Problem> problems;
  std::vector<std::string> included;
  bool is_over_limit = false;  // then it holds only that problem

  bool concerns_gpu() const {
    return !image.empty() || !pins.empty() || !lists.empty() || !julia_cuda.empty();
  }

  // Past a hundred, one stands for all the rest.
  void add_problem(Problem problem);
  // Throws OverLimit if it holds more than can be judged.
  void check_counts() const;
};

struct ProjectOptions {
  std::map<std::string, std::string> build_args;
  std::optional<ToolkitVersion> toolkit;
  LibraryVersion python;
  Platform platform{"linux", "amd64"};
  std::vector<std::string> extras;

  const LibraryVersion& python_for(const Declaration& declaration) const {
    return python.parts.empty() ? declaration.python : python;
  }
};

// What every reader of a project's files works with.
struct Reading {
  Sources& sources;
  const ProjectOptions& options;
  const Knowledge& knowledge;
  Declaration& declaration;
  std::vector<std::string> open_files;

  const LibraryVersion& python() const { return options.python_for(declaration); }
};

// Marks a file as being read, for as long as it lives. Throws SyntaxError for a cycle.
class Inclusion {
 public:
  Inclusion(Reading& reading, const SourceFile& file, const std::string& place);
  Inclusion(const Inclusion&) = delete;
  Inclusion& operator=(const Inclusion&) = delete;
  ~Inclusion() { reading_.open_files.pop_back(); }

 private:
  Nesting nesting_;
  Reading& reading_;
};

}  // namespace kernfit
