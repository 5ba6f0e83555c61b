#include "subjects/project/syntax/lock_files.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/toml_file.h"
#include "subjects/project/versions.h"

namespace kernfit::subjects {
namespace {

constexpr std::string_view kHeader = "\n[[package]]";

// A lock file runs to megabytes of file names, so only the heads of the few tables that matter are
// parsed.
struct LockedPackage {
  std::string name;
  SourceSpan whole;

  // The text before its list of files, its first table, or a line that starts with `earlier`.
  SourceSpan head(std::string_view earlier = "[") const {
    const std::string_view text = whole.text();
    std::size_t end = 0;
    while ((end = text.find('\n', end) + 1) != 0) {
      const std::string_view rest = text.substr(end);
      if (rest.starts_with("wheels = [") || rest.starts_with("files = [") ||
          rest.starts_with('[') || rest.starts_with(earlier))
        return {whole.file, whole.begin, whole.begin + end};
    }
    return whole;
  }
};

std::vector<LockedPackage> list_packages(const SourceFile& lock, Budget& budget) {
  static const RE2 kName(R"re(\nname\s*=\s*"([^"]+)")re");
  std::vector<LockedPackage> packages;
  const std::string_view text = lock.text;
  std::size_t at = text.starts_with(kHeader.substr(1)) ? 0 : text.find(kHeader);
  if (at == std::string_view::npos)
    static_cast<void>(TomlFile(lock, budget));  // for its error, if it has one
  while (at != std::string_view::npos) {
    const std::size_t begin = std::min(text.find('\n', at + 1), text.size());
    at = text.find(kHeader, begin);
    LockedPackage package{"", {&lock, begin, std::min(at, text.size() - 1) + 1}};
    if (!RE2::PartialMatch(std::string(package.whole.text().substr(0, 400)), kName, &package.name))
      throw SyntaxError(lock.place(begin), "a package without a name");
    budget.charge(4);
    package.name = normalise_name(package.name);
    packages.push_back(std::move(package));
  }
  return packages;
}

// The names in uv's lists of dependencies, from `start` to `end`.
void add_names(std::string_view text, const std::string& start, std::string_view end, Texts& names,
               Budget& budget) {
  constexpr std::string_view kItem = "{ name = \"";
  budget.charge_search(text, start);
  const std::size_t begin = text.find(start);
  if (begin == std::string_view::npos) return;
  const std::string_view list = text.substr(begin, text.find(end, begin + 1) - begin);
  for (std::size_t at = 0; (at = list.find(kItem, at)) != std::string_view::npos;) {
    budget.charge(1);
    at += kItem.size();
    names.emplace_back(list.substr(at, list.find('"', at) - at));
  }
}

// What the project needs with these extras, or with all if there is no list, and without its
// groups. Empty if the lock does not tell.
std::set<std::string> needed_names(const std::vector<LockedPackage>& packages, const Texts* extras,
                                   Budget& budget) {
  Texts pending;
  std::map<std::string, std::vector<const LockedPackage*>> by_name;
  for (const LockedPackage& package : packages) {
    by_name[package.name].push_back(&package);
    const std::string_view head = package.head("dependencies = [").text();
    if (!contains(head, "editable = \".\"") && !contains(head, "virtual = \".\"")) continue;
    pending.push_back(package.name);
    if (extras == nullptr)
      add_names(package.whole.text(), "\n[package.optional-dependencies]", "\n[", pending, budget);
    for (const std::string& extra : extras != nullptr ? *extras : Texts())
      add_names(package.whole.text(), "\n" + normalise_name(extra) + " = [", "\n]", pending,
                budget);
  }
  std::set<std::string> needed;
  while (!pending.empty()) {
    const std::string name = pending.back();
    pending.pop_back();
    if (!needed.insert(name).second) continue;
    for (const LockedPackage* package : by_name[name])
      add_names(package->head().text(), "\ndependencies = [", "\n]", pending, budget);
  }
  return needed;
}

// Nothing if it is for another platform.
std::optional<Pin> read_locked(const Reading& reading, const LockedPackage& package) {
  static const RE2 kPoetrySource(R"re(\[package\.source\][^\[]*url = "([^"]+)")re");
  const TomlFile toml(package.head("dependencies = ["), reading.budget);
  const auto markers =
      items_of(toml["resolution-markers"] ? toml["resolution-markers"] : toml["markers"]);
  Pin pin;
  pin.pythons = markers.empty() ? kAnyPython : 0;
  for (const auto& marker : markers)
    pin.pythons |= reading.pythons_of(toml.text(marker).str()).value_or(kAnyPython);
  if ((pin.pythons & reading.declaration.pythons) == 0) return std::nullopt;
  pin.name = package.name;
  pin.written_name = toml.text(toml["name"]);
  pin.locked = toml.text(toml["version"]);
  pin.is_conditional = toml["optional"].value_or(false);
  const auto groups = items_of(toml["groups"] ? toml["groups"] : toml["category"]);
  if (!groups.empty() &&
      std::ranges::none_of(groups, [&](auto each) { return toml.text(each) == "main"; }))
    pin.version_doubt = kInDefaultGroup;
  std::string index = toml.text(toml["source"]["registry"]).str();
  if (index.empty()) RE2::PartialMatch(std::string(package.whole.text()), kPoetrySource, &index);
  if (is_makers_index(index)) {
    pin.indexes = {Traced(index)};
    pin.has_default_index = false;
  }
  return pin;
}

bool allows_locked(const Pin& pin, const Pin& locked) {
  const auto variant_of = [](const Pin& each) {
    return each.has_default_index ? "" : variant_of_index(each.indexes.front().str());
  };
  // The lock knows better where kernfit does not follow the manifest's settings.
  return pin.name != locked.name || !pin.pin_doubt.empty() ||
         (admits(pin.admitted, locked.locked.str()) &&
          (!pin.index_doubt.empty() || variant_of(pin) == variant_of(locked)));
}

// Gives pins[index] its locked version. If that differs by Python, the pin is split.
void lock_pin(std::size_t index, const std::vector<Pin>& entries, bool is_outdated,
              std::vector<Pin>& pins, Budget& budget) {
  const Pin pin = pins[index];
  Pythons open = pin.pythons;
  bool is_listed = false;
  for (const Pin& entry : entries) {
    if (entry.name != pin.name || (entry.pythons & open) == 0) continue;
    is_listed = true;
    const auto allows = [&](const Pin& each) {
      budget.charge_text(each.admitted);
      return (each.pythons & entry.pythons & open) == 0 || allows_locked(each, entry);
    };
    if (!std::ranges::all_of(pins, allows)) continue;
    Pin& locked = open == pin.pythons ? pins[index] : pins.emplace_back(pin);
    locked.locked = entry.locked;
    locked.pythons = open & entry.pythons;
    if (!pin.index_doubt.empty() || !pin.pin_doubt.empty()) {
      locked.indexes = entry.indexes;
      locked.has_default_index = entry.has_default_index;
    }
    const bool has_one_build = std::ranges::count(entries, pin.name, &Pin::name) == 1;
    if (has_one_build) locked.index_doubt = locked.pin_doubt = "";
    locked.version_doubt.clear();
    open &= ~entry.pythons;
  }
  if (open == pin.pythons && is_listed && !is_outdated)
    pins[index].pin_doubt = "the lock file has another build than the manifest seems to ask for";
}

// If the lock has several builds for one Python, the one from the default index is what is
// installed without an extra.
void add_needed(const Pin& entry, std::vector<Pin>& others) {
  Pin* same = find_first(others, [&](const Pin& each) {
    return each.name == entry.name && (each.pythons & entry.pythons) != 0;
  });
  if (same == nullptr) others.push_back(entry);
  if (same != nullptr && entry.has_default_index) *same = entry;
}

}  // namespace

void apply_lock_file(Reading& reading, const SourceFile& lock, const Texts& extras,
                     bool is_outdated, std::vector<Pin>& pins) {
  Declaration& declaration = reading.declaration;
  // It is no Inclusion, which would charge for parsing all of it.
  declaration.included.push_back(lock.path);
  const std::vector<LockedPackage> packages = list_packages(lock, reading.budget);
  const std::set<std::string> needed = needed_names(packages, &extras, reading.budget);
  const std::set<std::string> optional = needed_names(packages, nullptr, reading.budget);
  std::vector<Pin> entries;
  for (const LockedPackage& package : packages) {
    if (package.name.starts_with("nvidia-") || package.name.starts_with("cuda-"))
      declaration.add_gap(Gap::of_unknown_needs("what needs NVIDIA's libraries", lock.shown));
    if (!reading.knowledge.catalogue().is_gpu_package(package.name)) continue;
    if (std::optional<Pin> entry = read_locked(reading, package))
      entries.push_back(std::move(*entry));
    check_pin_count(entries.size());
    declaration.named.insert(package.name);
  }
  const std::size_t declared = pins.size();
  for (std::size_t i = 0; i < declared; ++i)
    lock_pin(i, entries, is_outdated, pins, reading.budget);
  std::vector<Pin> others;
  for (const Pin& entry : entries) {
    if (std::ranges::count(pins, entry.name, &Pin::name) > 0) continue;
    const bool is_in_group = !entry.version_doubt.empty();
    if (needed.empty() ? !entry.is_conditional && !is_in_group : needed.contains(entry.name)) {
      add_needed(entry, others);
    } else if (entry.is_conditional || optional.contains(entry.name)) {
      declaration.add_optional_package(entry.name, entry.written_name);
    } else {
      declaration.add_gap(
          {entry.written_name.shown(), entry.written_name.place(), kInDefaultGroup});
    }
  }
  pins.insert(pins.end(), others.begin(), others.end());
}

}  // namespace kernfit::subjects
