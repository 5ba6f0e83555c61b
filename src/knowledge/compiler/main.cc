// Runs during the build: table_compiler data/gpus.toml gpus.table
#include <fstream>
#include <iostream>
#include <sstream>

#include "base/text.h"
#include "knowledge/rows/flatten.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    std::ifstream in;
    in.exceptions(std::ios::failbit);
    in.open(argv[1]);
    std::ostringstream text;
    text << in.rdbuf();
    // Messages must tell its rows from those of an overlay's file of the same name.
    const std::string name = "built-in " + std::string(kernfit::file_name(argv[1]));
    kernfit::Problems problems;
    const std::string flat =
        kernfit::flatten_table(name, text.str(), kernfit::SourceRule::kRequired, problems);
    problems.throw_any();
    return (std::ofstream(argv[2], std::ios::binary) << flat).flush() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
