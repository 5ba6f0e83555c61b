// Runs `uv pip compile`. It works in a private folder, on files that kernfit wrote, with few of the
// user's variables, and may neither build a package nor download a Python.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/cache.h"
#include "subjects/resolver/user_indexes.h"
#include "subjects/wheels/wheel_store.h"

namespace kernfit::subjects {

// The resolver could not be asked, or gave no answer.
class IndexError : public ReadError {
 public:
  IndexError(const std::string& message, bool absent) : ReadError(message), is_absent(absent) {}

  bool is_absent;  // there is no uv or no network, rather than an index that fails
};

struct Question {
  // Lines as in a requirements file, without markers and options.
  Texts requirements;
  Texts constraints;
  Texts overrides;
  Texts excluded;  // names that are ignored wherever they are needed
  Indexes indexes;
  std::map<std::string, std::string> index_of;  // for the names that only one index may serve
  bool merges_indexes = true;
  bool allows_prereleases = false;
  bool skips_needs = false;
  std::string resolution;
  std::string exclude_newer;
  LibraryVersion python;
  Platform platform;
  std::vector<Release> installed;  // these are kept if they will do
  // The names that are taken from source, each with the needs of its releases as far as known.
  std::map<std::string, std::map<std::string, Texts>> from_source;
};

struct Answer {
  std::vector<Release> releases;
  std::string refusal;  // uv's reason, if there is no solution
  // The names of which uv passed over a release that it could not use, as one without a wheel.
  std::set<std::string> passed_over;
};

class Uv {
 public:
  // Throws IndexError if there is no uv, or no Python for it.
  explicit Uv(const io::HttpSettings& http);

  // An answer is reused for ten minutes. Throws IndexError.
  Answer compile(const Question& question);
  // The address of the index that uv asks by default. Finding it takes no request.
  const std::string& default_index();

 private:
  using Files = std::map<std::string, std::string>;
  struct Run {
    bool has_succeeded = false;
    std::string log;
    std::string output;
  };

  Run run(const Texts& options, const Files& files, const std::string& output) const;
  std::string ask(const Texts& options, const Files& files) const;

  io::HttpSettings http_;
  std::string program_;
  std::string python_;
  io::Cache answers_;
  std::optional<std::string> default_index_;
};

}  // namespace kernfit::subjects
