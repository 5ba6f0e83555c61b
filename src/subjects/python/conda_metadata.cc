#include "subjects/python/conda_metadata.h"

#include "base/text.h"
#include "io/bounded_json.h"
#include "io/bytes.h"
#include "subjects/binaries/library_names.h"
#include "subjects/python/metadata_limits.h"

namespace kernfit::subjects {
namespace {

bool is_of_interest(std::string_view path) {
  return is_named_like_tool(path) || path.ends_with("/METADATA") || path.ends_with("/PKG-INFO") ||
         path.ends_with(".egg-info") || is_named_like_shared_object(file_name(path));
}

// "__cuda >=12.8" or "__cuda>=12,<13". conda gives that virtual package the driver's CUDA release.
void note_driver(std::string_view dependency, Package& package) {
  constexpr std::string_view kName = "__cuda";
  if (!dependency.starts_with(kName)) return;
  const std::string_view bounds = trim(dependency.substr(kName.size()));
  if (!bounds.starts_with(">=") || contains(bounds, "|")) return;
  const std::vector<int> parts = release_of(trim(bounds.substr(2))).parts;
  if (!parts.empty()) package.driver_cuda = {parts[0], parts.size() > 1 ? parts[1] : 0};
}

}  // namespace

CondaRecord parse_conda_record(std::string_view text) {
  CondaRecord record;
  try {
    // Nine tenths of a record are the hashes of its files. Finding their end is much quicker than
    // parsing them.
    const io::Json json =
        io::parse_json(io::with_container_emptied(text, io::json_container_at(text, "paths_data")));
    record.package.name = record.package.conda_name = json.at("name").get<std::string>();
    record.package.version = json.at("version").get<std::string>();
    record.package.installer = Installer::kConda;
    const io::Json none = io::Json::array();
    const auto list = [&](const char* key) -> const io::Json& {
      return json.contains(key) ? json[key] : none;
    };
    for (const io::Json& item : list("depends")) {
      const auto& dependency = item.get_ref<const std::string&>();
      const std::string name = dependency.substr(0, dependency.find_first_of(" =<>"));
      record.package.requirements.push_back({normalise_name(name), ""});
      record.depends_on_cuda = record.depends_on_cuda || contains(name, "cuda");
    }
    for (const char* key : {"depends", "constrains"}) {
      for (const io::Json& item : list(key)) {
        if (item.is_string()) note_driver(item.get_ref<const std::string&>(), record.package);
      }
    }
    for (const io::Json& item : list("files")) {
      const auto& path = item.get_ref<const std::string&>();
      require_short_path(path);
      if (is_of_interest(path)) record.files.push_back(replace_all(path, "\\", "/"));
    }
  } catch (const io::Json::parse_error&) {
    throw ReadError("broken metadata: it is not valid JSON");
  } catch (const io::Json::exception&) {
    throw ReadError("broken metadata: its name, version, depends or files are not as conda writes");
  }
  require_modest_package(record.package);
  return record;
}

}  // namespace kernfit::subjects
