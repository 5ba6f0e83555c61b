// A lock file lists the packages for all platforms, extras and groups. Newer formats say on each
// package when it is installed. uv's and the older ones only say what each package needs, so they
// are walked from the project's own requirements, and each marker on the way narrows the Pythons.
#include "subjects/project/syntax/lock_formats.h"

#include <re2/re2.h>

#include <algorithm>
#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/re2_text.h"
#include "base/text.h"
#include "subjects/project/syntax/pip.h"
#include "subjects/project/syntax/toml_file.h"

namespace kernfit::subjects {
namespace {

// The lists of files run to megabytes, so their lines are left blank before parsing.
std::string without_file_lists(std::string_view text, bool keeps_first) {
  std::string kept;
  bool is_in_list = false;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    const bool is_file = is_in_list && line.starts_with('{') && line.ends_with("},");
    if (!is_file || std::exchange(keeps_first, false)) kept += whole;
    kept += '\n';
    is_in_list = line == "wheels = [" || line == "files = [" || (is_in_list && line != "]");
  }
  return kept;
}

struct LockedNeed {
  std::string name;
  Pythons pythons = kAnyPython;
  std::set<std::string> extras = {};
  std::string specifier = {};
  std::string version = {};  // uv gives it where it has locked several
  std::string index = {};
};

class TomlLock {
 public:
  TomlLock(const Reading& reading, const SourceFile& file, const Selection& selection)
      : reading_(reading), file_(file), selection_(selection), in_markers_(selection) {}

  std::vector<LockedPackage> read() {
    read_tables();
    const auto has_groups = [](const Table& table) { return bool(table.node["groups"]); };
    if (is_pylock_ || std::ranges::any_of(tables_, has_groups)) {
      for (Table& table : tables_) table.package.pythons = stated_pythons(table);
    } else {
      walk();
    }
    std::vector<LockedPackage> packages;
    for (const Table& table : tables_) {
      // PDM lists a package once more for the needs of its extras.
      if (!table.node["extras"].is_array()) packages.push_back(table.package);
    }
    return packages;
  }

 private:
  struct Table {
    Table(SourceSpan span, bool is_pylock, Budget& budget)
        : toml(span, without_file_lists(span.text(), is_pylock), budget) {}
    std::string text(TomlNode value) const { return toml.text(value).str(); }

    TomlFile toml;
    TomlNode node;
    LockedPackage package;
    std::map<std::string, Pythons> reached;  // by extra, and "" for the package itself
  };

  // Each package is parsed alone, since toml++ is slow on thousands of tables.
  void read_tables() {
    const std::string key = is_pylock_ ? "packages" : "package";
    const RE2 header(R"((?m)^[ \t]*\[\[[ \t]*["']?)" + key + R"(["']?[ \t]*\]\])", RE2::Latin1);
    const std::string_view text = file_.text;
    const auto find_header = [&](std::size_t from) -> std::size_t {
      re2::StringPiece found;
      return header.Match(piece_of(text), from, text.size(), RE2::UNANCHORED, &found, 1)
                 ? found.data() - text.data()
                 : text.size();
    };
    std::size_t at = find_header(0);
    read_head(TomlFile({&file_, 0, at}, reading_.budget), key);
    while (at < text.size()) {
      const std::size_t begin = std::exchange(at, find_header(at + 1));
      const std::string_view whole = text.substr(begin, at - begin);
      const std::size_t size = std::min(whole.find("\n[metadata"), whole.size() - 1) + 1;
      Table& table = tables_.emplace_back(SourceSpan{&file_, begin, begin + size}, is_pylock_,
                                          reading_.budget);
      table.node = table.toml[key][0];
      describe(table);
      if (is_pylock_ && table.package.index.empty()) find_host(table);
      if (table.package.name.empty())
        throw SyntaxError(file_.place(begin), "a package without a name");
      by_name_[table.package.name].push_back(&table);
    }
  }

  void read_head(const TomlFile& head, const std::string& key) {
    if (head[key][0]) throw SyntaxError(file_.shown, "its packages are not written as tables");
    if (head["requires-python"]) reading_.allow_pythons(head.text(head["requires-python"]).str());
    if (selection_.has_default_groups) in_markers_.groups.merge(head.names(head["default-groups"]));
  }

  static void describe(Table& table) {
    const TomlNode source = table.node["source"];
    LockedPackage& package = table.package;
    package.written_name = table.toml.text(table.node["name"]);
    package.name = normalise_name(package.written_name.str());
    package.version = table.toml.text(table.node["version"]);
    package.is_own = source["editable"] || source["virtual"] || source["directory"] ||
                     source["type"] == "directory" || table.node["directory"] ||
                     table.node["editable"].value_or(false);
    const TomlNode of_poetry = source["type"] == "legacy" ? source["url"] : TomlNode();
    for (const TomlNode index : {source["registry"], table.node["index"], of_poetry}) {
      if (index) package.index = table.toml.text(index);
    }
    if (!package.index.empty() || package.is_own) return;
    for (const TomlNode origin : {source, table.node["archive"], table.node["vcs"], table.node}) {
      for (const std::string_view key : {"url", "path", "git"}) {
        if (!origin[key]) continue;
        package.is_built = !contains(table.text(origin[key]), ".whl");
        if (!package.is_built) package.url = table.toml.text(origin[key]);
      }
    }
  }

  // A package of a pylock.toml need not name its index. Its files then tell where it comes from,
  // and those of the default index are known by the shape of their paths.
  static void find_host(Table& table) {
    static const RE2 kOfDefaultIndex(R"(.*/packages/([0-9a-f]{2}/){2}[0-9a-f]{60}/[^/]+)");
    const TomlNode wheel = table.node["wheels"][0];
    const TomlNode file = wheel ? wheel : table.node["sdist"];
    const Traced address = table.toml.text(file[file["url"] ? "url" : "path"]);
    if (address.empty() || RE2::FullMatch(address.str(), kOfDefaultIndex)) return;
    table.package.is_built = !wheel;
    if (wheel) table.package.url = address;
  }

  Pythons holding(const Table& table, TomlNode marker) const {
    return pythons_where(reading_, table.text(marker), in_markers_);
  }

  Pythons stated_pythons(const Table& table) const {
    if (is_pylock_) return holding(table, table.node["marker"]);
    const TomlNode markers = table.node[table.node["marker"] ? "marker" : "markers"];
    Pythons pythons = 0;
    for (const TomlNode item : items_of(table.node["groups"])) {
      const std::string written = table.text(item);
      const std::string group = normalise_name(written);
      const bool is_chosen =
          group == "main" || group == "default"
              ? selection_.has_main
              : selection_.has_group(group, false) || (is_pdm_ && selection_.has_extra(group));
      if (is_chosen) pythons |= holding(table, markers.is_table() ? markers[written] : markers);
    }
    return pythons;
  }

  void walk() {
    const bool has_root = std::ranges::any_of(tables_, is_root);
    if (!has_root) {
      for (const Wanted& each : reading_.install().requirements) {
        Selection part;
        part.add_extras(Traced(each.extras));
        pending_.push_back(
            {each.name, each.pythons, part.extras, each.specifier, "", each.index.str()});
      }
    }
    std::vector<Table*> projects;
    for (Table& table : tables_) {
      const bool is_chosen = selection_.members.empty()
                                 ? is_root(table) || !has_root || selection_.has_all_members
                                 : selection_.members.contains(table.package.name);
      if (table.package.is_own && is_chosen) projects.push_back(&table);
    }
    start_from(projects);
    for (; !pending_.empty(); pending_.pop_front()) follow(pending_.front());
  }

  static bool is_root(const Table& table) {
    return table.node["source"]["editable"] == "." || table.node["source"]["virtual"] == ".";
  }

  // In uv's markers, the extra cpu of the project lab is "extra-3-lab-cpu".
  void start_from(const std::vector<Table*>& projects) {
    std::vector<std::pair<Table*, TomlNode>> lists;
    in_markers_ = {};
    for (Table* table : projects) {
      const std::string& name = table->package.name;
      const std::string infix = "-" + std::to_string(name.size()) + "-" + name + "-";
      if (selection_.has_main) pending_.push_back({name});
      for (const auto& [extra, list] : entries_of(table->node["optional-dependencies"])) {
        if (!selection_.has_main || !selection_.has_extra(std::string(extra.str()))) continue;
        in_markers_.extras.insert("extra" + infix + std::string(extra.str()));
        lists.emplace_back(table, TomlNode(list));
      }
      for (const auto& [group, list] : entries_of(table->node["dev-dependencies"])) {
        if (!selection_.has_group(std::string(group.str()), false)) continue;
        in_markers_.extras.insert("group" + infix + std::string(group.str()));
        lists.emplace_back(table, TomlNode(list));
      }
      note_own_indexes(*table);
    }
    for (const auto& [table, list] : lists) add_listed_needs(*table, list, kAnyPython);
  }

  void note_own_indexes(const Table& project) {
    for (const TomlNode asked : items_of(project.node["metadata"]["requires-dist"])) {
      if (!asked["index"]) continue;
      for (Table* table : candidates(project.text(asked["name"])))
        table->package.has_own_index = true;
    }
  }

  std::vector<Table*> candidates(const std::string& name) {
    const std::vector<Table*>& found = by_name_[name];
    reading_.budget.charge(1 + found.size() * 8);
    return {found.rbegin(), found.rend()};
  }

  // Of several versions, it takes the one that is installed already, or else the newest that fits.
  void follow(const LockedNeed& need) {
    std::vector<Table*> tables = candidates(need.name);
    std::erase_if(tables, [&](const Table* table) {
      return table->node["extras"].is_array() ||
             (!need.version.empty() &&
              (table->package.version != need.version || table->package.index != need.index));
    });
    std::ranges::stable_sort(tables, {}, [&](const Table* table) {
      reading_.budget.charge_text(need.specifier + table->package.version.str());
      return std::tuple(!admits(need.specifier, table->package.version.str()),
                        (table->package.pythons & need.pythons) == 0,
                        table->package.index != need.index);
    });
    Pythons open = need.pythons;
    for (Table* table : tables) {
      const Pythons pythons = tables.size() > 1 ? open & supported_pythons(*table) : open;
      open &= ~pythons;
      table->package.pythons |= pythons;
      reach(*table, "", pythons);
      for (const std::string& extra : need.extras) reach(*table, extra, pythons);
    }
  }

  Pythons supported_pythons(const Table& table) const {
    if (!table.node["resolution-markers"])
      return reading_.pythons_in(from_poetry(table.text(table.node["python-versions"])));
    Pythons pythons = 0;
    for (const TomlNode marker : items_of(table.node["resolution-markers"]))
      pythons |= holding(table, marker);
    return pythons;
  }

  void reach(Table& table, const std::string& extra, Pythons pythons) {
    reading_.budget.charge(1);
    pythons &= ~table.reached[extra];
    if (pythons == 0) return;
    table.reached[extra] |= pythons;
    const TomlNode needs = table.node["dependencies"];
    if (needs.is_table()) return add_poetry_needs(table, extra, pythons);
    add_listed_needs(table, extra.empty() ? needs : table.node["optional-dependencies"][extra],
                     pythons);
    for (const Table* twin : candidates(table.package.name)) {
      if (twin->toml.names(twin->node["extras"]).contains(extra))
        add_listed_needs(*twin, twin->node["dependencies"], pythons);
    }
  }

  // uv lists tables, and PDM requirements.
  void add_listed_needs(const Table& table, TomlNode list, Pythons pythons) {
    for (const TomlNode item : items_of(list)) {
      if (item.is_table()) {
        pending_.push_back({normalise_name(table.text(item["name"])),
                            pythons & holding(table, item["marker"]),
                            table.toml.names(item["extra"]), "", table.text(item["version"]),
                            table.text(item["source"]["registry"])});
        continue;
      }
      const Traced text = table.toml.text(item);
      Selection part;
      part.add_extras(text.before(";").after("[").before("]"));
      pending_.push_back({normalise_name(name_in_requirement(text.str())),
                          pythons & pythons_where(reading_, text.after(";").str(), {}),
                          part.extras});
    }
  }

  void add_poetry_needs(const Table& table, const std::string& extra, Pythons pythons) {
    std::set<std::string> of_extra;
    for (const auto& [name, list] : entries_of(table.node["extras"])) {
      if (extra.empty() || normalise_name(table.toml.text(name).str()) != extra) continue;
      for (const TomlNode item : items_of(TomlNode(list)))
        of_extra.insert(normalise_name(name_in_requirement(table.text(item))));
    }
    for (const auto& [key, choices] : entries_of(table.node["dependencies"])) {
      const std::string name = normalise_name(table.toml.text(key).str());
      for (const TomlNode choice : items_of(TomlNode(choices))) {
        if (choice["optional"].value_or(false) && !of_extra.contains(name)) continue;
        pending_.push_back(
            {name,
             pythons & pythons_where(reading_, table.text(choice["markers"]), {.extras = {extra}}),
             table.toml.names(choice["extras"]),
             from_poetry(table.text(choice.is_string() ? choice : choice["version"]))});
      }
    }
  }

  const Reading& reading_;
  const SourceFile& file_;
  const Selection& selection_;
  Selection in_markers_;  // the extras and groups, as this format's markers name them
  bool is_pylock_ = file_.path.ends_with(".toml");
  bool is_pdm_ = file_.path.ends_with("pdm.lock");
  std::deque<Table> tables_;
  std::map<std::string, std::vector<Table*>> by_name_;
  std::deque<LockedNeed> pending_;
};

class PipenvLock {
 public:
  PipenvLock(const Reading& reading, const SourceFile& file) : reading_(reading), file_(file) {
    reading.budget.charge_bytes(file.text.size() * 2);
    root_ = nlohmann::json::parse(file.text, nullptr, false);
    if (!root_.is_object()) throw SyntaxError(file.shown, "it is not a JSON object");
  }

  std::vector<LockedPackage> read(const Selection& selection) const {
    std::vector<LockedPackage> packages;
    std::set<std::string> installed;
    for (const auto& [category, entries] : root_.items()) {
      if (category == "_meta" || !entries.is_object()) continue;
      const bool is_chosen =
          category == "default"
              ? selection.has_main
              : selection.has_group(category == "develop" ? "dev" : normalise_name(category),
                                    false);
      std::size_t at = find("\"" + category + "\"", 0);
      for (const auto& [name, entry] : entries.items()) {
        at = find("\"" + name + "\":", at);
        LockedPackage& package = packages.emplace_back(describe(name, entry, at));
        if (is_chosen && installed.insert(package.name).second)
          package.pythons = pythons_where(reading_, text_at(entry, "markers"), selection);
      }
    }
    return packages;
  }

 private:
  static std::string text_at(const nlohmann::json& object, const char* key) {
    return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : "";
  }

  // The parser keeps no places, so each value is sought. Pipenv sorts its keys, as the parser does.
  std::size_t find(const std::string& part, std::size_t from) const {
    const std::size_t at = file_.text.find(part, from);
    reading_.budget.charge_bytes((std::min(at, file_.text.size()) - from) * (1 + part.size() / 64));
    return at == std::string::npos ? from : at;
  }

  Traced traced(const std::string& value, std::size_t from) const {
    return value.empty() ? Traced() : trace(file_, find(value, from), value);
  }

  // A package that names none has the first.
  Traced index_of(const std::string& name) const {
    const nlohmann::json::json_pointer sources("/_meta/sources");
    if (!root_.contains(sources)) return {};
    for (const nlohmann::json& source : root_[sources]) {
      reading_.budget.charge_text(text_at(source, "name"));
      if (name.empty() || text_at(source, "name") == name) return traced(text_at(source, "url"), 0);
    }
    return {};
  }

  LockedPackage describe(const std::string& name, const nlohmann::json& entry,
                         std::size_t at) const {
    LockedPackage package{normalise_name(name), traced(name, at)};
    package.version = traced(text_at(entry, "version"), at).after("==");
    const std::string address = text_at(entry, "file") + text_at(entry, "path");
    if (contains(address, ".whl")) {
      package.url = traced(address, at);
    } else if (package.version.empty() || entry.contains("git") || !address.empty()) {
      (address == "." ? package.is_own : package.is_built) = true;
    } else {
      package.index = index_of(text_at(entry, "index"));
    }
    return package;
  }

  const Reading& reading_;
  const SourceFile& file_;
  nlohmann::json root_;
};

}  // namespace

std::vector<LockedPackage> read_locked_packages(const Reading& reading, const SourceFile& lock,
                                                const Selection& selection) {
  return to_lower(lock.path).ends_with("pipfile.lock") ? PipenvLock(reading, lock).read(selection)
                                                       : TomlLock(reading, lock, selection).read();
}

}  // namespace kernfit::subjects
