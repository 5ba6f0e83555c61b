"""Installs kernfit under a real Python 3.6, also with Ubuntu 18.04's pip 9."""

import os
from pathlib import Path

from installed import build_wheel, output, run
from support import KERNFIT, ROOT, TestCase

REAL = Path(os.environ["KERNFIT_REAL"])
SCRIPT = """
import pickle, sys, kernfit
print(sys.version_info[:2], kernfit.check(gpu="t4").verdict)
print(kernfit.check(sys.argv[1], gpu="1080ti").findings[0].cause)
print(kernfit.explain("\\u00e9\\nRuntimeError: CUDA error: out of memory").cause)
try:
    kernfit.preflight(sys.argv[1])
except kernfit.PreflightError as error:
    print(pickle.loads(pickle.dumps(error)).report.results[0].capability)
"""


class Python36(TestCase):
    def setUp(self):
        super().setUp()
        output(REAL / "python3.6/bin/python", "-m", "venv", "--without-pip", self.folder / "env")
        self.python = self.folder / "env/bin/python"

    def install(self, folder_of_pip, source, **variables):
        options = ["--isolated", "--no-cache-dir", "--disable-pip-version-check", "--no-index"]
        variables["PYTHONPATH"] = str(folder_of_pip)
        output(self.python, "-m", "pip", "install", *options, source, env=variables)

    def assert_works(self):
        example = ROOT / "examples/liblookup.so"
        machine = self.stand_in_machine("NVIDIA GeForce GTX 1080 Ti,6,1,5")
        self.assertEqual(
            output(self.python, "-Werror", "-c", SCRIPT, example, env=machine),
            "(3, 6) no-gpu-code\nno-code-for-gpu\nout-of-memory\n6.1\n",
        )
        for command in ([self.python, "-m", "kernfit"], [self.python.with_name("kernfit")]):
            done = run(*command, "check", example, env=machine)
            self.assertEqual((done.returncode, done.stdout[:5]), (1, "FAILS"))

    def test_the_wheel_with_pip_9(self):
        self.install(REAL / "pip9", build_wheel(self.folder))
        self.assert_works()

    def test_the_sources_with_its_last_pip(self):
        self.install(REAL / "pip21", ROOT, KERNFIT_BINARY=str(Path(KERNFIT).absolute()))
        self.assert_works()
