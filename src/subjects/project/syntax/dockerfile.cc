#include "subjects/project/syntax/dockerfile.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/counting.h"
#include "subjects/project/images.h"
#include "subjects/project/syntax/arch_lists.h"
#include "subjects/project/syntax/commands.h"

namespace kernfit::subjects {
namespace {

struct Instruction {
  std::string name;  // in lower case
  Traced rest;
  Traced document;  // its here-document
  Location place;
};

std::vector<Instruction> split_instructions(const SourceFile& file) {
  static const RE2 kNames(
      "from|arg|env|run|copy|add|workdir|cmd|entrypoint|label|maintainer|expose|volume|user|shell|"
      "onbuild|stopsignal|healthcheck");
  static const RE2 kDocument(R"((?:^|\s)\d*<<-?\s*["']?([A-Za-z_][\w.]*)(?:["'\s]|$))");
  static const RE2 kBacktick(R"((?im)^#\s*escape\s*=\s*`)");
  const char escape = RE2::PartialMatch(file.text, kBacktick) ? '`' : '\\';
  const Traced whole(file);
  const std::vector<std::string_view> lines = split(whole.str(), '\n');
  std::vector<Instruction> instructions;
  Traced pending;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::string_view line = lines[i].substr(0, lines[i].find_last_not_of(" \t\r") + 1);
    const bool is_blank = line.empty() || trim(line).starts_with('#');
    const bool goes_on = is_blank || line.ends_with(escape);
    if (!is_blank) pending += whole.sub(line.substr(0, line.size() - (goes_on ? 1 : 0)));
    if ((goes_on && i + 1 < lines.size()) || pending.trimmed().empty()) continue;
    const Traced text = std::exchange(pending, {}).trimmed();
    const std::size_t length = std::min(text.str().find_first_of(" \t"), text.size());
    Instruction instruction{
        to_lower(text.sub(0, length).str()), text.sub(length).trimmed(), {}, text.place()};
    if (!RE2::FullMatch(instruction.name, kNames))
      throw SyntaxError(instruction.place, "this line starts with no instruction");
    if (std::string word; RE2::PartialMatch(text.str(), kDocument, &word)) {
      while (++i < lines.size() && trim(lines[i]) != word)
        (instruction.document += whole.sub(lines[i])) += Traced("\n");
      if (i == lines.size())
        throw SyntaxError(instruction.place, "no line ends this here-document");
    }
    instructions.push_back(std::move(instruction));
  }
  return instructions;
}

// Turns the exec form, ["pip", "install"], into a shell's words.
Traced without_json(const Traced& text) {
  if (text[0] != '[' || text.sub(1).trimmed()[0] != '"') return text;
  Traced words;
  for (std::size_t at = 0; at < text.size(); at = skip_unit(text.str(), at)) {
    if (text[at] == '"') (words += text.sub(at, skip_unit(text.str(), at) - at)) += Traced(" ");
  }
  return words;
}

struct Stage {
  std::string name;
  Declaration declaration;
  Shell shell;
  std::set<std::string> copied_from;
  bool skips_start_check = false;
  bool lacks_own_start_check = false;  // its base image is known, and has none
  std::optional<std::string> has_packages_of;
  Location doubtful_copy;  // the place of a COPY that may bring another stage's packages
};

Gap doubt_about_copy(const Location& place) {
  return {"what is copied from another stage", place,
          "that stage installs GPU packages, and kernfit cannot tell whether they come along",
          false, "build the image, and check that"};
}

// The memory that a copy of a stage takes.
std::size_t bytes_of(const Stage& stage) {
  const Declaration& own = stage.declaration;
  std::size_t sum = sizeof(Stage) + stage.shell.folder.size() + stage.name.size() +
                    own.optional_package.size() + own.held_package.size() +
                    own.start_check.value_or("").size();
  const auto add = [&](std::size_t bytes) { sum += 2 * sizeof(std::string) + bytes; };
  for (const auto& [inside, path] : stage.shell.mounts) add(inside.size() + path.size());
  for (const auto& [name, value] : stage.shell.variables.values) add(name.size() + value.bytes());
  for (const auto* names :
       {&stage.copied_from, &own.installed_setups, &own.own_packages, &own.named}) {
    for (const std::string& name : *names) add(name.size());
  }
  for (const auto* texts :
       {&stage.shell.conda_channels, &own.builder_images, &own.other_packages, &own.uninstalled}) {
    for (const Traced& text : *texts) add(text.bytes());
  }
  for (const auto* pins : {&own.pins, &own.bystanders}) {
    for (const Pin& pin : *pins) add(pin.bytes());
  }
  for (const std::string& path : own.included) add(path.size());
  for (const AptPin& pin : own.apt_pins) add(pin.name.bytes() + pin.version.bytes());
  for (const Problem& each : own.problems) add(each.place.path.size() + each.reason.size());
  for (const Gap& each : own.gaps) add(each.name.size() + each.reason.size());
  for (const ArchList& list : own.lists) add(list.bytes());
  return sum;
}

class DockerfileReader {
 public:
  DockerfileReader(Reading& reading, const SourceFile& file, const ComposeService& service)
      : outer_(reading), budget_(reading.budget), file_(file), service_(service) {
    const std::string machine =
        reading.options.platform.str().ends_with("arm64") ? "arm64" : "amd64";
    globals_.values = {{"TARGETARCH", Traced(machine)},
                       {"TARGETOS", Traced("linux")},
                       {"TARGETPLATFORM", Traced("linux/" + machine)}};
  }

  void read() {
    for (const Instruction& instruction : split_instructions(file_)) {
      if (instruction.name == "from") {
        start_stage(instruction);
      } else if (instruction.name == "arg") {
        declare(instruction.rest);
      } else if (stages_.empty()) {
        throw SyntaxError(instruction.place, "an instruction before the first FROM");
      } else {
        follow(instruction, stages_.back());
      }
    }
    // Where the last stage is for the CPU or for tests, the question is about the one for the GPU.
    const Stage* target = find_stage(service_.target);
    for (auto stage = stages_.rbegin(); stage != stages_.rend() && target == nullptr; ++stage) {
      if (stage->declaration.concerns_gpu() && stage->name != "cpu") target = &*stage;
    }
    if (stages_.empty()) return;
    if (target == nullptr) target = &stages_.back();
    outer_.declaration = target->declaration;
    if (!target->doubtful_copy.empty() && target->declaration.pins.empty())
      outer_.declaration.add_gap(doubt_about_copy(target->doubtful_copy));
    const Stage& last = stages_.back();
    if (service_.target.empty() && target != &last && !last.declaration.other_packages.empty() &&
        !is_set_aside(last.name, outer_.options.platform))
      outer_.declaration.add_gap({"the last stage", last.declaration.other_packages.front().place(),
                                  "an earlier stage was judged, and this one has other packages, "
                                  "whose needs are not known"});
    if (target->skips_start_check) outer_.declaration.start_check = "";
    note_other_services(*target);
  }

 private:
  // Other Compose services that build this file are not judged. That is a gap if they may get other
  // packages or another image.
  void note_other_services(const Stage& judged) {
    const auto is_alike = [](const Pin& a, const Pin& b) {
      return a.name == b.name && a.admitted == b.admitted && a.locked == b.locked.str() &&
             a.selector == b.selector.str();
    };
    for (const auto& [name, place] : service_.other_targets) {
      const Stage* other = name.empty() ? &stages_.back() : find_stage(name);
      if (other == nullptr || !other->declaration.concerns_gpu()) continue;
      if (other->declaration.image != judged.declaration.image.str() ||
          !std::ranges::equal(other->declaration.pins, judged.declaration.pins, is_alike))
        outer_.declaration.add_gap({"another stage of " + std::string(file_name(file_.path)), place,
                                    "it has other GPU packages than the one that was judged", false,
                                    "build its image, and check that"});
    }
    if (service_.skips_start_check) outer_.declaration.start_check = "";
    for (const auto& [name, place] : service_.other_arguments) {
      budget_.charge_bytes(file_.text.size());
      budget_.charge_search(file_.text, name);
      if (contains(file_.text, name) && !outer_.options.build_args.contains(name))
        outer_.declaration.add_gap({"another build of " + std::string(file_name(file_.path)), place,
                                    "it passes other build arguments than the one that was judged",
                                    false, "pass them with --build-arg, and check again"});
    }
  }

  const Stage* find_stage(const std::string& name) const {
    const std::optional<int> number = parse_number(name);
    if (number && static_cast<std::size_t>(*number) < stages_.size()) return &stages_[*number];
    const std::string lower = to_lower(name);
    return find_first(stages_,
                      [&](const Stage& each) { return !name.empty() && each.name == lower; });
  }

  void declare(const Traced& text) {
    Variables& scope = stages_.empty() ? globals_ : stages_.back().shell.variables;
    for (const Traced& word : split_words(text, scope, budget_)) {
      const std::string name = word.before("=").str();
      Traced value = word.after("=");
      if (name.size() == word.size() && globals_.values.contains(name))
        value = globals_.values.at(name);
      if (service_.arguments.contains(name)) value = service_.arguments.at(name);
      if (outer_.options.build_args.contains(name))
        value = Traced(outer_.options.build_args.at(name));
      if (value.empty() && name.size() == word.size()) continue;
      budget_.charge_text(value);
      scope.values[name] = value;
      if (stages_.empty()) continue;
      Reading reading = reading_of(stages_.back());
      add_arch_variable(reading, name, value, false, true);
    }
  }

  Reading reading_of(Stage& stage) const {
    return {outer_.sources, outer_.options,    outer_.knowledge,
            budget_,        stage.declaration, outer_.open_files};
  }

  void start_stage(const Instruction& from) {
    constexpr std::size_t kMostStages = 1000;
    require_at_most(stages_.size() + 1, kMostStages, "stages");
    std::vector<Traced> words = split_words(from.rest, globals_, budget_);
    std::erase_if(words, [](const Traced& word) { return word.str().starts_with("--"); });
    Stage stage;
    stage.declaration = outer_.declaration;
    if (words.empty() || words.front().str().ends_with(':')) {
      stage.declaration.add_problem(
          {from.place, "its image is a build argument without a default: pass --build-arg"});
    } else if (const Stage* parent = find_stage(words.front().str())) {
      budget_.charge_bytes(bytes_of(*parent));
      stage = *parent;
    } else {
      const ImageFacts image = identify_image(words.front(), outer_.knowledge);
      if (image.concerns_gpu) stage.declaration.image = words.front();
      if (!image.concerns_gpu && !image.is_plain)
        stage.declaration.add_gap(Gap::of_unknown_needs(words.front().shown(), from.place,
                                                        "build the image, and check that"));
      stage.lacks_own_start_check = (image.is_plain || image.cuda) && !image.has_compat_driver;
      stage.declaration.python = image.python;
      if (image.cuda)
        stage.shell.variables.values["CUDA_VERSION"] =
            image.cuda_image != nullptr ? image.version : Traced(image.cuda->str());
    }
    stage.name = words.size() > 2 ? to_lower(words[2].str()) : "";
    stages_.push_back(std::move(stage));
  }

  void follow(const Instruction& instruction, Stage& stage) {
    budget_.charge_bytes(stage.shell.folder.size());
    Reading reading = reading_of(stage);
    if (instruction.name == "run") return run(instruction, reading, stage.shell);
    if (instruction.name == "copy" || instruction.name == "add") return copy(instruction, stage);
    const bool starts = instruction.name == "cmd" || instruction.name == "entrypoint";
    if (starts && contains(instruction.rest.str(), "install")) {
      const Subshell subshell(stage.shell);
      return run_script(reading, stage.shell, without_json(instruction.rest));
    }
    const std::vector<Traced> words = split_words(instruction.rest, stage.shell.variables, budget_);
    if (words.empty()) return;
    if (instruction.name == "workdir")
      stage.shell.folder = resolve_path(stage.shell.folder, words.front().str());
    if (instruction.name != "env") return;
    std::map<std::string, Traced> settings;
    if (contains(words.front().str(), "=")) {
      for (const Traced& word : words) settings[word.before("=").str()] = word.after("=");
    } else {
      Traced& value = settings[words.front().str()];
      for (const Traced& word : std::span(words).subspan(1))
        (value += Traced(value.empty() ? "" : " ")) += word;
    }
    for (const auto& [name, value] : settings) {
      stage.shell.variables.values[name] = value;
      add_arch_variable(reading, name, value, false);
    }
    set_start_check(settings, stage);
  }

  static void set_start_check(const std::map<std::string, Traced>& settings, Stage& stage) {
    Declaration& declaration = stage.declaration;
    const auto set = [&](const std::string& name, const std::string& expression) {
      declaration.start_check = expression;
      declaration.start_check_place = settings.at(name).place();
    };
    // The container toolkit takes CUDA_VERSION for a requirement, where the image has none.
    const auto cuda = settings.contains("CUDA_VERSION")
                          ? release_of(settings.at("CUDA_VERSION").str()).parts
                          : std::vector<int>();
    if (cuda.size() > 1 && !declaration.start_check && stage.lacks_own_start_check)
      set("CUDA_VERSION", fmt::format("cuda>={}.{}", cuda[0], cuda[1]));
    if (const auto own = settings.find("NVIDIA_REQUIRE_CUDA");
        own != settings.end() && !own->second.is_private())
      set(own->first, own->second.str());
    if (const auto off = settings.find("NVIDIA_DISABLE_REQUIRE"); off != settings.end())
      stage.skips_start_check = is_true(off->second);
  }

  // The build's context is mostly the root, and otherwise the Dockerfile's folder.
  std::string source_path(const std::string& name) const {
    const std::string relative = name.substr(std::min(name.find_first_not_of('/'), name.size()));
    if (!service_.dockerfile.empty()) return resolve_path(service_.context, relative);
    const std::string beside = resolve_path(folder_of(file_.path), relative);
    const bool is_for_root = contains(to_lower(folder_of(file_.path)), "docker") ||
                             contains(folder_of(file_.path), "container");
    const std::string from_root = resolve_path("", relative);
    const Sources& sources = outer_.sources;
    return sources.exists(beside) && !(is_for_root && sources.exists(from_root)) ? beside
                                                                                 : from_root;
  }

  void mount(Shell& shell, std::string inside, std::string path) const {
    budget_.charge_bytes(inside.size() + path.size());
    shell.mounts.emplace_back(std::move(inside), std::move(path));
  }

  void copy(const Instruction& instruction, Stage& stage) {
    std::vector<Traced> words =
        split_words(without_json(instruction.rest), stage.shell.variables, budget_);
    const Traced* from =
        find_first(words, [](const Traced& word) { return word.str().starts_with("--from="); });
    if (from != nullptr) return copy_from(find_stage(from->after("=").str()), instruction, stage);
    std::erase_if(words, [](const Traced& word) { return word.str().starts_with("--"); });
    if (words.size() < 2) return;
    const std::string destination = resolve_path(stage.shell.folder, words.back().str());
    words.pop_back();
    for (const Traced& word : words) {
      const std::string source = source_path(word.before("*").str());
      if (contains(word.str(), "*")) {
        mount(stage.shell, destination,
              word.before("*").str().ends_with('/') ? source : folder_of(source));
        continue;
      }
      mount(stage.shell, destination, source);
      if (outer_.sources.has_file(source))
        mount(stage.shell, join_path(destination, file_name(source)), source);
    }
  }

  // What another stage has built comes along; its packages do if their folder is copied.
  void copy_from(const Stage* other, const Instruction& instruction, Stage& stage) const {
    static const RE2 kPackages(
        "-packages|env|conda|python|/usr/local/? |/install|\\.local|wheel| /(app|opt)?/? ");
    static const RE2 kOneFile(
        R"(--from=\S+\s+\S*[^./\s]\.(so[.\d]*|a|sh|json|txt|onnx|bin|pth?)\s+\S+$)");
    if (other == nullptr || other == &stage) return;
    budget_.charge_bytes(bytes_of(*other));
    Declaration& own = stage.declaration;
    const Declaration& theirs = other->declaration;
    if (stage.copied_from.insert(other->name).second) {
      own.included.insert(own.included.end(), theirs.included.begin(), theirs.included.end());
      own.lists.insert(own.lists.end(), theirs.lists.begin(), theirs.lists.end());
      for (const Problem& problem : theirs.problems) own.add_problem(problem);
      own.apt_pins.insert(own.apt_pins.end(), theirs.apt_pins.begin(), theirs.apt_pins.end());
      if (!theirs.image.empty()) own.builder_images.push_back(theirs.image);
      own.check_counts();
    }
    if (RE2::PartialMatch(instruction.rest.str(), kOneFile)) return;
    own.named.insert(theirs.named.begin(), theirs.named.end());
    for (const Gap& gap : theirs.gaps) own.add_gap(gap);
    if (own.other_package_count == 0) {
      own.other_packages = theirs.other_packages;
      own.other_package_count = theirs.other_package_count;
    }
    if (theirs.pins.empty() || stage.has_packages_of == other->name) return;
    if (!own.pins.empty() || !RE2::PartialMatch(instruction.rest.str(), kPackages)) {
      if (own.pins.empty()) stage.doubtful_copy = instruction.place;
      if (!own.pins.empty() && RE2::PartialMatch(instruction.rest.str(), kPackages))
        own.add_gap(doubt_about_copy(instruction.place));
      return;
    }
    stage.has_packages_of = other->name;
    stage.doubtful_copy = {};
    own.pins = theirs.pins;
    own.steps = theirs.steps;
    if (!theirs.python.parts.empty()) own.python = theirs.python;
  }

  void run(const Instruction& instruction, Reading& reading, Shell& shell) const {
    const Subshell subshell(shell);
    Traced script = instruction.rest;
    for (; script.str().starts_with("--");
         script = script.sub(script.str().find_first_of(" \t")).trimmed()) {
      budget_.charge_bytes(script.size());
      std::map<std::string, std::string> fields = {{"source", "."}};
      for (const Traced& field :
           script.sub(0, script.str().find_first_of(" \t")).after("=").split(","))
        fields[field.before("=").str()] = field.after("=").str();
      if (fields["type"] == "bind" && !fields.contains("from"))
        mount(shell, resolve_path(shell.folder, fields["target"] + fields["dst"]),
              source_path(fields["source"]));
    }
    static const RE2 kShell(R"(^(<|(\S*/)?(env\s+)?(ba|da|z)?sh\b))");
    const bool is_script = !instruction.document.empty() && RE2::PartialMatch(script.str(), kShell);
    run_script(reading, shell, is_script ? instruction.document : without_json(script));
  }

  Reading& outer_;
  Budget& budget_;
  const SourceFile& file_;
  const ComposeService& service_;
  Variables globals_;
  std::vector<Stage> stages_;
};

}  // namespace

void read_dockerfile(Reading& reading, const SourceFile& file, const ComposeService& service) {
  const Inclusion inclusion(reading, file, file.shown);
  DockerfileReader(reading, file, service).read();
}

}  // namespace kernfit::subjects
