"""Runs the real program for the tests."""

import json
import os
import shutil
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

from schema_check import check_outputs

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / "tests/fixtures/bin"
KERNFIT = os.environ.get("KERNFIT", str(ROOT / "build/kernfit"))
STAND_IN_DRIVER = os.environ.get("STAND_IN_DRIVER", ROOT / "build/tests/libstand_in_driver.so")
SKIPPED = 77


def kernfit(*arguments, env=None, cwd=ROOT, **options):
    """The developer's own variables are kept out. All JSON must fit the schema."""
    # A sanitized build must let the tests set LD_PRELOAD.
    clean = {"PATH": os.defpath, "ASAN_OPTIONS": "verify_asan_link_order=0", "KERNFIT_OFFLINE": "1"}
    run = subprocess.run(
        [options.pop("program", KERNFIT), *map(str, arguments)],
        env=clean | (env or {}),
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=options.pop("timeout", 300),
        check=False,
        **options,
    )
    check_outputs(run.args[1:], run.stdout, cwd)
    return run


def needs(*tools):
    """Skips a test where a tool is absent, except in CI."""
    is_ready = all(map(shutil.which, tools)) or "KERNFIT_REQUIRE_TOOLS" in os.environ
    return unittest.skipUnless(is_ready, "needs " + " and ".join(tools))


def report(*arguments, **options):
    run = kernfit(*arguments, "--json", **options)
    assert run.stdout, run.stderr
    return json.loads(run.stdout)


def result(subject, gpu, *arguments, **options):
    return report("check", subject, "--gpu", gpu, *arguments, **options)["results"][0]


def outcome(subject, gpu, *arguments, **options):
    """Such as "runs", or "fails driver-too-old"."""
    found = result(subject, gpu, *arguments, **options)
    if found["verdict"] in ("runs", "jit", "no-gpu-code"):
        return found["verdict"]
    return f"{found['verdict']} {found['findings'][0]['cause']}"


class TestCase(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp())
        self.addCleanup(shutil.rmtree, self.folder)

    def copy(self, fixture, name=None):
        path = self.folder / (name or fixture)
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(BIN / fixture, path)
        return path

    def project(self, files):
        """A new folder with these files. Texts lose their common indent and first line end."""
        root = Path(tempfile.mkdtemp(dir=self.folder))
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(text, str):
                text = textwrap.dedent(text).removeprefix("\n").encode()
            (root / name).write_bytes(text)
        return root

    def unprivileged(self):
        """The options that run kernfit in this folder as someone other than root."""
        self.folder.chmod(0o755)
        if os.getuid() != 0:
            return {"cwd": self.folder}
        return {"cwd": self.folder, "user": 65534, "program": shutil.copy(KERNFIT, self.folder)}

    def stand_in_machine(self, gpus):
        """The environment of a machine with driver 535.104.05 and these GPUs."""
        libraries = self.folder / "driver"
        libraries.mkdir(exist_ok=True)
        for name in ("libcuda.so.535.104.05", "libnvidia-ml.so.1"):
            shutil.copy(STAND_IN_DRIVER, libraries / name)
        (libraries / "libcuda.so.1").symlink_to("libcuda.so.535.104.05")
        return {
            "LD_LIBRARY_PATH": str(libraries),
            "STAND_IN_GPUS": gpus,
            "STAND_IN_DRIVER": "535.104.05",
        }
