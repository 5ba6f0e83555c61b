// The known messages in a log.
#pragma once

#include <vector>

#include "diagnose/logs/search.h"

namespace kernfit::diagnose {

// Where messages overlap, the most exact stands. Those that are only source code in a traceback do
// not count.
std::vector<Match> find_messages(const LogText& log, const Messages& messages);

// Each message once.
std::vector<Occurrence> list_occurrences(const std::vector<Match>& matches, const LogText& log);

}  // namespace kernfit::diagnose
