"""The product is one file that needs nothing newer than glibc 2.17."""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from support import KERNFIT, SKIPPED


def readelf(*arguments):
    return subprocess.check_output(["readelf", "-W", *arguments], text=True)


def glibc_versions(path):
    names = re.findall(r"Name: GLIBC_(\S+)", readelf("-V", path))
    return [tuple(map(int, name.split("."))) for name in names]


class Portable(unittest.TestCase):
    def test_kernfit_is_static(self):
        self.assertIn("LOAD", readelf("-l", KERNFIT))
        self.assertNotIn("INTERP", readelf("-l", KERNFIT))

    def test_the_probe_imports_nothing_newer_than_glibc_2_17(self):
        probe = Path(KERNFIT).with_name("kernfit_probe")
        self.assertLessEqual(max(glibc_versions(probe)), (2, 17))


if __name__ == "__main__":
    if os.environ.get("SANITIZED") == "1":
        sys.exit(SKIPPED)
    unittest.main()
