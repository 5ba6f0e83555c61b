// Makes data/wheels.facts, for tools/update_wheels.py.
//
//   wheel_packer read WHEEL SHA256 FOLDER   leaves the facts of a downloaded wheel in the folder
//   wheel_packer pack FOLDER FILE           packs all that are there
#include <filesystem>
#include <fstream>
#include <iostream>

#include "base/text.h"
#include "io/file.h"
#include "subjects/wheels/wheel_store.h"

namespace {

using kernfit::subjects::WheelFacts;

void read(const std::string& wheel, const std::string& sha256, const std::string& folder) {
  const kernfit::io::File file(wheel);
  kernfit::subjects::require_sha256(file, sha256);
  const WheelFacts facts = kernfit::subjects::read_wheel(file, true, kernfit::Knowledge());
  std::ofstream(folder + "/" + std::string(kernfit::file_name(wheel)) + "." + sha256,
                std::ios::binary)
      << kernfit::subjects::store_wheel_facts(facts);
}

void pack(const std::string& folder, const std::string& output) {
  std::map<std::pair<std::string, std::string>, WheelFacts> wheels;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const kernfit::io::File file(entry.path());
    wheels[{entry.path().stem(), entry.path().extension().string().substr(1)}] =
        kernfit::subjects::load_wheel_facts(file.head(file.size()));
  }
  std::ofstream(output, std::ios::binary) << kernfit::subjects::ShippedFacts::pack(wheels);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (words.at(0) == "read") {
      read(words.at(1), words.at(2), words.at(3));
    } else {
      pack(words.at(1), words.at(2));
    }
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "wheel_packer: " << error.what() << "\n";
    return 1;
  }
}
