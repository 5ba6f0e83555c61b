// Holds the inflater against zlib: a sound stream gives the same bytes, and a cut one an error.
#include "io/inflate.h"

#include <zlib.h>

#include <cstdlib>
#include <optional>

#include "base/sizes.h"
#include "harness.h"

namespace kernfit {
namespace {

constexpr std::size_t kMostInflated = 4 * kMiB;

// The first member. Nothing if it is damaged or too long.
std::optional<std::string> inflate_with_zlib(std::string_view input, std::size_t& used) {
  z_stream state{};
  inflateInit2(&state, 16 + MAX_WBITS);
  static std::string output(kMostInflated, '\0');
  state.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(input.data()));
  state.avail_in = input.size();
  state.next_out = reinterpret_cast<Bytef*>(output.data());
  state.avail_out = output.size();
  const bool is_whole = inflate(&state, Z_FINISH) == Z_STREAM_END;
  used = state.total_in;
  inflateEnd(&state);
  return is_whole ? std::optional(output.substr(0, state.total_out)) : std::nullopt;
}

// Input and output come in pieces of exactly that size, so that a sanitizer sees any overrun.
std::optional<std::string> inflate_in_pieces(std::string_view input, io::Inflater::Wrapper wrapper,
                                             std::size_t piece) {
  std::vector<char> held;
  io::Inflater inflater(wrapper, [&] {
    const std::string_view next = input.substr(0, piece);
    input.remove_prefix(next.size());
    held = std::vector<char>(next.begin(), next.end());
    return std::string_view(held.data(), held.size());
  });
  std::string output;
  std::vector<char> block(piece);
  try {
    while (const std::size_t got = inflater.read(block)) {
      if (output.append(block.data(), got).size() > kMostInflated) return std::nullopt;
    }
  } catch (const io::BadCompression&) {
    return std::nullopt;
  }
  return output;
}

void compare_inflaters(std::string_view input) {
  constexpr std::size_t kGzipHeader = 10;
  const std::size_t piece = std::size_t{1} << input.size() % 19;
  inflate_in_pieces(input.substr(std::min(kGzipHeader, input.size())), io::Inflater::Wrapper::kNone,
                    piece);
  std::size_t used = 0;
  const std::optional<std::string> expected = inflate_with_zlib(input, used);
  if (!expected) {
    // ISA-L accepts a few streams that zlib does not, but only if their CRC is right.
    inflate_in_pieces(input, io::Inflater::Wrapper::kGzip, piece);
    return;
  }
  const std::string_view member = input.substr(0, used);
  if (inflate_in_pieces(member, io::Inflater::Wrapper::kGzip, piece) != expected ||
      inflate_in_pieces(member.substr(0, piece % used), io::Inflater::Wrapper::kGzip, piece))
    std::abort();
}

const FuzzTarget kInflate("inflate", compare_inflaters);

}  // namespace
}  // namespace kernfit
