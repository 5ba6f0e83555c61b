#include "io/bounded_toml.h"

#include "io/bytes.h"

namespace kernfit::io {

toml::table parse_bounded_toml(std::string_view text) {
  if (text.size() > kMiB) throw TooLarge("it is over 1 MiB");
  if (find_long_toml_key(text))
    throw TooLarge("it is nested too deeply, with a key of over 32 parts");
  return toml::parse(text);
}

}  // namespace kernfit::io
