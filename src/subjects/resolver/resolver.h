// Tells what an installer would choose, and what those files hold.
//
// uv may build nothing, so by itself it refuses a package that has no wheel, or silently falls back
// to an old release of whatever needs it. Take hydra-core, which needs antlr4-python3-runtime 4.9,
// a source archive. uv's log shows that it passed over that name. The resolver asks again with the
// name allowed from source and its needs stated as none, reads the true needs from the archive that
// uv then chooses, and asks once more if there are any.
#pragma once

#include <memory>
#include <optional>

#include "subjects/project/installed.h"
#include "subjects/request.h"
#include "subjects/resolver/release_list.h"
#include "subjects/resolver/uv.h"

namespace kernfit::subjects {

class Resolver {
 public:
  Resolver(Request request, const Knowledge& knowledge)
      : request_(std::move(request)), knowledge_(knowledge) {}

  const Request& request() const { return request_; }
  // The rest throw IndexError. Once uv has failed, they do so at once.

  Answer solve(Question question);
  std::vector<SharedFacts> facts_of(const std::vector<Release>& releases);
  // For a build such as torch 2.7.1+cu128, the wheel of that release on the user's index, if any.
  std::optional<Release> twin_of(const Release& build, const LibraryVersion& python,
                                 const Platform& platform);
  // Its needs, without NVIDIA's libraries.
  std::optional<Texts> needs_of_twin(const Release& build, const LibraryVersion& python,
                                     const Platform& platform);
  // On the indexes that the set has it from, or else on the user's own.
  const ReleaseList& releases_of(const std::string& name, const InstalledSet& set);
  // The address with which kernfit may ask an index that a subject names, if it may. It is empty
  // where that is the default index, for which the user's own stands.
  std::optional<std::string> permitted(const std::string& address);
  Indexes own_indexes(Installer installer);

 private:
  template <class Action>
  auto guarded(const Action& action);
  Answer solve_with_sources(Question& question);
  bool learn_needs(const Answer& answer, Question& question);
  bool may_be_source(const std::string& name, const Answer& answer) const;
  // An index's own login goes along to its files.
  void add_logins(const Question& question, Answer& answer) const;

  Request request_;
  const Knowledge& knowledge_;
  io::HttpSettings http_;
  std::map<std::string, ReleaseList> lists_;
  std::optional<Uv> uv_;
  std::optional<WheelStore> store_;
  std::optional<IndexError> failure_;
};

}  // namespace kernfit::subjects
