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
#include "subjects/project/syntax/docker_instructions.h"
#include "subjects/project/syntax/docker_stage.h"

namespace kernfit::subjects {
namespace {

void write_document(const HereDocument& document, const std::string& path, Reading& reading,
                    Shell& shell) {
  reading.budget.charge_bytes(path.size() + document.text.bytes());
  shell.made.texts[path] = document.expands
                               ? expand_variables(document.text, shell.variables, reading.budget)
                               : document.text;
}

// Runs a RUN whose line opens here-documents. One that a shell reads is run in its place, and one
// that `cat` writes to a file is kept for later steps.
void run_with_documents(const DockerInstruction& instruction, Reading& reading, Shell& shell) {
  static const RE2 kForShell(
      R"(\s*(cat\s*\|\s*)?((\S*/)?(env\s+)?(ba|da|z)?sh(\s+-\w*( pipefail)?)*)?\s*)");
  static const RE2 kOtherLanguage(R"(^#![^\n]*\b(python|perl|node|ruby))");
  static const RE2 kWrites(R"(\s*(?:cat\s*>|tee\s)\s*([^\s>]+)\s*)");
  static const RE2 kInstalls(R"(\b(pip\d*|conda|mamba)\W+install\b)");
  const Traced& line = instruction.rest;
  std::size_t done = 0;
  for (const HereDocument& document : instruction.documents) {
    reading.budget.charge_bytes(line.size() + shell.folder.size());
    if (document.begin < done) continue;
    const std::size_t begin = line.str().find_last_of("&;", document.begin) + 1;
    const std::size_t end = std::min(line.str().find_first_of("&;", document.end), line.size());
    const std::string command = line.str().substr(begin, document.begin - begin) +
                                line.str().substr(document.end, end - document.end);
    std::string path;
    const bool is_script = RE2::FullMatch(command, kForShell) &&
                           !RE2::PartialMatch(document.text.str(), kOtherLanguage);
    if (!is_script && !RE2::FullMatch(command, kWrites, &path)) {
      shell.made.texts["/dev/stdin"] = document.text;
      if (RE2::PartialMatch(document.text.str(), kInstalls) && !contains(command, "cat"))
        reading.declaration.add_gap({"an install command", instruction.place,
                                     "kernfit does not understand this way to install"});
      continue;
    }
    if (begin > done) run_script(reading, shell, line.sub(done, begin - done));
    done = end;
    if (is_script) run_script(reading, shell, document.text);
    if (!is_script) write_document(document, resolve_path(shell.folder, path), reading, shell);
  }
  run_script(reading, shell, line.sub(done));
  shell.made.texts.erase("/dev/stdin");
}

class DockerfileReader {
  using Instruction = DockerInstruction;
  using Stage = DockerStage;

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
    for (const Instruction& instruction : split_instructions(file_, budget_)) {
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
    if (stages_.empty()) return;
    const Stage* target = &choose_target();
    outer_.declaration = declaration_of(*target);
    const Stage& last = stages_.back();
    if (service_.target.empty() && target != &last && !last.declaration.other_packages.empty() &&
        !is_set_aside(last.name, outer_.options.platform))
      outer_.declaration.add_gap({"the last stage", last.declaration.other_packages.front().place(),
                                  "an earlier stage was judged, and this one has other packages, "
                                  "whose needs are not known"});
    note_unknown_python(outer_.declaration);
    if (target->skips_start_check) outer_.declaration.start_check = "";
    note_other_services(*target);
  }

 private:
  // Where the last stage is for the CPU or for tests, the question is about the one for the GPU.
  const Stage& choose_target() const {
    if (const Stage* named = find_stage(service_.target)) return *named;
    const Stage& last = stages_.back();
    const Stage* for_gpu = nullptr;
    for (const Stage& stage : stages_) {
      if (stage.declaration.concerns_gpu() && stage.name != "cpu") for_gpu = &stage;
    }
    if (for_gpu == nullptr) return last;
    const bool is_builder = last.copied_from.contains(for_gpu->number) &&
                            !is_set_aside(last.name, outer_.options.platform);
    return is_builder && has_packages(last) ? last : *for_gpu;
  }

  // The resolver would take a recent Python, and so releases that an old image cannot have.
  void note_unknown_python(Declaration& declaration) const {
    if (!outer_.options.python_for(declaration).parts.empty() ||
        !identify_image(declaration.image, outer_.knowledge).is_old())
      return;
    for (InstallerRun& run : declaration.installs) run.obstacle = "the image's Python is not known";
  }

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
    const std::vector<Traced> words = split_words(from.rest, globals_, budget_);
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
      stage.lacks_own_start_check =
          (image.is_plain || image.is_listed()) && !image.has_compat_driver;
      stage.has_framework_image = image.concerns_gpu && image.cuda_image == nullptr;
      stage.declaration.python = image.python;
      if (image.cuda && image.is_listed())
        stage.shell.variables.values["CUDA_VERSION"] =
            image.cuda_image != nullptr ? image.version : Traced(image.cuda->str());
    }
    stage.name = words.size() > 2 ? to_lower(words[2].str()) : "";
    stage.number = stages_.size();
    stages_.push_back(std::move(stage));
  }

  void follow(const Instruction& instruction, Stage& stage) {
    budget_.charge_bytes(stage.shell.folder.size());
    Reading reading = reading_of(stage);
    if (instruction.name == "run") return run(instruction, stage);
    if (instruction.name == "copy" || instruction.name == "add") return copy(instruction, stage);
    if (instruction.name == "cmd" || instruction.name == "entrypoint")
      return start(without_json(instruction.rest), stage);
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

  // The values of an instruction's flags of this name.
  std::vector<Traced> flags_of(const Instruction& instruction, std::string_view name,
                               const Stage& stage) const {
    std::vector<Traced> values;
    for (const Traced& flag : instruction.flags) {
      if (flag.before("=") != name) continue;
      const std::vector<Traced> words =
          split_words(flag.after("="), stage.shell.variables, budget_);
      values.push_back(words.empty() ? Traced() : words.front());
    }
    return values;
  }

  void copy(const Instruction& instruction, Stage& stage) const {
    std::vector<Traced> words =
        split_words(without_json(instruction.rest), stage.shell.variables, budget_);
    if (words.size() < 2) return;
    const std::string destination = resolve_path(stage.shell.folder, words.back().str());
    words.pop_back();
    Reading reading = reading_of(stage);
    for (const HereDocument& document : instruction.documents) {
      write_document(document, destination, reading, stage.shell);
      write_document(document, resolve_path(destination, document.name), reading, stage.shell);
    }
    const std::vector<Traced> from = flags_of(instruction, "--from", stage);
    const std::vector<Traced> parents = flags_of(instruction, "--parents", stage);
    for (const Traced& word : words) {
      if (word.str().starts_with("<<")) continue;
      // A pattern stands for the whole folder that it searches.
      std::string source = word.before("*").str();
      if (contains(word.str(), "*")) source.erase(source.rfind('/') + 1);
      std::string inside = destination;
      if (!parents.empty() && parents.back() != "false")
        inside = tidy_path(destination + "/" +
                           (contains(source, "/./") ? Traced(source).after("/./").str() : source));
      if (from.empty()) copy_from_context(source_path(source), inside, stage.shell);
      if (!from.empty()) copy_from(from.back(), word, resolve_path("/", source), inside, stage);
    }
  }

  void copy_from_context(const std::string& source, const std::string& destination,
                         Shell& shell) const {
    const std::string as_file = join_path(destination, file_name(source));
    const bool is_file = outer_.sources.has_file(source);
    mount(shell, destination, source);
    if (is_file) mount(shell, as_file, source);
    std::erase_if(shell.made.texts, [&](const auto& text) {
      const std::string& path = text.first;
      budget_.charge_bytes(path.size() + source.size());
      if (is_file || path == destination)
        return is_file && (path == destination || path == as_file);
      return is_within(path, destination) &&
             outer_.sources.has_file(resolve_path(source, path_below(path, destination)));
    });
  }

  void copy_from(const Traced& origin, const Traced& written, const std::string& source,
                 const std::string& destination, Stage& stage) const {
    const Stage* other = find_stage(origin.str());
    const Location place = written.place().empty() ? origin.place() : written.place();
    if (other == nullptr && is_usual_package_folder(source) &&
        identify_image(origin, outer_.knowledge).concerns_gpu)
      stage.declaration.add_gap(doubt_about_copy(place));
    if (other == nullptr || other == &stage) return;
    Reading reading = reading_of(stage);
    share_files(*other, source, destination, stage.shell, reading);
    const bool takes_all = !contains(written.str(), "*") || written.str().ends_with("/*");
    copy_from_stage(*other, takes_all ? source : resolve_path("/", written.str()),
                    origin.place().empty() ? place : origin.place(), stage, reading);
  }

  // A mount binds unless it has another type.
  void bind(const Traced& options, Stage& stage) const {
    std::map<std::string, std::string> fields = {{"type", "bind"}};
    for (const Traced& field : options.split(","))
      fields[to_lower(field.before("=").str())] = field.after("=").str();
    if (fields["type"] != "bind") return;
    const std::string source = fields["source"] + fields["src"];
    const std::string inside =
        resolve_path(stage.shell.folder, fields["target"] + fields["dst"] + fields["destination"]);
    if (!fields.contains("from")) return mount(stage.shell, inside, source_path(source));
    Reading reading = reading_of(stage);
    if (const Stage* other = find_stage(fields["from"]); other != nullptr && other != &stage)
      share_files(*other, resolve_path("/", source), inside, stage.shell, reading);
  }

  void run(const Instruction& instruction, Stage& stage) const {
    Reading reading = reading_of(stage);
    {
      const Subshell subshell(stage.shell);
      for (const Traced& options : flags_of(instruction, "--mount", stage)) bind(options, stage);
      if (instruction.documents.empty())
        run_script(reading, stage.shell, without_json(instruction.rest));
      if (!instruction.documents.empty()) run_with_documents(instruction, reading, stage.shell);
    }
    for (std::string& clone : std::exchange(stage.shell.made.clones, {}))
      mount(stage.shell, std::move(clone), "");
  }

  // A container may install when it starts, as `uv run` does.
  void start(const Traced& script, Stage& stage) const {
    static const RE2 kMayInstall(R"(install|\buv\W+(run|sync)\b)", RE2::Latin1);
    if (!RE2::PartialMatch(script.str(), kMayInstall)) return;
    Reading reading = reading_of(stage);
    const Subshell subshell(stage.shell);
    run_script(reading, stage.shell, script);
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
