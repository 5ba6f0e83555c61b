#include "subjects/container/credentials.h"

#include "base/text.h"
#include "io/bounded_json.h"
#include "io/digest.h"
#include "io/tree.h"
#include "subjects/container/helper_program.h"

namespace kernfit::subjects {
namespace {

std::vector<std::string> login_files(const io::HttpSettings& settings) {
  const std::string home = settings.first_of({"HOME"});
  const auto below = [&](const char* variable, const std::string& otherwise, const char* name) {
    const std::string folder = settings.first_of({variable});
    return (folder.empty() ? home + otherwise : folder) + name;
  };
  return {settings.first_of({"REGISTRY_AUTH_FILE"}),
          below("DOCKER_CONFIG", "/.docker", "/config.json"),
          below("XDG_RUNTIME_DIR", "/.config", "/containers/auth.json"),
          below("XDG_CONFIG_HOME", "/.config", "/containers/auth.json")};
}

// A key is a host, a host with part of a repository, or an address.
bool is_key_for(std::string key, const std::string& registry, const std::string& repository) {
  if (contains(key, "://")) {
    key.erase(0, key.find("://") + 3);
    key = key.substr(0, key.find('/'));
  }
  if (key == "index." + std::string(kDefaultRegistry)) key = kDefaultRegistry;
  return (registry + "/" + repository + "/").starts_with(key + "/");
}

// That of the longest key, with the key.
std::pair<std::string, io::Json> entry_for(const io::Json& table, const std::string& registry,
                                           const std::string& repository) {
  std::pair<std::string, io::Json> best;
  for (const auto& item : table.items()) {
    if (item.key().size() > best.first.size() && is_key_for(item.key(), registry, repository))
      best = {item.key(), item.value()};
  }
  return best;
}

std::string ask_helper(const std::string& helper, const std::string& server,
                       const io::HttpSettings& settings) {
  if (contains(helper, "/")) throw ReadError("a credential helper's name has a slash");
  // It may ask a server, or the user for a passphrase.
  constexpr int kTimeoutsForHelper = 3;
  const HelperOutcome outcome = run_helper({"docker-credential-" + helper, "get"}, server, settings,
                                           kTimeoutsForHelper * settings.timeout);
  if (!outcome.has_succeeded) return "";  // it has none for this server
  const io::Json answer = io::parse_json(outcome.output);
  return answer.value("Username", "") + ":" + answer.value("Secret", "");
}

std::string login_in(const io::Json& file, const std::string& registry,
                     const std::string& repository, const io::HttpSettings& settings) {
  const auto [key, entry] =
      entry_for(file.value("auths", io::Json::object()), registry, repository);
  const io::Json own_helper =
      entry_for(file.value("credHelpers", io::Json::object()), registry, repository).second;
  const std::string helper =
      own_helper.is_string() ? own_helper.get<std::string>() : file.value("credsStore", "");
  std::string login =
      helper.empty() ? "" : ask_helper(helper, key.empty() ? registry : key, settings);
  if (!login.empty() || !entry.is_object()) return login;
  if (entry.contains("username"))
    return entry.value("username", "") + ":" + entry.value("password", "");
  return io::from_base64(entry.value("auth", ""));
}

}  // namespace

std::string find_login(const std::string& registry, const std::string& repository,
                       const io::HttpSettings& settings) {
  const io::DiskTree disk;
  for (const std::string& path : login_files(settings)) {
    try {
      const std::string text = path.empty() ? "" : disk.text(disk.absolute(path)).value_or("");
      std::string login =
          trim(text).empty() ? "" : login_in(io::parse_json(text), registry, repository, settings);
      if (!login.empty()) return login;
    } catch (const io::Json::exception&) {
      throw ReadError(path + ", or the answer of its credential helper, is not valid");
    } catch (const ReadError& error) {
      throw ReadError(path + ": " + error.what());
    }
  }
  return "";
}

}  // namespace kernfit::subjects
