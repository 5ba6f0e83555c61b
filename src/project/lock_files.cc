#include "project/lock_files.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/text.h"
#include "project/pip.h"
#include "project/toml_file.h"
#include "project/versions.h"

namespace kernfit {
namespace {

constexpr std::string_view kHeader = "\n[[package]]";

// A lock file runs to megabytes of file names, so only the heads of the few tables that matter are
// parsed.
struct LockedPackage {
  std::string name;
  SourceSpan whole;

  // Up to its list of files or its first table, or to an earlier line that starts so.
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

std::vector<LockedPackage> list_packages(const SourceFile& lock) {
  static const RE2 kName(R"re(\nname\s*=\s*"([^"]+)")re");
  std::vector<LockedPackage> packages;
  const std::string_view text = lock.text;
  std::size_t at = text.starts_with(kHeader.substr(1)) ? 0 : text.find(kHeader);
  if (at == std::string_view::npos)
    static_cast<void>(TomlFile(lock));  // for its error, if it has one
  while (at != std::string_view::npos) {
    spend(4 * kStepsPerItem);
    const std::size_t begin = std::min(text.find('\n', at + 1), text.size());
    at = text.find(kHeader, begin);
    LockedPackage package{"", {&lock, begin, std::min(at, text.size() - 1) + 1}};
    if (!RE2::PartialMatch(std::string(package.whole.text().substr(0, 400)), kName, &package.name))
      throw SyntaxError(lock.place(begin), "a package without a name");
    package.name = normalise_name(package.name);
    packages.push_back(std::move(package));
  }
  return packages;
}

// The names in one of uv's lists of dependencies.
void add_names(std::string_view text, const std::string& key, Texts& names) {
  constexpr std::string_view kItem = "{ name = \"";
  spend_on_search(text, key);
  const std::size_t begin = text.find("\n" + key + " = [");
  if (begin == std::string_view::npos) return;
  const std::string_view list = text.substr(begin, text.find("\n]", begin) - begin);
  for (std::size_t at = 0; (at = list.find(kItem, at)) != std::string_view::npos;) {
    at += kItem.size();
    spend(kStepsPerItem);
    names.emplace_back(list.substr(at, list.find('"', at) - at));
  }
}

// What the project needs without its groups and other extras. Empty if the lock does not tell.
std::set<std::string> needed_names(const std::vector<LockedPackage>& packages,
                                   const Texts& extras) {
  Texts pending;
  std::map<std::string, std::vector<const LockedPackage*>> by_name;
  for (const LockedPackage& package : packages) {
    by_name[package.name].push_back(&package);
    const std::string_view head = package.head("dependencies = [").text();
    if (!contains(head, "editable = \".\"") && !contains(head, "virtual = \".\"")) continue;
    pending.push_back(package.name);
    for (const std::string& extra : extras) add_names(package.whole.text(), extra, pending);
  }
  std::set<std::string> needed;
  while (!pending.empty()) {
    const std::string name = pending.back();
    pending.pop_back();
    if (!needed.insert(name).second) continue;
    for (const LockedPackage* package : by_name[name])
      add_names(package->head().text(), "dependencies", pending);
  }
  return needed;
}

// Nothing if it is for another platform, or for a group or extra.
std::optional<Pin> read_locked(const Reading& reading, const LockedPackage& package) {
  static const RE2 kPoetrySource(R"re(\[package\.source\][^\[]*url = "([^"]+)")re");
  const TomlFile toml(package.head("dependencies = ["));
  const auto holds = [&](auto marker) {
    return marker_holds(toml.text(marker).str(), reading.options.platform, reading.python())
        .value_or(true);
  };
  const auto markers =
      items_of(toml["resolution-markers"] ? toml["resolution-markers"] : toml["markers"]);
  const auto groups = items_of(toml["groups"] ? toml["groups"] : toml["category"]);
  if ((!markers.empty() && std::ranges::none_of(markers, holds)) ||
      (!groups.empty() &&
       std::ranges::none_of(groups, [&](auto each) { return toml.text(each) == "main"; }))) {
    return std::nullopt;
  }
  Pin pin;
  pin.name = package.name;
  pin.written_name = toml.text(toml["name"]);
  pin.locked = toml.text(toml["version"]);
  pin.is_conditional = toml["optional"].value_or(false);
  std::string index = toml.text(toml["source"]["registry"]).str();
  if (index.empty()) spend(package.whole.text().size() * kStepsPerByte);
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
  return pin.name != locked.name ||
         (admits(pin.admitted, locked.locked.str()) && variant_of(pin) == variant_of(locked));
}

}  // namespace

void apply_lock_file(Reading& reading, const SourceFile& lock, const Texts& extras,
                     std::vector<Pin>& pins) {
  const Inclusion inclusion(reading, lock, lock.shown);
  spend(lock.text.size() * kStepsPerByte);
  const std::vector<LockedPackage> packages = list_packages(lock);
  const std::set<std::string> needed = needed_names(packages, extras);
  const std::size_t declared = pins.size();
  std::vector<Pin> others;
  for (const LockedPackage& package : packages) {
    if (!reading.knowledge.catalogue().is_gpu_package(package.name)) continue;
    const std::optional<Pin> locked = read_locked(reading, package);
    if (!locked) continue;
    spend(kStepsPerRecord + (pins.size() + others.size()) * 2 * kStepsPerComparison);
    const auto is_named_alike = [&](const Pin& pin) { return pin.name == package.name; };
    const bool is_admitted =
        std::ranges::all_of(pins, [&](const Pin& pin) { return allows_locked(pin, *locked); });
    for (std::size_t i = 0; i < declared && is_admitted; ++i) {
      if (is_named_alike(pins[i])) pins[i].locked = locked->locked;
    }
    const bool is_needed = needed.empty() ? !locked->is_conditional : needed.contains(package.name);
    if (!is_needed || find_first(pins, is_named_alike) != nullptr) continue;
    // Of several builds, that of the default index is the one for no extra.
    Pin* same = find_first(others, is_named_alike);
    if (same == nullptr) others.push_back(*locked);
    if (same != nullptr && locked->has_default_index) *same = *locked;
  }
  pins.insert(pins.end(), others.begin(), others.end());
}

}  // namespace kernfit
