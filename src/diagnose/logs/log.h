// Reads a log of any size into Observations.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

#include "diagnose/logs/excerpt.h"
#include "knowledge/knowledge.h"
#include "model/observations.h"
#include "os/file.h"

namespace kernfit::diagnose {

// The input is empty, or is not text.
class NotALog : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Takes a log piece by piece.
class LogReader {
 public:
  explicit LogReader(const Knowledge& knowledge);

  void add(std::string_view text) { excerpt_.add(text); }
  void hurry(bool is_hurried) { excerpt_.hurry(is_hurried); }
  // A quick test that can be made before finish(). It may give a false yes, but never a false no.
  bool may_show(std::string_view clue) const;
  Observations finish(std::string name);

 private:
  const Knowledge& knowledge_;
  Excerpt excerpt_;
};

// Reads to the end of a file or pipe. Throws NotALog or ReadError.
Observations read_log(const os::File& file, std::string name, const Knowledge& knowledge);

}  // namespace kernfit::diagnose
