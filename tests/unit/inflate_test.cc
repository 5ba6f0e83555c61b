#include "io/inflate.h"

#include <gtest/gtest.h>
#include <zlib.h>

#include <random>

namespace kernfit::io {
namespace {

// With every optional field of the header.
std::string gzip_of(std::string text, int level) {
  z_stream state{};
  deflateInit2(&state, level, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string field = "weights.tar";
  gz_header header{};
  header.name = header.comment = header.extra = reinterpret_cast<Bytef*>(field.data());
  header.extra_len = field.size();
  header.hcrc = 1;
  deflateSetHeader(&state, &header);
  std::string packed(deflateBound(&state, text.size()) + 64, '\0');
  state.next_in = reinterpret_cast<Bytef*>(text.data());
  state.avail_in = text.size();
  state.next_out = reinterpret_cast<Bytef*>(packed.data());
  state.avail_out = packed.size();
  deflate(&state, Z_FINISH);
  packed.resize(state.total_out);
  deflateEnd(&state);
  return packed;
}

std::string gunzip_in_pieces(std::string_view packed, std::size_t in, std::size_t out) {
  Inflater inflater(Inflater::Wrapper::kGzip, [&] {
    const std::string_view next = packed.substr(0, in);
    packed.remove_prefix(next.size());
    return next;
  });
  std::string text;
  std::string block(out, '\0');
  while (const std::size_t got = inflater.read(block)) text.append(block, 0, got);
  return text;
}

std::string text_with_repeats(std::size_t size, std::mt19937& random) {
  std::string text;
  while (text.size() < size) {
    text += static_cast<char>(random());
    if (random() % 4 == 0) text += text.substr(random() % text.size(), random() % 300);
  }
  return text;
}

TEST(Inflater, GivesWhatZlibPackedInPiecesOfAnySize) {
  std::mt19937 random(18);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 60; ++round) {
    const std::string first = text_with_repeats(random() % 200'000, random);
    const std::string second = text_with_repeats(random() % 100, random);
    const std::string packed =
        gzip_of(first, round % 10) + gzip_of(second, 6) + std::string(9, '\0');
    EXPECT_TRUE(gunzip_in_pieces(packed, 1U << round % 17, 1U << random() % 19) == first + second)
        << round;
  }
}

TEST(Inflater, ReadsPastPaddingAndRefusesUnknownFlags) {
  std::string packed = gzip_of("one ", 6) + std::string(700, '\0') + gzip_of("two", 6);
  EXPECT_EQ(gunzip_in_pieces(packed, 100, 100), "one two");
  const std::string empty("\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0", 20);
  EXPECT_EQ(gunzip_in_pieces(empty, 3, 100), "");
  EXPECT_THROW(gunzip_in_pieces(std::string(empty).replace(3, 1, " "), 3, 100), BadCompression);
}

TEST(Inflater, RefusesEveryCutAndGivesNoWrongBytes) {
  std::mt19937 random(18);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::string text = text_with_repeats(9000, random);
  const std::string packed = gzip_of(text, 6);
  for (std::size_t at = 0; at < packed.size(); ++at) {
    EXPECT_THROW(gunzip_in_pieces(packed.substr(0, at), 100, 4096), BadCompression) << at;
    std::string damaged = packed;
    damaged[at] = static_cast<char>(damaged[at] ^ 1 << at % 8);
    std::string result = text;
    try {
      result = gunzip_in_pieces(damaged, 100, 4096);
    } catch (const BadCompression&) {
      continue;
    }
    EXPECT_TRUE(result == text) << at;
  }
}

}  // namespace
}  // namespace kernfit::io
