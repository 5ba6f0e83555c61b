// Works out the lists that a setup.py passes to setup(), as far as its text alone tells them.
#pragma once

#include "subjects/project/syntax/python_statements.h"

namespace kernfit::subjects {

// A string, a flat list of strings, or a dictionary.
struct PythonValue {
  static PythonValue unknown() { return {.is_open = true}; }

  std::vector<Traced> strings = {};
  std::vector<Traced> files = {};  // whose lines are in the list too
  std::vector<std::pair<std::string, PythonValue>> entries = {};
  bool is_string = false;
  bool is_table = false;     // the requirements in `strings`, by their packages' names
  bool is_open = false;      // it may hold more than this
  bool is_filtered = false;  // some packages of `files` are left out

  void add(const PythonValue& more);
  // Unknown if there is none.
  PythonValue entry(const std::string& key) const;
  std::size_t bytes() const;
};

// The keyword arguments, as a dictionary.
PythonValue find_setup_arguments(const std::vector<Statement>& statements, Budget& budget);

}  // namespace kernfit::subjects
