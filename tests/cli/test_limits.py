"""Input past a limit is refused in so many words, within 1 GiB of memory."""

import os
import unittest

from over_limit import all_cases, run_capped
from support import TestCase


class Limits(TestCase):
    pass


def make_test(case):
    @unittest.skipIf(case.is_large and os.environ.get("SANITIZED") == "1", "large")
    def test(self):
        run = run_capped(case.build(self.folder), self.folder)
        # Reports wrap their lines.
        self.assertRegex(" ".join((run.stderr + run.stdout).split()), case.message)
        self.assertEqual(run.returncode, case.exit_code)

    return test


for each in all_cases():
    setattr(Limits, f"test_{each.name}", make_test(each))

if __name__ == "__main__":
    unittest.main()
