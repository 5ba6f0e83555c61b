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

// Symbols take most of the room, and only those of CUDA's libraries, of a framework's and of what
// links either are ever compared.
void drop_unused_symbols(WheelFacts& facts, const kernfit::Software& software) {
  const auto is_compared = [&](std::string_view name) {
    return software.family_of_file(name) != nullptr ||
           software.framework_providing(std::string(name)) != nullptr;
  };
  for (kernfit::subjects::WheelMember& member : facts.members) {
    if (!member.code || !member.code->symbols || !member.code->file.binary) continue;
    const kernfit::Binary& binary = *member.code->file.binary;
    if (!binary.is_built_with_cuda() && !is_compared(kernfit::file_name(member.path)) &&
        std::ranges::none_of(binary.needed, is_compared))
      member.code->symbols.emplace();
  }
}

void pack(const std::string& folder, const std::string& output) {
  const kernfit::Knowledge knowledge;
  std::map<std::pair<std::string, std::string>, WheelFacts> wheels;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().stem();
    // kernfit reads only the metadata of these.
    if (knowledge.catalogue().is_plain_package(
            kernfit::normalise_name(name.substr(0, name.find('-')))))
      continue;
    const kernfit::io::File file(entry.path());
    WheelFacts& facts = wheels[{name, entry.path().extension().string().substr(1)}];
    facts = kernfit::subjects::load_wheel_facts(file.head(file.size()));
    drop_unused_symbols(facts, knowledge.software());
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
