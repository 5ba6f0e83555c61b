#include "subjects/project/syntax/origins.h"

#include <re2/re2.h>

#include "base/text.h"
#include "subjects/project/syntax/pip.h"

namespace kernfit::subjects {
namespace {

// PEP 440 has no "or". The newest release is tried first, so the highest bound is what matters.
std::string highest_bound(const std::string& alternatives) {
  static const RE2 kBound(R"((?:^|,)(<=?|==)(\d[\d.]*\d|\d)(,|$))");
  std::string highest;
  LibraryVersion release;
  for (const std::string_view each : split(alternatives, '|')) {
    std::string sign;
    std::string version;
    if (!RE2::PartialMatch(std::string(each), kBound, &sign, &version)) return "";
    if (is_older(release_of(version), release) && !highest.empty()) continue;
    release = release_of(version);
    highest = (sign == "<" ? "<" : "<=") + version;
  }
  return highest;
}

void note_built_package(const Reading& reading, const Traced& text, std::optional<Pin>& pin) {
  if (!pin)
    return reading.declaration.add_gap(
        Gap::of_unknown_needs("a package from an address", text.place()));
  pin->index_doubt = "it is built from source";
  reading.install().obstacle = "the package at " + text.place().str() + " is built from source";
}

void add_from_origin(const Reading& reading, const Traced& text, const Origin& origin,
                     std::vector<Pin>& pins) {
  Traced whole = text;
  if (!origin.url.empty()) {
    whole = text.sub(0, text.str().find_first_of("<>=!~;(@"));
    (whole += Traced(" @ ")) += origin.url;
    if (contains(text.str(), ";")) (whole += Traced(" ; ")) += text.after(";");
  }
  std::vector<Wanted>& wanted = reading.install().requirements;
  const std::size_t count = wanted.size();
  std::optional<Pin> pin = parse_requirement(whole, reading);
  if (wanted.size() > count) {
    wanted.back().pythons &= origin.pythons;
    wanted.back().index = origin.index;
    const bool applies = wanted.back().pythons != 0;
    if (applies && origin.is_built) note_built_package(reading, text, pin);
    if (!applies || origin.is_built) wanted.pop_back();
  }
  if (!pin || (pin->pythons &= origin.pythons) == 0) return;
  if (!origin.index.empty()) pin->indexes = {origin.index};
  pin->has_default_index = !is_makers_index(origin.index.str());
  pins.push_back(std::move(*pin));
  check_pin_count(pins.size());
}

}  // namespace

Traced index_named(const TomlFile& toml, TomlNode indexes, const std::string& name) {
  for (const TomlNode index : items_of(name.empty() ? TomlNode() : indexes)) {
    if (to_lower(toml.text(index["name"]).str()) == to_lower(name)) return toml.text(index["url"]);
  }
  return {};
}

Origin origin_in(const TomlFile& toml, TomlNode entry, Pythons pythons, Traced index) {
  Origin origin{pythons, std::move(index)};
  for (const std::string_view key : {"url", "file", "path", "git", "workspace"}) {
    if (!entry[key]) continue;
    const Traced address = toml.text(entry[key]);
    origin.is_built = !contains(address.str(), ".whl");
    if (!origin.is_built) origin.url = address;
  }
  return origin;
}

void add_requirement_from(const Reading& reading, const Traced& text,
                          const std::vector<Origin>& origins, std::vector<Pin>& pins) {
  Pythons open = kAnyPython;
  for (Origin origin : origins) {
    reading.budget.charge_text(text);
    origin.pythons &= open;
    open &= ~origin.pythons;
    if (origin.pythons != 0) add_from_origin(reading, text, origin, pins);
  }
}

void add_table_entry(const Reading& reading, const TomlFile& toml, const Traced& name,
                     TomlNode entry, const Origin& origin, std::vector<Pin>& pins) {
  const Traced written = toml.text(entry.is_string() ? entry : entry["version"]);
  const std::string admitted = from_poetry(written.str());
  const bool has_alternatives = contains(admitted, "|");
  Traced text = name;
  for (const TomlNode extra : items_of(entry["extras"]))
    (text += Traced(text.size() == name.size() ? "[" : ",")) += toml.text(extra);
  if (text.size() > name.size()) text += Traced("]");
  text += Traced(has_alternatives ? highest_bound(admitted) : admitted);
  std::vector<Pin>& bystanders = reading.declaration.bystanders;
  const std::size_t pin_count = pins.size();
  const std::size_t bystander_count = bystanders.size();
  add_requirement_from(reading, text, {origin}, pins);
  if (bystanders.size() > bystander_count) bystanders.back().specifier = written;
  if (pins.size() == pin_count || !origin.url.empty()) return;
  pins.back().specifier = written;
  pins.back().admitted = admitted;
  if (has_alternatives)
    reading.install().obstacle = "the requirement at " + name.place().str() + " has alternatives";
}

}  // namespace kernfit::subjects
