"""Builds and installs the Python package for the tests, around the program under test."""

import os
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path

from support import KERNFIT, ROOT, SKIPPED

# Debian's own, which its packages of venv and IPython belong to.
PYTHON = "/usr/bin/python3" if Path("/usr/bin/python3").exists() else sys.executable
VERSION = subprocess.check_output([KERNFIT, "--version"], text=True).split()[1]


def run(*command, env=None, **options):
    variables = {"PATH": os.defpath, "PYTHONDONTWRITEBYTECODE": "1", "KERNFIT_OFFLINE": "1"} | (
        env or {}
    )
    options = {"capture_output": True, "text": True, "timeout": 300, "cwd": "/"} | options
    return subprocess.run(list(map(str, command)), env=variables, check=False, **options)


def output(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def needs_module(name):
    """As support.needs, for a module of Python's."""
    is_ready = (
        "KERNFIT_REQUIRE_TOOLS" in os.environ
        or run(PYTHON, "-c", f"import importlib.util as u; assert u.find_spec({name!r})").returncode
        == 0
    )
    return unittest.skipUnless(is_ready, f"needs {name}")


def call_backend(hook, folder, env, root=ROOT):
    """As a front end does."""
    code = f"import backend; print(backend.{hook}({str(folder)!r}))"
    return run(PYTHON, "-c", code, env={"PYTHONPATH": str(root / "packaging")} | env, cwd=root)


def build_wheel(folder):
    done = call_backend("build_wheel", folder, {"KERNFIT_BINARY": str(Path(KERNFIT).absolute())})
    assert done.returncode == 0, done.stderr
    return folder / done.stdout.strip()


def unpack_wheel(wheel, folder):
    """As `pip install --target` does, where there is no pip."""
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    (folder / f"kernfit-{VERSION}.data/scripts").rename(folder / "bin")
    (folder / "bin/kernfit").chmod(0o755)
    return folder


def main():
    """Only the static program is packaged."""
    if os.environ.get("SANITIZED") == "1":
        sys.exit(SKIPPED)
    unittest.main()
