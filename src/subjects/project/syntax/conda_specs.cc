#include "subjects/project/syntax/conda_specs.h"

#include <re2/re2.h>

#include <utility>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {
namespace {

struct CondaSpec {
  Traced channel;
  Traced name;
  Traced version;
  Traced build;
};

// The address of a package's file. Its parts keep no place, since a fix cannot edit an address.
std::optional<CondaSpec> parse_conda_address(const Traced& text) {
  static const RE2 kAddress(
      R"(\w+://\S*/([\w.-]+)/(?:noarch|\w+-\w+)/([\w.-]+)-(\d[\w.+!]*)-([\w.]+)\.(?:conda|tar\.bz2)(?:#\S*)?)");
  std::string channel, version, build;  // NOLINT(readability-isolate-declaration)
  re2::StringPiece name;
  if (!RE2::FullMatch(text.str(), kAddress, &channel, &name, &version, &build)) return std::nullopt;
  return CondaSpec{Traced(channel == "main" ? "defaults" : channel), text.sub(view_of(name)),
                   Traced("==" + version), Traced(build)};
}

// "channel::name=version=build", where `name[version=">=2",build=cuda*]` overrides any part.
std::optional<CondaSpec> parse_conda_spec(const Traced& text) {
  static const RE2 kSpec(
      R"(\s*(?:([^:\s]+)::)?([\w.-]+)\s*((?:[<>!~=]=?\s*)?[\d*\x01][^=\s]*(?:[,|]?\s*[<>!]=?\s*[\d.*]+|=[\d.]+[,|][^=\s]+)*)?(?:[=\s]\s*(\S+))?\s*)");
  static const RE2 kField(R"re(\s*(\w+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^,\]]*))\s*[,\]])re");
  if (contains(text.str(), "://") && !contains(text.str(), "::")) return parse_conda_address(text);
  const Traced head = text.before("[");
  re2::StringPiece channel, name, version, build;  // NOLINT(readability-isolate-declaration)
  if (!RE2::FullMatch(head.str(), kSpec, &channel, &name, &version, &build)) return std::nullopt;
  CondaSpec spec{head.sub(view_of(channel)), head.sub(view_of(name)), head.sub(view_of(version)),
                 head.sub(view_of(build))};
  const Traced fields = text.after("[").trimmed();
  re2::StringPiece rest(fields.str());
  re2::StringPiece quoted, single, bare;  // NOLINT(readability-isolate-declaration)
  for (std::string key; RE2::Consume(&rest, kField, &key, &quoted, &single, &bare);) {
    Traced value = fields.sub(view_of(quoted));
    (value += fields.sub(view_of(single))) += fields.sub(view_of(bare));
    if (key == "version") spec.version = value;
    if (key == "build") spec.build = value;
    if (key == "channel") spec.channel = value;
  }
  return rest.empty() ? std::optional(spec) : std::nullopt;
}

bool is_conda_gpu_package(const std::string& name, const Knowledge& knowledge) {
  static const RE2 kCuda(
      "cudatoolkit|pytorch-cuda|cuda-version|cuda-toolkit|cuda|cuda-nvcc|cpuonly");
  return knowledge.catalogue().is_gpu_package(name) || RE2::FullMatch(name, kCuda);
}

void note_conda_python(const Reading& reading, const std::string& admitted) {
  Declaration& declaration = reading.declaration;
  declaration.has_system_python = false;
  if (admitted.starts_with("==")) declaration.python = release_of(admitted.substr(2));
  if (declaration.python.parts.size() > 1) return;
  declaration.python = {};
  reading.allow_pythons(admitted);
}

Pin conda_pin(const CondaSpec& spec, int step) {
  Pin pin;
  pin.written_name = spec.name;
  pin.name = normalise_name(spec.name.str());
  if (pin.name == "pytorch" || pin.name == "pytorch-gpu") pin.name = "torch";
  pin.specifier = spec.version;
  pin.admitted = from_conda(spec.version.str());
  pin.build = spec.build;
  pin.installer = Installer::kConda;
  pin.step = step;
  return pin;
}

}  // namespace

void add_conda_specs(Reading& reading, std::span<const Traced> specs,
                     const std::vector<Traced>& channels) {
  constexpr std::size_t kLongestName = 60;
  Declaration& declaration = reading.declaration;
  const int step = ++declaration.steps;
  bool has_unknown_needs = false;
  for (const Traced& text : specs) {
    const std::optional<CondaSpec> spec = parse_conda_spec(text);
    if (!spec) {
      const std::string start = normalise_name(text.before("[").str());
      if (!text.empty())
        declaration.add_gap({"a conda package", text.place(),
                             "kernfit does not understand how it is written",
                             text.is_known() && !is_conda_gpu_package(start, reading.knowledge)});
      continue;
    }
    Pin pin = conda_pin(*spec, step);
    if (pin.name == "python") note_conda_python(reading, pin.admitted);
    if (is_conda_gpu_package(pin.name, reading.knowledge)) {
      declaration.named.insert(pin.name);
      pin.indexes = spec->channel.empty() ? channels : std::vector{spec->channel};
      reading.add_pin(std::move(pin));
      continue;
    }
    note_other_package(reading, spec->name);
    // The resolver never sees conda's packages, so it does not learn what they need.
    if (reading.knowledge.catalogue().is_plain_package(pin.name) ||
        std::exchange(has_unknown_needs, true))
      continue;
    const bool is_hidden = spec->name.size() > kLongestName || spec->name.is_private();
    declaration.add_gap(Gap::of_unknown_needs(is_hidden ? "a conda package" : spec->name.shown(),
                                              spec->name.place()));
  }
}

void add_pip_section(Reading& reading, std::span<const Traced> lines, const std::string& folder,
                     IndexSlot slot) {
  if (lines.empty()) return;
  PipInstall install(reading, {});
  for (const Traced& line : lines) {
    try {
      install.add_line(line, folder, slot);
    } catch (const SyntaxError& error) {
      reading.declaration.add_problem({error.place(), error.what()});
    }
  }
  install.finish();
}

bool is_conda_list(const SourceFile& file) {
  static const RE2 kSign(R"((?m)^(@EXPLICIT|[\w.-]+=\d[\w.+!]*=[\w.*]+)\s*$)", RE2::Latin1);
  return RE2::PartialMatch(file.text, kSign);
}

std::vector<Traced> specs_in_conda_list(Reading& reading, const SourceFile& file,
                                        const Location& place) {
  const Inclusion inclusion(reading, file, place);
  std::vector<Traced> specs;
  for (const Traced& line : Traced(file).split("\r\n")) {
    const Traced spec = line.before("#").trimmed();
    if (!spec.empty() && spec[0] != '@') specs.push_back(spec);
  }
  return specs;
}

void read_conda_list(Reading& reading, const SourceFile& file) {
  std::vector<Traced> specs;
  std::vector<Traced> for_pip;
  for (const Traced& spec : specs_in_conda_list(reading, file, file.shown)) {
    // That is how the list records what pip has installed.
    if (spec.str().ends_with("=pypi_0")) {
      for_pip.push_back((spec.before("=") += Traced("==")) += spec.after("=").before("="));
    } else {
      specs.push_back(spec);
    }
  }
  add_conda_specs(reading, specs, {});
  add_pip_section(reading, for_pip, folder_of(file.path), IndexSlot::kNone);
}

}  // namespace kernfit::subjects
