// The known messages in a log.
#pragma once

#include <vector>

#include "diagnose/logs/search.h"

namespace kernfit {

// Where messages overlap, the most exact stands. Those that are only source code in a traceback do
// not count.
std::vector<Match> find_messages(const LogText& log, const Messages& messages);

// Each message once.
std::vector<Sighting> list_sightings(const std::vector<Match>& matches, const LogText& log);

}  // namespace kernfit
