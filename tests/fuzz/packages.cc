// Archives, environments and images.
#include <fmt/format.h>

#include "base/text.h"
#include "harness.h"
#include "io/digest.h"
#include "subjects/container/image_stack.h"
#include "subjects/files.h"

namespace kernfit {
namespace {

void check_subject(const std::string& subject, std::string_view input) {
  const Knowledge& knowledge = built_in_knowledge();
  const std::vector<subjects::Subject> one = subjects::recognise({subject}, {});
  const auto* image = std::get_if<subjects::ImageName>(&one.front().kind);
  judge_and_report(image != nullptr ? subjects::read_image(*image, std::nullopt, {}, knowledge)
                                    : subjects::read_files(one, {}, knowledge),
                   target_for(input));
}

FuzzBody check_file_named(const std::string& name) {
  return [name](std::string_view input) {
    check_subject(write_files({{name, std::string(input)}}) + "/" + name, input);
  };
}

// The text "-> TARGET" makes a symbolic link, and "=> TARGET" a hard one.
std::string tar_of(const std::vector<InputFile>& files) {
  constexpr std::size_t kBlock = 512;
  std::string bytes;
  for (const InputFile& file : files) {
    const bool is_link = file.bytes.starts_with("-> ") || file.bytes.starts_with("=> ");
    std::string header(kBlock, '\0');
    const auto put = [&](std::size_t offset, std::string_view text) {
      text.copy(&header[offset], 100);
    };
    put(0, file.name);
    put(124, fmt::format("{:011o}", is_link ? 0 : file.bytes.size()));
    put(148, "        0");
    if (is_link)
      put(156, (file.bytes[0] == '-' ? "2" : "1") + std::string(trim(file.bytes.substr(3))));
    put(257, "ustar  ");
    unsigned sum = 0;
    for (const unsigned char byte : header) sum += byte;
    put(148, fmt::format("{:07o}", sum));
    bytes += header + (is_link ? "" : file.bytes);
    bytes.resize((bytes.size() + kBlock - 1) / kBlock * kBlock);
  }
  return bytes + std::string(2 * kBlock, '\0');
}

// No fuzzer finds a SHA-256, so "<0>" in a document stands for the digest of the first blob, and so
// on. The files up to each one named "layer" make a blob, as does each file named "blob". Those
// named "index.json" and "manifest.json" stand at the archive's top.
void check_image(std::string_view input) {
  std::vector<InputFile> members;
  std::vector<InputFile> outer = {{"oci-layout", "{}"}};
  Texts digests;
  for (InputFile& file : split_input(input, "etc/ld.so.conf")) {
    const bool is_top = file.name == "index.json" || file.name == "manifest.json";
    if (!is_top && file.name != "layer" && file.name != "blob") {
      members.push_back(std::move(file));
      continue;
    }
    for (std::size_t i = 0; i < digests.size(); ++i)
      file.bytes = replace_all(file.bytes, "<" + std::to_string(i) + ">", digests[i]);
    if (file.name == "layer") file.bytes = tar_of(std::exchange(members, {}));
    if (!is_top)
      file.name = "blobs/sha256/" + digests.emplace_back(io::to_hex(io::sha256(file.bytes)));
    outer.push_back(std::move(file));
  }
  check_subject("oci-archive:" + write_files({{"image", tar_of(outer)}}) + "/image", input);
}

const FuzzTarget kZip("zip", check_file_named("ops-1.0-py3-none-any.whl"));
const FuzzTarget kTar("tar", check_file_named("ops.tar"));
const FuzzTarget kSif("sif", check_file_named("image.sif"));
const FuzzTarget kImage("image", check_image);
// In an archive, it leads to none of this machine's libraries and packages.
const FuzzTarget kEnvironment("environment", [](std::string_view input) {
  const std::string tar = tar_of(split_input(input, "pyvenv.cfg"));
  check_subject(write_files({{"env.tar", tar}}) + "/env.tar", input);
});

}  // namespace
}  // namespace kernfit
