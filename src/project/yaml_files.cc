#include "project/yaml_files.h"

#include <re2/re2.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

#include "model/text.h"
#include "project/pip.h"
#include "project/shell_words.h"
#include "project/versions.h"

namespace kernfit {
namespace {

template <class Read>
void read_yaml(const SourceFile& file, Read read) {
  // Any of these can open a node, which is what costs yaml-cpp time and memory.
  const std::uint64_t nodes = std::ranges::count_if(file.text, [](char byte) {
    return contains(",:-[{?", {&byte, 1});
  });
  spend(file.text.size() * 3 * kStepsPerMatchedByte + nodes * 7 * kStepsPerItem);
  try {
    const YAML::Node document = YAML::Load(file.text);
    if (document.IsMap()) read(document);
  } catch (const YAML::DeepRecursion& error) {
    throw SyntaxError(file.place(std::max(error.mark.pos, 0)),
                      "it is nested " + std::to_string(error.depth()) + " levels deep");
  } catch (const YAML::Exception& error) {
    throw SyntaxError(file.place(std::max(error.mark.pos, 0)), error.msg);
  }
}

// The value of a key, or a null node.
YAML::Node child(const YAML::Node& node, std::string_view key) {
  for (const auto& entry : node.IsMap() ? node : YAML::Node()) {
    spend(kStepsPerItem);
    if (entry.first.Scalar() == key) return entry.second;
  }
  return {};
}

Traced text_of(const SourceFile& file, const YAML::Node& node) {
  spend(kStepsPerItem);
  if (!node.IsScalar()) return {};
  return trace(file, offset_of(file, 0, node.Mark().line, node.Mark().column), node.Scalar());
}

bool concerns_gpu(const std::string& name, const Knowledge& knowledge) {
  static const RE2 kCuda(
      "cudatoolkit|pytorch-cuda|cuda-version|cuda-toolkit|cuda|cuda-nvcc|cpuonly");
  return knowledge.catalogue().is_gpu_package(name) || RE2::FullMatch(name, kCuda);
}

ComposeService service_of(const SourceFile& file, const YAML::Node& node,
                          const Variables& variables) {
  const auto value_of = [&](const YAML::Node& each) {
    return expand_variables(text_of(file, each), variables);
  };
  ComposeService service;
  service.image = value_of(child(node, "image"));
  const YAML::Node build = child(node, "build");
  if (build.IsNull()) return service;
  service.context = resolve_path(folder_of(file.path),
                                 value_of(build.IsMap() ? child(build, "context") : build).str());
  const std::string name = value_of(child(build, "dockerfile")).str();
  service.dockerfile = resolve_path(service.context, name.empty() ? "Dockerfile" : name);
  service.target = value_of(child(build, "target")).str();
  const YAML::Node arguments = child(build, "args");
  for (const auto& item : arguments) {
    const Traced both = arguments.IsMap() ? Traced() : value_of(item);
    const Traced value = arguments.IsMap() ? value_of(item.second) : both.after("=");
    if (!value.empty())
      service
          .arguments[arguments.IsMap() ? text_of(file, item.first).str() : both.before("=").str()] =
          value;
  }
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
    spend(4 * kStepsPerItem + spec.size() * kStepsPerMatchedByte);
    re2::StringPiece channel, name, version, build;  // NOLINT(readability-isolate-declaration)
    if (!RE2::FullMatch(spec.str(), kSpec, &channel, &name, &version, &build)) continue;
    Pin pin;
    pin.written_name = spec.sub({name.data(), name.size()});
    pin.name = normalise_name(pin.written_name.str());
    pin.specifier = spec.sub({version.data(), version.size()});
    pin.admitted = from_conda(pin.specifier.str());
    pin.build = spec.sub({build.data(), build.size()});
    pin.installer = Installer::kConda;
    pin.step = step;
    if (pin.name == "python") declaration.has_system_python = false;
    if (pin.name == "python" && pin.admitted.starts_with("=="))
      declaration.python = release_of(pin.admitted.substr(2));
    if (pin.name == "pytorch" || pin.name == "pytorch-gpu") pin.name = "torch";
    if (!concerns_gpu(pin.name, reading.knowledge)) continue;
    pin.indexes =
        channel.empty() ? channels : std::vector{spec.sub({channel.data(), channel.size()})};
    declaration.pins.push_back(std::move(pin));
    declaration.check_counts();
  }
}

void read_conda_file(Reading& reading, const SourceFile& file, const std::string& place) {
  const Inclusion inclusion(reading, file, place);
  read_yaml(file, [&](const YAML::Node& document) {
    std::vector<Traced> channels;
    std::vector<Traced> specs;
    std::vector<Traced> lines;
    for (const YAML::Node& channel : child(document, "channels"))
      channels.push_back(text_of(file, channel));
    for (const YAML::Node& item : child(document, "dependencies")) {
      specs.push_back(text_of(file, item));
      for (const YAML::Node& line : child(item, "pip")) lines.push_back(text_of(file, line));
    }
    add_conda_specs(reading, specs, channels);
    PipInstall install(reading, {});
    for (const Traced& line : lines)
      install.add_line(line, folder_of(file.path), IndexSlot::kYamlItem);
    install.finish();
  });
}

std::vector<ComposeService> read_compose_file(Sources& sources, const SourceFile& file) {
  Variables variables;
  if (const SourceFile* settings = sources.open(resolve_path(folder_of(file.path), ".env"))) {
    for (const Traced& line : Traced(*settings).split("\r\n"))
      variables.values[line.before("=").trimmed().str()] = line.after("=").before(" #").trimmed();
  }
  std::vector<ComposeService> services;
  read_yaml(file, [&](const YAML::Node& document) {
    const YAML::Node all = child(document, "services");
    for (const auto& entry : all.IsMap() ? all : YAML::Node())
      services.push_back(service_of(file, entry.second, variables));
  });
  return services;
}

}  // namespace kernfit
