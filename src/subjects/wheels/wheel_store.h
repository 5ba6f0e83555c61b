// Gives the facts about a file on an index: from those that kernfit ships, else from the cache,
// else by reading the parts of the file that matter.
#pragma once

#include <memory>
#include <semaphore>
#include <string>
#include <vector>

#include "io/cache.h"
#include "io/net/http.h"
#include "subjects/wheels/shipped_facts.h"

namespace kernfit::subjects {

// One release of a package, as an index offers it.
struct Release {
  enum class Form : std::uint8_t {
    kWheel,
    kSource,
    kStated,     // it comes from elsewhere, and the catalogue tells what it holds
    kInstalled,  // in the environment that a fix is tried on
  };

  std::string name;  // normalised
  std::string version;
  Form form = Form::kWheel;
  std::string address = {};         // or a path
  std::string sha256 = {};          // in hex; an index need not state it
  std::uint64_t size = 0;           // likewise
  std::optional<Texts> needs = {};  // of one that no index is asked for, if they are known
};

using SharedFacts = std::shared_ptr<const WheelFacts>;

class WheelStore {
 public:
  WheelStore(io::HttpSettings http, const Knowledge& knowledge);

  // In the same order. Throws ReadError, which names the file.
  std::vector<SharedFacts> facts_of(const std::vector<Release>& releases);
  // Its Requires-Dist alone, which spares reading its code. Throws likewise.
  Texts needs_of(const Release& release) { return find_or_read(release, false)->needs; }

 private:
  SharedFacts find_or_read(const Release& release, bool reads_code);
  WheelFacts read(const Release& release, bool reads_code);

  io::HttpSettings http_;
  const Knowledge& knowledge_;
  ShippedFacts shipped_;
  io::Cache cache_;
  std::map<std::string, SharedFacts> known_;  // by address
  // Each large wheel that is being read holds tens of MiB, and keeps a core busy.
  std::counting_semaphore<> large_reads_{2};
};

// Throws ReadError if the digest differs.
void require_sha256(const io::ByteSource& source, const std::string& expected);

}  // namespace kernfit::subjects
