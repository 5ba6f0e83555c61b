// Who asked for each package of a resolution.
#pragma once

#include "subjects/resolver/replay.h"

namespace kernfit::subjects {

struct Requirers {
  std::set<std::string> packages;
  Location place;  // of the project's requirement that leads to it by the shortest way
  bool is_asked_for = false;
};

// By name. It follows the needs in `facts`, with their extras and markers.
std::map<std::string, Requirers> find_requirers(const Replay& replay,
                                                const std::map<std::string, SharedFacts>& facts,
                                                const Platform& platform);

}  // namespace kernfit::subjects
