"""Zip and tar files."""

import bz2
import gzip
import lzma
import struct
import tarfile
import zipfile

from over_limit import case
from over_limit.binaries import MIB, check, zstd_blanks

BOMB = "an archive bomb. It unpacks to 1 GiB or more, at over 100 times its size"


def header(name, size=0, kind=tarfile.REGTYPE):
    info = tarfile.TarInfo(name)
    info.size, info.type = size, kind
    return info.tobuf(tarfile.GNU_FORMAT)


def bomb_in(folder, compress):
    """Each of these formats lets streams follow each other."""
    return check(
        folder, compress(header("a.so", 8 << 30)) + compress(bytes(8 * MIB)) * 1024, "b.tar"
    )


@case(BOMB, is_large=True)
def gzip_bomb(folder):
    return bomb_in(folder, gzip.compress)


@case(BOMB, is_large=True)
def bzip2_bomb(folder):
    return bomb_in(folder, bz2.compress)


@case(BOMB, is_large=True)
def xz_bomb(folder):
    return bomb_in(folder, lambda data: lzma.compress(data, preset=0))


@case(BOMB, is_large=True)
def zstd_bomb(folder):
    return check(folder, zstd_blanks(header("a.so", 8 << 30), 8 << 30), "b.tar")


@case(BOMB)
def zip_bomb(folder):
    with zipfile.ZipFile(folder / "b.zip", "w") as archive:
        archive.writestr("a.so", "")
        archive.filelist[0].file_size = 8 << 30
    return ["check", "b.zip", "--gpu", "a100"]


@case("b.tar: an archive bomb. It unpacks to over 256 GiB")
def size(folder):
    return check(folder, header("a.so", 257 << 30) + bytes(1024), "b.tar")


@case("b.tar: too large: it has over 1,000,000 members", is_large=True)
def members(folder):
    return check(folder, gzip.compress(header("a.txt") * 10_000) * 101, "b.tar")


@case("b.tar: too large: the names of its members are too long")
def long_name(folder):
    return check(folder, header("a" * 4097) + bytes(1024), "b.tar")


@case("b.tar: too large: the names of its members are too long", is_large=True)
def all_names(folder):
    return check(folder, gzip.compress(header("a" * 4000 + ".txt") * 1000) * 34, "b.tar")


@case("b.tar: too large: it has too many folders and links", is_large=True)
def folders(folder):
    deep = (header(f"{number}/" + "a/" * 2000 + "a.txt") for number in range(100))
    return check(folder, b"".join(deep) + bytes(1024), "b.tar")


@case("b.zip: too large: its directory is over the limit of 32 MiB")
def zip_directory(folder):
    end = struct.pack("<4s8x2I2x", b"PK\5\6", 33 * MIB, 0)
    return check(folder, b"PK\3\4" + bytes(33 * MIB) + end, "b.zip")
