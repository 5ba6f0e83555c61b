#include "project/manifests.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "model/text.h"
#include "project/lock_files.h"
#include "project/pip.h"
#include "project/setup_py.h"
#include "project/toml_file.h"
#include "project/versions.h"

namespace kernfit {
namespace {

using Node = toml::node_view<const toml::node>;

class Pyproject {
 public:
  Pyproject(Reading& reading, const SourceFile& file, const Texts& extras)
      : reading_(reading),
        inclusion_(reading, file, file.shown),
        file_(file),
        toml_(file),
        extras_(extras),
        chosen_(extras.begin(), extras.end()) {
    for (const std::string& extra : extras) spend(kStepsPerItem + extra.size() * kStepsPerByte);
  }

  std::vector<Pin> read(bool heeds_uv) {
    read_python();
    add_list(toml_["project"]["dependencies"]);
    for (const std::string& extra : extras_)
      add_list(toml_["project"]["optional-dependencies"][extra]);
    add_bystanders();
    for (const Node name :
         items_of(toml_["tool"]["setuptools"]["dynamic"]["dependencies"]["file"])) {
      PipInstall install(reading_, {});
      install.add_line(Traced("-r ") += toml_.text(name), folder_of(file_.path), IndexSlot::kNone);
      install.finish();
    }
    if (const toml::table* table = toml_["tool"]["poetry"]["dependencies"].as_table()) {
      for (const auto& [name, value] : *table) add_poetry(toml_.text(name), Node(value));
    }
    for (Pin& pin : pins_) {
      if (heeds_uv) add_uv_source(pin);
    }
    return std::move(pins_);
  }

  bool lists_dependencies() const {
    return toml_["project"]["dependencies"] || toml_["tool"]["poetry"];
  }
  Traced first_dependency() const { return toml_.text(toml_["project"]["dependencies"][0]); }

 private:
  // An upper bound decides which wheels can be had; without one, today's Python is assumed.
  void read_python() {
    LibraryVersion& python = reading_.declaration.python;
    if (const SourceFile* pinned =
            reading_.sources.open(resolve_path(folder_of(file_.path), ".python-version"));
        pinned != nullptr && python.parts.empty()) {
      python = release_of(trim(pinned->text));
    }
    std::string range = toml_.text(toml_["project"]["requires-python"]).str();
    if (range.empty())
      range = from_poetry(toml_.text(toml_["tool"]["poetry"]["dependencies"]["python"]).str());
    constexpr int kFarMinor = 30;
    for (int minor = kFarMinor; minor >= 0 && python.parts.empty() && !admits(range, "3.30");
         --minor) {
      if (admits(range, "3." + std::to_string(minor)) ||
          admits(range, "3." + std::to_string(minor) + ".99"))
        python = {{3, minor}};
    }
  }

  void add_list(Node list) {
    for (const Node item : items_of(list)) {
      if (std::optional<Pin> pin = parse_requirement(toml_.text(item), reading_))
        pins_.push_back(std::move(*pin));
    }
  }

  void add_bystanders() {
    const toml::table* extras = toml_["project"]["optional-dependencies"].as_table();
    if (extras == nullptr) return;
    for (const auto& [name, list] : *extras) {
      if (chosen_.contains(name.str())) continue;
      for (const Node item : items_of(Node(list))) {
        const Traced text = toml_.text(item);
        const std::optional<Pin> pin =
            text.str().starts_with("torch") ? parse_requirement(text, reading_) : std::nullopt;
        if (pin) reading_.declaration.bystanders.push_back(*pin);
      }
    }
  }

  // With each test of an extra turned into one that needs none.
  std::string settle_extras(const std::string& marker) const {
    static const RE2 kTest(R"(((?s:.*?))extra\s*([=!])=\s*['"]([^'"]*)['"])");
    spend(marker.size() * kStepsPerMatchedByte);
    std::string settled;
    re2::StringPiece rest(marker);
    for (std::string lead, sign, name; RE2::Consume(&rest, kTest, &lead, &sign, &name);) {
      const bool holds = chosen_.contains(name) == (sign == "=");
      settled += lead + (holds ? "sys_platform != 'none'" : "sys_platform == 'none'");
    }
    return settled.append(rest.data(), rest.size());
  }

  bool applies(Node source, std::string_view marker_key) const {
    const std::string marker = settle_extras(toml_.text(source[marker_key]).str());
    const std::string extra = toml_.text(source["extra"]).str();
    const std::string platform = toml_.text(source["platform"]).str();
    return (marker.empty() ||
            marker_holds(marker, reading_.options.platform, reading_.python()) == true) &&
           (extra.empty() || chosen_.contains(extra)) && !source["group"] &&
           (platform.empty() ||
            platform.starts_with("win") == reading_.options.platform.is_windows()) &&
           platform != "darwin";
  }

  void use_index(Node indexes, Node name, Pin& pin) const {
    for (const Node index : items_of(indexes)) {
      if (!name || toml_.text(index["name"]).str() != toml_.text(name).str() || !index["url"])
        continue;
      pin.indexes = {toml_.text(index["url"])};
      pin.has_default_index = !is_makers_index(pin.indexes.front().str());
    }
  }

  bool is_selected(const std::string& name) const {
    return std::ranges::any_of(extras_, [&](const std::string& extra) {
      return std::ranges::any_of(
          items_of(toml_["tool"]["poetry"]["extras"][extra]),
          [&](Node each) { return normalise_name(toml_.text(each).str()) == name; });
    });
  }

  void add_poetry(const Traced& name, Node value) {
    Pin pin;
    pin.name = normalise_name(name.str());
    pin.written_name = name;
    pin.is_poetry = true;
    if (!reading_.knowledge.catalogue().is_gpu_package(pin.name)) return;
    spend(kStepsPerRecord + pins_.size() * kStepsPerComparison);
    for (const Node choice : items_of(value)) {
      if (!applies(choice, "markers") ||
          (choice["optional"].value_or(false) && !is_selected(pin.name)))
        continue;
      // Since Poetry 2 this table may only add a source to what [project] lists.
      if (Pin* listed = find_first(pins_, [&](const Pin& each) { return each.name == pin.name; }))
        return use_index(toml_["tool"]["poetry"]["source"], choice["source"], *listed);
      pin.specifier = toml_.text(choice.is_string() ? choice : choice["version"]);
      pin.admitted = from_poetry(pin.specifier.str());
      pin.extras = toml_.text(choice["extras"][0]);
      use_index(toml_["tool"]["poetry"]["source"], choice["source"], pin);
      const std::optional<Pin> wheel =
          choice["url"] ? parse_requirement(toml_.text(choice["url"]), reading_) : std::nullopt;
      pins_.push_back(wheel.value_or(pin));
      return;
    }
  }

  void add_uv_source(Pin& pin) const {
    const Node uv = toml_["tool"]["uv"];
    if (!uv["sources"] && !uv["index"]) pin.index_slot = IndexSlot::kUvTable;
    for (const Node source : items_of(uv["sources"][pin.name])) {
      if (!applies(source, "marker")) continue;
      use_index(uv["index"], source["index"], pin);
      if (auto wheel =
              source["url"] ? parse_requirement(toml_.text(source["url"]), reading_) : std::nullopt)
        pin = *wheel;
      return;
    }
    for (const Node index : items_of(uv["index"])) {
      if (pin.indexes.empty() && !index["explicit"].value_or(false) &&
          is_makers_index(toml_.text(index["url"]).str()))
        use_index(uv["index"], index["name"], pin);
    }
  }

  Reading& reading_;
  Inclusion inclusion_;
  const SourceFile& file_;
  TomlFile toml_;
  const Texts& extras_;
  std::set<std::string_view> chosen_;  // the same
  std::vector<Pin> pins_;
};

}  // namespace

std::vector<Pin> read_dependencies(Reading& reading, const std::string& folder, const Texts& extras,
                                   Installer installer) {
  const SourceFile* file = reading.sources.open(resolve_path(folder, "pyproject.toml"));
  // An extra may ask for the project itself.
  if (file != nullptr && std::ranges::count(reading.open_files, file->path) > 0) return {};
  if (file != nullptr) {
    Pyproject pyproject(reading, *file, extras);
    std::vector<Pin> pins = pyproject.read(installer == Installer::kUv);
    if (pyproject.lists_dependencies()) return pins;
  }
  const SourceFile* setup = reading.sources.open(resolve_path(folder, "setup.py"));
  return setup != nullptr ? read_setup_requirements(reading, *setup) : std::vector<Pin>();
}

void read_synced_project(Reading& reading, const std::string& folder,
                         const std::vector<Traced>& extras, Installer installer) {
  Texts names = reading.options.extras;
  for (const Traced& extra : extras) names.push_back(extra.str());
  std::vector<Pin> pins = read_dependencies(reading, folder, names, installer);
  const bool is_uv = installer == Installer::kUv;
  if (const SourceFile* lock =
          reading.sources.open(resolve_path(folder, is_uv ? "uv.lock" : "poetry.lock"))) {
    const std::size_t declared = pins.size();
    apply_lock_file(reading, *lock, names, pins);
    const SourceFile* manifest = reading.sources.open(resolve_path(folder, "pyproject.toml"));
    const Traced sibling = pins.size() > declared && manifest != nullptr
                               ? Pyproject(reading, *manifest, names).first_dependency()
                               : Traced();
    for (std::size_t i = 0; i < pins.size(); ++i) {
      pins[i].lock_command = is_uv ? "uv lock" : "poetry lock";
      if (i >= declared) pins[i].sibling = sibling;
    }
  }
  const int step = ++reading.declaration.steps;
  for (Pin& pin : pins) {
    const auto chooses_index = [&](const Traced& extra) {
      spend(kStepsPerComparison + extra.size());
      return !pin.indexes.empty() && pin.indexes.front().str().ends_with("/" + extra.str());
    };
    if (const Traced* selector = find_first(extras, chooses_index)) pin.selector = *selector;
    pin.step = step;
    pin.installer = installer;
    reading.declaration.pins.push_back(std::move(pin));
  }
  reading.declaration.check_counts();
}

}  // namespace kernfit
