#include "readers/conda_metadata.h"

#include <nlohmann/json.hpp>

#include "files/bytes.h"
#include "model/text.h"
#include "readers/library_names.h"

namespace kernfit {
namespace {

using Json = nlohmann::json;

// Nine tenths of a record are the hashes of its files. Finding their end is much quicker than
// parsing them.
std::string without_file_hashes(std::string_view text) {
  const std::size_t key = text.find("\"paths_data\"");
  const std::size_t start = text.find_first_not_of(": \t\n", key + 12);
  if (key == std::string_view::npos || start == std::string_view::npos || text[start] != '{') {
    return std::string(text);
  }
  int depth = 0;
  bool is_quoted = false;
  for (std::size_t i = start; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && text[i] == '{') {
      ++depth;
    } else if (!is_quoted && text[i] == '}' && --depth == 0) {
      return std::string(text.substr(0, start + 1)).append(text.substr(i));
    }
  }
  return std::string(text);
}

bool is_of_interest(std::string_view path) {
  return is_named_like_tool(path) || path.ends_with("/METADATA") || path.ends_with("/PKG-INFO") ||
         path.ends_with(".egg-info") || is_named_like_shared_object(file_name(path));
}

}  // namespace

CondaRecord parse_conda_record(std::string_view text) {
  CondaRecord record;
  try {
    const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
      if (depth > 32) throw ReadError("broken metadata: it is nested too deeply");
      return true;
    };
    const Json json = Json::parse(without_file_hashes(text), limit_depth);
    record.package.name = record.package.conda_name = json.at("name").get<std::string>();
    record.package.version = json.at("version").get<std::string>();
    record.package.installer = Installer::kConda;
    const Json none = Json::array();
    const auto list = [&](const char* key) -> const Json& {
      return json.contains(key) ? json[key] : none;
    };
    for (const Json& item : list("depends")) {
      const auto& dependency = item.get_ref<const std::string&>();
      const std::string name = dependency.substr(0, dependency.find_first_of(" =<>"));
      record.package.requirements.push_back({normalise_name(name), ""});
      record.depends_on_cuda = record.depends_on_cuda || contains(name, "cuda");
    }
    for (const Json& item : list("files")) {
      const auto& path = item.get_ref<const std::string&>();
      if (is_of_interest(path)) record.files.push_back(replace_all(path, "\\", "/"));
    }
  } catch (const Json::parse_error&) {
    throw ReadError("broken metadata: it is not valid JSON");
  } catch (const Json::exception&) {
    throw ReadError("broken metadata: its name, version, depends or files are not as conda writes");
  }
  return record;
}

}  // namespace kernfit
