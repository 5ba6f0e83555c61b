#include "subjects/project/syntax/yaml_files.h"

#include <re2/re2.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <deque>

#include "base/paths.h"
#include "base/text.h"
#include "subjects/project/syntax/shell_words.h"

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

// One file's word on a service, or on a part of one. Later layers override earlier ones.
struct ComposeLayer {
  const YamlFile* yaml = nullptr;
  YAML::Node node;

  ComposeLayer child(std::string_view key) const { return {yaml, yaml->child(node, key)}; }
};
using ComposeLayers = std::vector<ComposeLayer>;

ComposeLayers children_of(const ComposeLayers& layers, std::string_view key) {
  ComposeLayers children;
  for (const ComposeLayer& layer : layers) {
    const ComposeLayer child = layer.child(key);
    if (child.node.Tag() == "!reset" || child.node.Tag() == "!override") children.clear();
    if (!child.node.IsNull() && child.node.Tag() != "!reset") children.push_back(child);
  }
  return children;
}

Traced last_value(const ComposeLayers& layers, const Variables& variables) {
  if (layers.empty()) return {};
  const YamlFile& yaml = *layers.back().yaml;
  return yaml.expand(yaml.text(layers.back().node), variables);
}

// `args` or `environment`, as maps or lists. A name without a value takes that of .env.
std::map<std::string, Traced> settings_of(const ComposeLayers& layers, const Variables& variables) {
  std::map<std::string, Traced> settings;
  for (const ComposeLayer& layer : layers) {
    const YamlFile& yaml = *layer.yaml;
    const auto add = [&](const std::string& name, const Traced& value, bool has_value) {
      settings[name] = yaml.expand(has_value ? value : Traced("${" + name + "}"), variables);
      if (!has_value && variables.find(name) == nullptr) settings.erase(name);
    };
    Entries entries;
    yaml.add_entries(layer.node, entries);
    for (const auto& [name, value] : entries) {
      if (name.Scalar() != "<<") add(yaml.text(name).str(), yaml.text(value), !value.IsNull());
    }
    for (const YAML::Node& item : layer.node.IsSequence() ? layer.node : YAML::Node()) {
      const Traced text = yaml.text(item);
      add(text.before("=").str(), text.after("="), contains(text.str(), "="));
    }
  }
  return settings;
}

ComposeService service_of(const ComposeLayers& layers, const Variables& variables) {
  const auto value_of = [&](const ComposeLayers& parent, std::string_view key) {
    return last_value(children_of(parent, key), variables);
  };
  const SourceFile& file = layers.back().yaml->file();
  ComposeService service;
  service.image = value_of(layers, "image");
  service.place = file.place(offset_of(file, 0, std::max(layers.back().node.Mark().line, 0), 0));
  ComposeLayers devices = layers;
  for (const char* key : {"deploy", "resources", "reservations", "devices"})
    devices = children_of(devices, key);
  service.asks_for_gpu = !children_of(layers, "gpus").empty() ||
                         value_of(layers, "runtime") == "nvidia" || !devices.empty();
  service.skips_start_check =
      is_true(settings_of(children_of(layers, "environment"), variables)["NVIDIA_DISABLE_REQUIRE"]);
  if (!children_of(children_of(layers, "extends"), "file").empty()) service.unread = "extends";
  const ComposeLayers build = children_of(layers, "build");
  const bool is_inline = !children_of(build, "dockerfile_inline").empty();
  if (is_inline) service.unread = "dockerfile_inline";
  if (build.empty() || is_inline) return service;
  ComposeLayers contexts;
  for (const ComposeLayer& layer : build) {
    const ComposeLayer context = layer.node.IsMap() ? layer.child("context") : layer;
    if (!context.node.IsNull()) contexts.push_back(context);
  }
  service.context = resolve_path(folder_of(file.path), last_value(contexts, variables).str());
  const std::string name = value_of(build, "dockerfile").str();
  service.dockerfile = resolve_path(service.context, name.empty() ? "Dockerfile" : name);
  service.target = value_of(build, "target").str();
  service.arguments = settings_of(children_of(build, "args"), variables);
  return service;
}

// Adds a service, after those of the same file that it extends.
void add_service(const ComposeLayer& services, const YAML::Node& service, ComposeLayers& layers,
                 Budget& budget) {
  const Nesting nesting(budget);
  const YamlFile& yaml = *services.yaml;
  const YAML::Node extends = yaml.child(service, "extends");
  const Traced base = yaml.text(extends.IsMap() ? yaml.child(extends, "service") : extends);
  if (!base.empty() && yaml.child(extends, "file").IsNull())
    add_service(services, services.child(base.str()).node, layers, budget);
  layers.push_back({&yaml, service});
}

Variables read_dot_env(const SourceFile* file, Budget& budget) {
  Variables variables;
  if (file == nullptr) return variables;
  budget.charge_text(file->text);
  for (const Traced& line : Traced(*file).split("\r\n")) {
    const std::vector<Traced> names = line.before("=").split(" \t");  // perhaps after "export"
    if (names.empty() || names.front()[0] == '#') continue;
    const Traced written = line.after("=").trimmed();
    const bool is_quoted = written[0] == '"' || written[0] == '\'';
    const Traced value =
        is_quoted ? written.sub(1).before(written.sub(0, 1).str()) : written.before(" #").trimmed();
    const Traced expanded = written[0] == '\'' ? value : expand_variables(value, variables, budget);
    variables.values[names.back().str()] = expanded;
  }
  return variables;
}

// Compose lays compose.override.yaml over compose.yaml. Either stands for both.
std::vector<const SourceFile*> files_merged_with(Sources& sources, const SourceFile& file) {
  static const RE2 kDefault(R"((.*/)?(docker-)?compose(\.override)?\.ya?ml)");
  if (!RE2::FullMatch(file.path, kDefault)) return {&file};
  const bool is_override = contains(file_name(file.path), "override");
  const std::string middle = is_override ? "" : ".override";
  for (const std::string& name :
       {"compose" + middle + ".yaml", "compose" + middle + ".yml",
        "docker-compose" + middle + ".yml", "docker-compose" + middle + ".yaml"}) {
    if (const SourceFile* other = sources.open(resolve_path(folder_of(file.path), name)))
      return {is_override ? other : &file, is_override ? &file : other};
  }
  return {&file};
}

}  // namespace

void read_conda_file(Reading& reading, const SourceFile& file, const Location& place) {
  const Inclusion inclusion(reading, file, place);
  const YamlFile yaml(file, reading.budget);
  yaml.read([&](const YAML::Node& document) {
    std::vector<Traced> channels;
    std::vector<Traced> specs;
    for (const YAML::Node& channel : yaml.child(document, "channels"))
      channels.push_back(yaml.text(channel));
    const YAML::Node dependencies = yaml.child(document, "dependencies");
    for (const YAML::Node& item : dependencies) specs.push_back(yaml.text(item));
    add_conda_specs(reading, specs, channels);
    // pip runs after conda, once for each of its sections.
    for (const YAML::Node& item : dependencies) {
      std::vector<Traced> lines;
      for (const YAML::Node& line : yaml.child(item, "pip")) lines.push_back(yaml.text(line));
      add_pip_section(reading, lines, folder_of(file.path), IndexSlot::kYamlItem);
    }
  });
}

std::vector<ComposeService> read_compose_file(Sources& sources, const SourceFile& file,
                                              Budget& budget) {
  const Variables variables =
      read_dot_env(sources.open(resolve_path(folder_of(file.path), ".env")), budget);
  std::deque<YamlFile> files;
  Texts names;
  std::vector<ComposeService> services;
  std::map<std::string, ComposeLayers> layers;
  for (const SourceFile* each : files_merged_with(sources, file)) {
    const YamlFile& yaml = files.emplace_back(*each, budget);
    yaml.read([&](const YAML::Node& document) {
      if (const YAML::Node included = yaml.child(document, "include"); included.size() > 0) {
        ComposeService& others = services.emplace_back();
        others.place = each->place(offset_of(*each, 0, std::max(included.Mark().line, 0), 0));
        others.unread = "include";
      }
      const ComposeLayer all{&yaml, yaml.child(document, "services")};
      for (const auto& entry : all.node.IsMap() ? all.node : YAML::Node()) {
        const std::string name = yaml.text(entry.first).str();
        if (!layers.contains(name)) names.push_back(name);
        add_service(all, entry.second, layers[name], budget);
      }
    });
  }
  for (const std::string& name : names) services.push_back(service_of(layers.at(name), variables));
  return services;
}

}  // namespace kernfit::subjects
