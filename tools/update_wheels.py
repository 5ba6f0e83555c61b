"""Makes data/wheels.facts: what kernfit needs to know of the large wheels that most projects share.

It resolves each set below with uv, downloads each large wheel once, checks its SHA-256, and has
wheel_packer read it. Facts stay in FOLDER, so a later run downloads only what is new. Empty that
folder whenever the readers of binaries, or the tables that they use, have changed.

    cmake --build build --target wheel_packer
    python3 tools/update_wheels.py build FOLDER
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import tomllib

OUTPUT = Path(__file__).resolve().parent.parent / "data/wheels.facts"
MOST_BYTES = 5_000_000
SMALLEST_WHEEL = 20 << 20

# Requirements, each with the minor releases of Python 3 that it is resolved for.
SETS = [
    ("ultralytics", (10, 11, 12, 13, 14)),
    ("torch==2.15.*", (12,)),
    ("torch==2.14.*", (11, 12)),
    ("torch==2.13.*", (12,)),
    ("torch==2.12.*", (12,)),
    ("torch==2.11.*", (12,)),
    ("torch==2.10.*", (12,)),
    ("torch==2.9.*", (12,)),
    ("torch==2.8.*", (12,)),
    ("torch==2.7.*", (12,)),
    ("torch==2.6.*", (11, 12)),
    ("jax[cuda12]", (11, 12)),
    ("tensorflow[and-cuda]", (11, 12)),
    ("vllm", (12,)),
    ("faster-whisper onnxruntime-gpu cupy-cuda12x bitsandbytes", (11, 12)),
]


def large_wheels(uv: str, requirements: str, minor: int) -> dict[str, str]:
    """Their addresses, by their SHA-256."""
    command = [uv, "pip", "compile", "-", "--quiet", "--format=pylock.toml", "--only-binary=:all:"]
    command += ["--no-python-downloads", f"--python={sys.executable}"]
    command += [f"--python-version=3.{minor}.99", "--python-platform=x86_64-manylinux_2_39"]
    lock = subprocess.check_output(command, input=requirements.replace(" ", "\n"), text=True)
    return {
        wheel["hashes"]["sha256"]: wheel["url"]
        for package in tomllib.loads(lock)["packages"]
        for wheel in package["wheels"]
        if wheel["size"] >= SMALLEST_WHEEL
    }


def read(packer: Path, folder: Path, sha256: str, address: str) -> None:
    name = urllib.parse.unquote(address.rpartition("/")[2])
    if (folder / f"{name}.{sha256}").exists():
        return
    print(name, flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        wheel = Path(scratch, name)
        with urllib.request.urlopen(address) as response, wheel.open("wb") as file:
            shutil.copyfileobj(response, file)
        subprocess.run([packer, "read", wheel, sha256, folder], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("build", type=Path, help="the folder with wheel_packer and uv")
    parser.add_argument("folder", type=Path, help="where the facts of each wheel are kept")
    arguments = parser.parse_args()
    packer, folder = arguments.build / "wheel_packer", arguments.folder
    folder.mkdir(parents=True, exist_ok=True)

    wheels: dict[str, str] = {}
    for requirements, minors in SETS:
        for minor in minors:
            wheels |= large_wheels(str(arguments.build / "uv"), requirements, minor)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda sha256: read(packer, folder, sha256, wheels[sha256]), wheels))
    for facts in folder.glob("*.whl.*"):
        if facts.suffix[1:] not in wheels:
            facts.unlink()
    subprocess.run([packer, "pack", folder, OUTPUT], check=True)
    size = OUTPUT.stat().st_size
    print(f"{OUTPUT.name} has {size:,} bytes")
    if size > MOST_BYTES:
        raise SystemExit(f"that is over {MOST_BYTES:,}: take the oldest sets out")


if __name__ == "__main__":
    main()
