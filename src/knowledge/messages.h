// Typed access to the tables about logs: signatures_*.toml, diagnoses.toml and log_facts.toml.
// docs/reference/signatures.md explains their fields.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "knowledge/software.h"
#include "model/explanation.h"

namespace kernfit::inline knowledge {

// Conditions joined by "+", each a clue, "!" and a clue, a comparison such as "gpu>=8.0", or
// "caller=" and the start of a module's name.
using Condition = std::string;

// The clues that diagnose/causes/failure.cc works out from facts. All other clues are table rows.
inline constexpr std::array<std::string_view, 12> kDerivedClues = {
    "memory-full",   "memory-free", "memory-held-by-others",
    "size-large",    "size-absurd", "size-over-total",
    "driver-behind", "other-arch",  "extension",
    "amd",           "on-windows",  "driver-suffices"};

// One way in which a cause comes about.
struct Diagnosis {
  std::string id;
  Cause cause = Cause::kNotCompatibility;
  std::string summary;
  std::string test;
  Texts fixes;
  std::vector<std::pair<Condition, std::string>> fixes_if;
  std::vector<Condition> likely_if;
  std::vector<Condition> unlikely_if;
  Texts asks;
};

enum class Weight : std::uint8_t { kRoot, kError, kAfterEffect, kWarning, kHarmless };

struct Signature {
  Texts templates;
  Weight weight = Weight::kError;
  Texts diagnoses;  // likeliest first
  std::vector<std::pair<Condition, Texts>> cases;
  bool is_unsure = false;
  Texts codes;            // "cuda 209"
  std::string numbering;  // for a message that gives only a {code}: "cuda"
};

struct FactRow {
  Texts templates;
  std::string clue;
  std::string package;
  bool is_typed = false;
  Texts libraries;  // that give the clue too, where a process has loaded one
};

struct Placeholder {
  std::string regex;
  std::string otherwise;  // stands in advice where the log gives no value
};

struct Messages {
  static Messages read(const Tables& tables);

  const Diagnosis& diagnosis(const std::string& id) const { return diagnoses.at(id); }

  std::vector<Signature> signatures;
  std::map<std::string, Diagnosis> diagnoses;
  std::vector<FactRow> facts;  // the more exact first
  std::map<std::string, Placeholder> placeholders;
  std::map<std::string, MissingFact> questions;
};

inline constexpr std::size_t kMostChoices = 500;

// "a <b|c>" as "a b" and "a c". It stops at one more than kMostChoices.
Texts expand_choices(std::string_view text);

}  // namespace kernfit::inline knowledge
