#include "diagnose/logs/log.h"

#include <set>

#include "diagnose/logs/facts.h"
#include "diagnose/logs/json_text.h"
#include "diagnose/logs/occurrences.h"
#include "io/bytes.h"
#include "io/text_stream.h"

namespace kernfit::diagnose {
namespace {

Texts all_phrases(const Messages& messages) {
  std::set<std::string> phrases;
  const auto add = [&](const Texts& templates) {
    for (const std::string& text : templates) {
      for (const std::string& phrase : telling_phrases(text)) phrases.insert(to_lower(phrase));
    }
  };
  for (const Signature& signature : messages.signatures) {
    if (signature.weight != Weight::kHarmless) add(signature.templates);
  }
  for (const FactRow& fact : messages.facts) add(fact.templates);
  return {phrases.begin(), phrases.end()};
}

// A run of zeros counts once: a network file system can leave such holes in a log.
bool is_binary(std::string_view start) {
  start = start.substr(0, 8 * kKiB);
  std::size_t odd = 0;
  std::size_t counted = 0;
  for (std::size_t i = 0; i < start.size(); ++i) {
    if (start[i] == 0 && i > 0 && start[i - 1] == 0) continue;
    ++counted;
    const bool is_control = static_cast<unsigned char>(start[i]) < ' ';
    odd += is_control && !contains("\t\n\r\x1b\b\f\a", start.substr(i, 1)) ? 1 : 0;
  }
  return odd * 20 > counted && (odd > 1 || start.size() < 8 * kKiB);
}

// Refuses endless devices and compression bombs. A pipe, which has no position, is read for as long
// as its writer goes on.
void check_growth(const os::File& file, std::uint64_t text_bytes) {
  constexpr std::uint64_t kAlwaysRead = 1024 * kMiB;
  constexpr std::uint64_t kLargestRatio = 100;
  constexpr std::uint64_t kMostOfDevice = 64 * kMiB;
  if (text_bytes <= kMostOfDevice) return;
  const std::optional<std::uint64_t> stored = file.position();
  if (stored == 0U) throw ReadError("a device that has given more than 64 MiB");
  if (stored && text_bytes > kAlwaysRead && text_bytes / kLargestRatio > *stored)
    throw ReadError(
        "it unpacks to more than 1 GiB and 100 times its size; to read it all the same, pipe it "
        "in");
}

}  // namespace

LogReader::LogReader(const Knowledge& knowledge)
    : knowledge_(knowledge), excerpt_(all_phrases(knowledge.messages())) {}

bool LogReader::may_show(std::string_view clue) const {
  Texts phrases;
  for (const FactRow& fact : knowledge_.messages().facts) {
    for (const std::string& text : fact.clue == clue ? fact.templates : Texts()) {
      for (const std::string& phrase : telling_phrases(text)) phrases.push_back(to_lower(phrase));
    }
  }
  return excerpt_.holds_any(LiteralSet(std::move(phrases)));
}

Observations LogReader::finish(std::string name) {
  const LogText log(excerpt_.finish());
  const std::vector<Match> matches = find_messages(log, knowledge_.messages());
  Observations observations;
  observations.name = std::move(name);
  observations.is_complete = excerpt_.is_complete();
  observations.occurrences = list_occurrences(matches, log);
  read_facts(log, matches, knowledge_, observations);
  return observations;
}

Observations read_log(const os::File& file, std::string name, const Knowledge& knowledge) {
  io::TextStream stream(file);
  std::uint64_t text_bytes = 0;
  const auto next = [&] {
    const std::string_view piece = stream.next();
    text_bytes += piece.size();
    check_growth(file, text_bytes);
    return piece;
  };
  std::string_view text = next();
  if (is_binary(text)) throw NotALog("is binary, not a log; to judge a program, use kernfit check");
  LogReader reader(knowledge);
  if (is_notebook(text)) {
    read_notebook(text, next, [&](std::string_view output) { reader.add(output); });
    return reader.finish(std::move(name));
  }
  bool is_empty = true;
  for (; !text.empty(); text = next()) {
    is_empty = is_empty && trim(text).empty();
    reader.add(text);
  }
  if (is_empty) throw NotALog("is empty");
  return reader.finish(std::move(name));
}

}  // namespace kernfit::diagnose
