"""Builds the program, or examines a given one. As a script, it builds one at the path named."""

import os
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from project import ROOT, PackagingError, output_of, version

_CPUS = {62: "x86_64", 183: "aarch64"}
_ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_PT_INTERP = 3


def _advice() -> str:
    missing = (output_of("bash", ROOT / "tools/install_packages.sh", "--missing") or "").split()
    if not missing:
        cause = "kernfit could not be built: see the messages above."
    elif shutil.which("apt-get"):
        cause = (
            "Building kernfit needs system packages, which pip cannot install. Run `make deps` in "
            f"a clone, or as root:\n\n  apt-get install {' '.join(missing)}\n"
        )
    else:
        cause = (
            "Building kernfit needs C++20 and static libraries: the likes of these packages, "
            f"which `make deps` installs on Debian.\n\n  {' '.join(missing)}\n"
            "\nIt also needs the sources of curl and ISA-L: set KERNFIT_CURL_SOURCE and "
            "KERNFIT_ISAL_SOURCE to those folders."
        )
    return (
        f"{cause}\nWithout root, install the wheel that `make dist` leaves on another machine, "
        "or set KERNFIT_BINARY to a kernfit program."
    )


def build(destination: Path) -> None:
    """Leaves a stripped program there, and nothing among the sources."""
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(len(os.sched_getaffinity(0)))
    # With each layer as one file, the build takes a third of the time.
    unity = ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0"]
    with tempfile.TemporaryDirectory(prefix="kernfit-build-") as folder:
        steps = [
            ["cmake", "--preset", "release", "-B", folder, "-DKERNFIT_TESTS=OFF", *unity],
            ["cmake", "--build", folder, "--parallel", jobs, "--target", "kernfit"],
            ["strip", "-o", str(destination.absolute()), f"{folder}/kernfit"],
        ]
        try:
            for step in steps:
                subprocess.run(step, cwd=ROOT, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise PackagingError(f"{error}\n\n{_advice()}") from None


def portable_cpu(program: Path) -> str:
    """The processor that it is for. Refuses a program of which a package's tags would be untrue."""
    try:
        data = program.read_bytes()
        if not data.startswith(_ELF64_LITTLE_ENDIAN):
            raise PackagingError(f"{program}: not a 64-bit Linux program")
        machine, start, size, count = struct.unpack_from("<18xH12xQ14xHH", data)
        segments = [struct.unpack_from("<I", data, start + i * size)[0] for i in range(count)]
    except OSError as error:
        raise PackagingError(f"{program}: {error.strerror}") from None
    except (struct.error, OverflowError):
        raise PackagingError(f"{program}: the file is cut short") from None
    if _PT_INTERP in segments:
        raise PackagingError(f"{program}: not linked statically, so it would not be portable")
    if machine not in _CPUS:
        raise PackagingError(f"{program}: kernfit is packaged only for x86_64 and aarch64")
    stated = (output_of(program, "--version") or "").partition("\n")[0]
    if stated != f"kernfit {version()}":
        problem = f"it is {stated}" if stated else "it does not run here"
        raise PackagingError(f"{program}: kernfit {version()} is needed, but {problem}")
    return _CPUS[machine]


if __name__ == "__main__":
    try:
        build(Path(sys.argv[1]))
    except PackagingError as error:
        sys.exit(str(error))
