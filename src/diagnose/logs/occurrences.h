// The known messages in a log.
#pragma once

#include <vector>

#include "diagnose/logs/search.h"

namespace kernfit::diagnose {

// Where matches overlap, the most exact one is kept. Messages that appear only in the source code
// of a traceback are left out.
std::vector<Match> find_messages(const LogText& log, const Messages& messages);

// Each message once.
std::vector<Occurrence> list_occurrences(const std::vector<Match>& matches, const LogText& log);

}  // namespace kernfit::diagnose
