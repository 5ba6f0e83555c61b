"""Single files of compiled code."""

import struct

from over_limit import case

GPU = ("--gpu", "a100")
MIB = 1 << 20
PTX = b".version 7.0\n.target sm_80\n"
PROGBITS, SYMTAB, STRTAB = 1, 2, 3


def check(folder, data, name="big.so"):
    (folder / name).write_bytes(data)
    return ["check", name, *GPU]


def module(payload, arch=80, kind=1, unpacked=0):
    """A fatbin of one image, which is in zstd if it has a size when unpacked."""
    packed = (len(payload), 0x8000) if unpacked else (0, 0)
    fields = (kind, 64, len(payload), packed[0], 0, 7, arch, packed[1], unpacked)
    entry = struct.pack("<H2xIQI4x2HI8xQ8xQ", *fields) + payload
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def elf(sections, body=b"", machine=62, count=None):
    """Each section is (type, offset, size, link). The body starts at 64, and names them all."""
    header = b"\x7fELF\2\1\1\0\7".ljust(16, b"\0")
    header += struct.pack("<2HI3QI6H", 3, machine, 1, 0, 0, 64 + len(body), 80, 64, 0, 0, 64, 0, 1)
    rows = [(0, 0, count or len(sections) + 2, 0), (STRTAB, 64, 1, 0), *sections]
    table = (struct.pack("<2I4Q2I2Q", 0, row[0], 2, 0, *row[1:], 0, 0, 0) for row in rows)
    return header + body + b"".join(table)


def sparse(folder, data, size):
    arguments = check(folder, data)
    with (folder / arguments[1]).open("ab") as file:
        file.truncate(size)
    return arguments


def zstd_blanks(start, size):
    """A frame of `start` and then `size` blanks."""
    block = 128 << 10
    runs = [(block << 3 | 2).to_bytes(3, "little") + b" "] * (size // block)
    first = (len(start) << 3).to_bytes(3, "little") + start
    return b"\x28\xb5\x2f\xfd\x00\x58" + first + b"".join(runs) + b"\1\0\0"


@case("big.so: too large: it has over 250,000 GPU modules")
def modules(folder):
    return check(folder, module(b"x", kind=8) * 125_001)


@case("big.so: too large: over 10,000 kinds of module")
def kinds_of_module(folder):
    def of_version(number):
        data = bytearray(module(PTX))
        struct.pack_into("<H", data, 16 + 24, number)
        return data

    return check(folder, b"".join(map(of_version, range(10_001))))


@case("big.so: too large: it claims over 250,000 sections")
def sections(folder):
    return check(folder, elf([], b"\0", count=250_001))


@case("big.so: too large: the table of symbol names is over the limit of 32 MiB")
def table(folder):
    cubin = elf([(SYMTAB, 64, 24, 3), (STRTAB, 0, 33 * MIB, 0)], bytes(24), machine=190)
    return sparse(folder, cubin, 34 * MIB)


@case("big.so: too large: its symbols' names are too long")
def symbols_that_share_one_long_name(folder):
    symbols = struct.pack("<I2BH2Q", 0, 0x12, 0x10, 1, 0, 0) * 100_000
    rows = [(SYMTAB, 65, len(symbols), 3), (STRTAB, 65 + len(symbols), 8 * MIB, 0)]
    return check(folder, elf(rows, b"\0" + symbols + b"k" * (8 * MIB), machine=190))


@case("big.so: too large: it has over 64 GiB of data")
def data(folder):
    return sparse(folder, elf([(PROGBITS, MIB, 64 << 30, 0)], b"\0"), 65 << 30)


@case("big.so: too large: over 16 MiB of kernel names")
def kernel_names(folder):
    return check(folder, PTX + (b".entry " + b"k" * 1000 + b"(){}\n") * 17_000)


@case("big.so: too large: its GPU code unpacks to over 256 MiB", is_large=True)
def many_small_bombs(folder):
    def bomb(number):
        start = PTX + b"// %d\n" % number
        return module(zstd_blanks(start, 2 * MIB), unpacked=len(start) + 2 * MIB)

    return check(folder, b"".join(map(bomb, range(5_000))))


@case("big.so: too large: its GPU code unpacks to over 256 MiB")
def one_large_bomb(folder):
    check(folder, module(zstd_blanks(PTX, 1000 * MIB), unpacked=len(PTX) + 1000 * MIB))
    return ["inspect", "--kernels", "big.so"]
