"""Writes a CUDA library or a wheel of any size from the committed fixtures, for the benchmark."""

import random
import struct
import zipfile
from pathlib import Path

FIXTURE = Path(__file__).resolve().parents[1] / "tests/fixtures/bin/lz4_cuda12.so"
MODULES = 2000
BYTES_EACH = 100_000


def write_library(folder: Path, scale: int) -> list[str]:
    """200 MB x `scale`, with its modules amid other data, all of which has to be searched."""
    fixture = FIXTURE.read_bytes()
    start = fixture.rindex(b"\x50\xed\x55\xba\x01\x00\x10\x00")
    module = fixture[start : start + 16 + struct.unpack_from("<Q", fixture, start + 8)[0]]
    block = module + random.Random(1).randbytes(BYTES_EACH - len(module))
    size = len(block) * MODULES * scale
    names = b"\0.rodata\0"
    # Each is a name, a type, flags, an offset and a size.
    sections = [(0, 0, 0, 0, 0), (0, 3, 0, 64 + size, len(names)), (1, 1, 2, 64, size)]
    with (folder / "libbig.so").open("wb") as file:
        file.write(b"\x7fELF\2\1\1".ljust(16, b"\0"))
        table = 64 + size + len(names)
        file.write(struct.pack("<2HI3QI6H", 3, 62, 1, 0, 0, table, 0, 64, 0, 0, 64, 3, 1))
        file.writelines([block] * (MODULES * scale))
        file.write(names)
        file.writelines(struct.pack("<2IQ8x2Q24x", *each) for each in sections)
    return ["check", str(folder / "libbig.so"), "--gpu", "a100"]


def write_wheel(folder: Path, scale: int) -> list[str]:
    """2,000 members x `scale`, of which one in twenty is a library."""
    path = folder / "big-1.0-py3-none-any.whl"
    library = FIXTURE.read_bytes()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        wheel.writestr("big-1.0.dist-info/METADATA", "Name: big\nVersion: 1.0\n")
        for number in range(100 * scale):
            wheel.writestr(f"big/part{number}/_ops.abi3.so", library)
            for source in range(19):
                wheel.writestr(f"big/part{number}/m{source}.py", "value = 1\n" * 200)
    return ["check", str(path), "--gpu", "a100"]
