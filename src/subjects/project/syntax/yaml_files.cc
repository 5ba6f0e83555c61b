#include "subjects/project/syntax/yaml_files.h"

#include <re2/re2.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/shell_words.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {
namespace {

using Entries = std::vector<std::pair<YAML::Node, YAML::Node>>;

// Each access is charged, since aliases let a small file hold any number of nodes.
class YamlFile {
 public:
  YamlFile(const SourceFile& file, Budget& budget) : file_(file), budget_(budget) {}

  // Calls `visit` with the document, if that is a map. Throws SyntaxError.
  template <class Visit>
  void read(Visit visit) const {
    constexpr std::uint64_t kStepsPerNode = 6;  // yaml-cpp is slow, and its nodes are large
    budget_.charge_text(file_.text, kStepsPerNode);
    try {
      const YAML::Node document = YAML::Load(file_.text);
      if (document.IsMap()) visit(document);
    } catch (const YAML::DeepRecursion& error) {
      throw SyntaxError(file_.place(std::max(error.mark.pos, 0)),
                        "it is nested " + std::to_string(error.depth()) + " levels deep");
    } catch (const YAML::Exception& error) {
      throw SyntaxError(file_.place(std::max(error.mark.pos, 0)),
                        file_.is_private ? "it is not valid YAML" : error.msg);
    }
  }

  // A map's entries, after those that it merges with "<<". A later one overrides an earlier.
  void add_entries(const YAML::Node& node, Entries& entries) const {
    const Nesting nesting(budget_);
    budget_.charge(1 + (node.IsMap() ? node.size() : 0));
    if (!node.IsMap()) return;
    for (const auto& entry : node) {
      if (entry.first.Scalar() != "<<") continue;
      add_entries(entry.second, entries);
      for (std::size_t i = entry.second.IsSequence() ? entry.second.size() : 0; i-- > 0;)
        add_entries(entry.second[i], entries);
    }
    for (const auto& entry : node) entries.emplace_back(entry.first, entry.second);
  }

  // The value of a key, or a null node.
  YAML::Node child(const YAML::Node& node, std::string_view key) const {
    Entries entries;
    add_entries(node, entries);
    for (std::size_t i = entries.size(); i-- > 0;) {
      if (entries[i].first.Scalar() == key) return entries[i].second;
    }
    return {};
  }

  Traced text(const YAML::Node& node) const {
    budget_.charge_text(node.IsScalar() ? node.Scalar() : "");
    if (!node.IsScalar()) return {};
    return trace(file_, offset_of(file_, 0, node.Mark().line, node.Mark().column), node.Scalar());
  }

  Traced expand(const Traced& text, const Variables& variables) const {
    return expand_variables(text, variables, budget_);
  }

  const SourceFile& file() const { return file_; }

 private:
  const SourceFile& file_;
  Budget& budget_;
};

bool concerns_gpu(const std::string& name, const Knowledge& knowledge) {
  static const RE2 kCuda(
      "cudatoolkit|pytorch-cuda|cuda-version|cuda-toolkit|cuda|cuda-nvcc|cpuonly");
  return knowledge.catalogue().is_gpu_package(name) || RE2::FullMatch(name, kCuda);
}

// `args` or `environment`, as a map or a list. A name without a value takes that of .env.
std::map<std::string, Traced> settings_of(const YamlFile& yaml, const YAML::Node& node,
                                          const Variables& variables) {
  std::map<std::string, Traced> settings;
  const auto add = [&](const std::string& name, const Traced& value) {
    const Traced written = value.empty() ? Traced("${" + name + "}") : value;
    if (Traced expanded = yaml.expand(written, variables); !expanded.empty())
      settings[name] = std::move(expanded);
  };
  Entries entries;
  yaml.add_entries(node, entries);
  for (const auto& [name, value] : entries) add(yaml.text(name).str(), yaml.text(value));
  for (const YAML::Node& item : node.IsSequence() ? node : YAML::Node())
    add(yaml.text(item).before("=").str(), yaml.text(item).after("="));
  return settings;
}

ComposeService service_of(const YamlFile& yaml, const YAML::Node& node,
                          const Variables& variables) {
  const auto value_of = [&](const YAML::Node& each) {
    return yaml.expand(yaml.text(each), variables);
  };
  const SourceFile& file = yaml.file();
  ComposeService service;
  service.image = value_of(yaml.child(node, "image"));
  service.place = file.place(offset_of(file, 0, std::max(node.Mark().line, 0), 0));
  service.asks_for_gpu =
      !yaml.child(node, "gpus").IsNull() || value_of(yaml.child(node, "runtime")) == "nvidia" ||
      !yaml.child(yaml.child(yaml.child(yaml.child(node, "deploy"), "resources"), "reservations"),
                  "devices")
           .IsNull();
  service.skips_start_check = is_true(
      settings_of(yaml, yaml.child(node, "environment"), variables)["NVIDIA_DISABLE_REQUIRE"]);
  const YAML::Node build = yaml.child(node, "build");
  if (build.IsNull()) return service;
  service.context = resolve_path(
      folder_of(file.path), value_of(build.IsMap() ? yaml.child(build, "context") : build).str());
  const std::string name = value_of(yaml.child(build, "dockerfile")).str();
  service.dockerfile = resolve_path(service.context, name.empty() ? "Dockerfile" : name);
  service.target = value_of(yaml.child(build, "target")).str();
  service.arguments = settings_of(yaml, yaml.child(build, "args"), variables);
  return service;
}

}  // namespace

void add_conda_specs(Reading& reading, std::span<const Traced> specs,
                     const std::vector<Traced>& channels) {
  static const RE2 kSpec(
      R"(\s*(?:([^:\s]+)::)?([\w.-]+)\s*((?:[<>!~=]=?\s*)?[\d*\x01][^=\s]*(?:[,|]?\s*[<>!]=?\s*[\d.*]+|=[\d.]+[,|][^=\s]+)*)?(?:[=\s]\s*(\S+))?\s*)");
  Declaration& declaration = reading.declaration;
  const int step = ++declaration.steps;
  for (const Traced& spec : specs) {
    re2::StringPiece channel, name, version, build;  // NOLINT(readability-isolate-declaration)
    if (!RE2::FullMatch(spec.str(), kSpec, &channel, &name, &version, &build)) {
      const std::string start = normalise_name(spec.before("[").str());
      if (!spec.empty())
        declaration.add_gap({"a conda package", spec.place(),
                             "kernfit does not understand how it is written",
                             spec.is_known() && !concerns_gpu(start, reading.knowledge)});
      continue;
    }
    Pin pin;
    pin.written_name = spec.sub(view_of(name));
    pin.name = normalise_name(pin.written_name.str());
    pin.specifier = spec.sub(view_of(version));
    pin.admitted = from_conda(pin.specifier.str());
    pin.build = spec.sub(view_of(build));
    pin.installer = Installer::kConda;
    pin.step = step;
    if (pin.name == "python") declaration.has_system_python = false;
    if (pin.name == "python" && pin.admitted.starts_with("=="))
      declaration.python = release_of(pin.admitted.substr(2));
    if (pin.name == "python" && declaration.python.parts.size() < 2) {
      declaration.python = {};
      reading.allow_pythons(pin.admitted);
    }
    if (pin.name == "pytorch" || pin.name == "pytorch-gpu") pin.name = "torch";
    if (!concerns_gpu(pin.name, reading.knowledge)) {
      note_other_package(reading, pin.written_name);
      continue;
    }
    declaration.named.insert(pin.name);
    pin.indexes = channel.empty() ? channels : std::vector{spec.sub(view_of(channel))};
    reading.add_pin(std::move(pin));
  }
}

void read_conda_file(Reading& reading, const SourceFile& file, const Location& place) {
  const Inclusion inclusion(reading, file, place);
  const YamlFile yaml(file, reading.budget);
  yaml.read([&](const YAML::Node& document) {
    std::vector<Traced> channels;
    std::vector<Traced> specs;
    std::vector<Traced> lines;
    for (const YAML::Node& channel : yaml.child(document, "channels"))
      channels.push_back(yaml.text(channel));
    for (const YAML::Node& item : yaml.child(document, "dependencies")) {
      specs.push_back(yaml.text(item));
      for (const YAML::Node& line : yaml.child(item, "pip")) lines.push_back(yaml.text(line));
    }
    add_conda_specs(reading, specs, channels);
    PipInstall install(reading, {});
    for (const Traced& line : lines)
      install.add_line(line, folder_of(file.path), IndexSlot::kYamlItem);
    install.finish();
  });
}

std::vector<ComposeService> read_compose_file(Sources& sources, const SourceFile& file,
                                              Budget& budget) {
  Variables variables;
  if (const SourceFile* settings = sources.open(resolve_path(folder_of(file.path), ".env"))) {
    budget.charge_text(settings->text);
    for (const Traced& line : Traced(*settings).split("\r\n")) {
      const std::vector<Traced> names = line.before("=").split(" \t");  // perhaps after "export"
      const Traced value = line.after("=").trimmed();
      const bool is_quoted = value[0] == '"' || value[0] == '\'';
      if (names.empty() || names.front()[0] == '#') continue;
      variables.values[names.back().str()] =
          is_quoted ? value.sub(1).before(value.sub(0, 1).str()) : value.before(" #").trimmed();
    }
  }
  std::vector<ComposeService> services;
  const YamlFile yaml(file, budget);
  yaml.read([&](const YAML::Node& document) {
    const YAML::Node all = yaml.child(document, "services");
    for (const auto& entry : all.IsMap() ? all : YAML::Node())
      services.push_back(service_of(yaml, entry.second, variables));
  });
  return services;
}

}  // namespace kernfit::subjects
