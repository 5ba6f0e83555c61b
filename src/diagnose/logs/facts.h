// The drivers, toolkits, packages and circumstances that a log states.
#pragma once

#include <vector>

#include "diagnose/logs/search.h"
#include "knowledge/knowledge.h"

namespace kernfit::diagnose {

// `in_messages` are the known messages, whose values are facts too.
void read_facts(const LogText& log, const std::vector<Match>& in_messages,
                const Knowledge& knowledge, Observations& observations);

}  // namespace kernfit::diagnose
