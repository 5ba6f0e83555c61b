#pragma once

#include "knowledge/knowledge.h"
#include "knowledge/tables.h"

namespace kernfit::inline knowledge {

// Checks the rest of what the rules take for granted in a row: the form of its texts, and what it
// refers to. The built-in rows are spared this at start-up; a test hands them in as an overlay.
// `knowledge` has been read from `tables`, which gather the problems.
void check_overlay(const Tables& tables, const Knowledge& knowledge);

// Its part for the tables about logs.
void check_overlaid_messages(const Tables& tables, const Messages& messages);

}  // namespace kernfit::inline knowledge
