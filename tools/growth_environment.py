"""Writes a virtual environment of any size from the committed fixtures, for the benchmark."""

import re
import subprocess
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "tests/fixtures/bin"
PACKAGES = 200
MODULE = "_C.cpython-311-x86_64-linux-gnu.so"


def linked(source: str, soname: str) -> bytes:
    """A library whose symbols have its name for their version, as the CUDA runtime's do."""
    with tempfile.TemporaryDirectory() as work:
        Path(work, "a.c").write_text(source)
        options = ["-shared", "-fPIC", f"-Wl,-soname,{soname},--default-symver"]
        subprocess.run(["gcc", "a.c", *options], cwd=work, check=True)
        return Path(work, "a.out").read_bytes()


def install(site: Path, name: str, files: dict[str, bytes], requires: list[str]) -> None:
    info = f"{name}-1.0.dist-info"
    fields = [f"Name: {name}", "Version: 1.0", *(f"Requires-Dist: {each}" for each in requires)]
    files = files | {f"{info}/METADATA": "\n".join(fields).encode(), f"{info}/INSTALLER": b"pip\n"}
    record = "".join(f"{path},,{len(data)}\n" for path, data in files.items())
    for path, data in (files | {f"{info}/RECORD": record.encode()}).items():
        (site / path).parent.mkdir(parents=True, exist_ok=True)
        (site / path).write_bytes(data)


def write_environment(folder: Path, scale: int) -> list[str]:
    """Gives kernfit's arguments for 200 x `scale` packages.

    Of every twenty, one has a module with GPU code, one opens a GPU library through ctypes, and
    three have a module without any. The rest are Python alone.
    """
    site = folder / "lib/python3.11/site-packages"
    site.mkdir(parents=True)
    (folder / "pyvenv.cfg").write_text("home = /nowhere\ninclude-system-site-packages = false\n")
    gpu_code = (FIXTURES / "lz4_cuda12.so").read_bytes()
    calls = sorted(set(re.findall(rb"\0((?:__)?cuda[A-Z]\w+)", gpu_code)))
    runtime = linked("".join(f"void {name.decode()}() {{}}" for name in calls), "libcudart.so.12")
    plain = linked("int answer;", MODULE)
    install(site, "nvidia_cuda_runtime_cu12", {"nvidia/lib/libcudart.so.12": runtime}, [])
    for number in range(1, PACKAGES * scale):
        name = f"package{number}"
        files = {f"{name}/part{part}.py": b"import os\n" * 20 for part in range(4)}
        files[f"{name}/__init__.py"] = b""
        requires = [f"package{number // 2}>=1", f"package{number // 3}"] if number > 2 else []
        if number % 20 < 2:
            compiled = f"lib{name}.so" if number % 20 else MODULE
            files[f"{name}/{compiled}"] = gpu_code
            files[f"{name}/__init__.py"] = f"ctypes.CDLL('lib{name}.so')\n".encode()
            requires.append("nvidia-cuda-runtime-cu12")
        elif number % 20 < 5:
            files[f"{name}/{MODULE}"] = plain
        install(site, name, files, requires)
    return ["check", str(folder), "--gpu", "a100", "--driver", "580"]
