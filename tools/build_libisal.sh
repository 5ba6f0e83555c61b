#!/usr/bin/env bash
# Builds ISA-L's inflater and checksums as a static library, in the current folder, and installs it.
# cmake/source_library.cmake calls this, and calls it again whenever this file changes.
set -euo pipefail
(($# == 2)) || { echo "usage: $0 SOURCE PREFIX" >&2 && exit 2; }

# It builds only within its own tree. The result has code for every CPU, and chooses when it runs.
cp -R "$1/." source
MAKEFLAGS= make -C source -f Makefile.unx -j "$(nproc)" lib units="igzip crc" CC="${CC:-cc} -fPIC"
install -D -m 644 source/bin/isa-l.a "$2/lib/libisal.a"
install -D -m 644 -t "$2/include/isa-l" source/include/{crc,igzip_lib,types}.h
