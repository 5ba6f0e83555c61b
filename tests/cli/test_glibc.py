"""Files that need a newer glibc than the one that loads, beside the real loader."""

import platform
import subprocess
import sys
import unittest

from images import Image
from in_venv import InVenv
from stand_ins import link, skip_unless_amd64
from support import outcome, report, result

OWN = platform.libc_ver()[1]
NEXT = f"2.{int(OWN.split('.')[1]) + 1}"


class Glibc(InVenv):
    def needing(self, release, library="libm.so.6"):
        """What links a file as a system with that glibc would."""
        path = self.folder / release / library
        link(path, defines=["cos"], version="GLIBC_" + release)
        return {"needs": [path], "imports": ["cos"]}

    def test_a_package_fails_where_the_real_loader_refuses_it(self):
        for release, expected in (("2.2.5", "runs"), (NEXT, "fails glibc-too-old")):
            module = self.venv.extension("flash-attn", code="sm80 cuda12", **self.needing(release))
            load = [sys.executable, "-c", f"import ctypes; ctypes.CDLL('{module}')"]
            real = subprocess.run(load, capture_output=True, text=True, check=False)
            self.assertEqual(real.returncode == 0, expected == "runs")
            self.assertEqual(outcome(self.venv.prefix, "a100"), expected)
        finding = result(self.venv.prefix, "a100")["findings"][0]
        self.assertEqual(finding["summary"], f"flash-attn 1.0 needs glibc {NEXT} or later")
        symptom = f"version `GLIBC_{NEXT}' not found"
        self.assertIn(symptom, real.stderr)
        self.assertIn(f'you see: "{symptom}"', finding["evidence"])
        self.assertIn("FLASH_ATTENTION_FORCE_BUILD=TRUE pip install", finding["fixes"][1])

    def test_a_library_that_the_package_links_counts(self):
        helper = link(self.venv.site / "ops/libhelper.so", **self.needing(NEXT))
        self.venv.extension("ops", code="sm80 cuda12", needs=[helper], rpath="$ORIGIN")
        self.assertEqual(outcome(self.venv.prefix, "a100"), "fails glibc-too-old")

    def test_the_copy_that_loads_decides(self):
        self.venv.extension("ops", code="sm80 cuda12", **self.needing(NEXT))
        env = {"LD_LIBRARY_PATH": str(self.folder / NEXT)}
        self.assertEqual(outcome(self.venv.prefix, "a100", env=env), "runs")

    def test_a_package_without_gpu_code_is_not_judged(self):
        self.venv.torch(code="sm80 cuda12")
        self.venv.extension("plain", **self.needing(NEXT))
        self.assertEqual(outcome(self.venv.prefix, "a100"), "runs")

    def test_a_python_that_needs_more_too_has_another_loader(self):
        link(self.venv.python.resolve(), program=True, **self.needing(NEXT))
        self.venv.extension("ops", code="sm80 cuda12", **self.needing(NEXT))
        self.assertEqual(outcome(self.venv.prefix, "a100"), "runs")

    def test_a_program_fails_here_and_gets_a_note_for_a_named_gpu(self):
        program = link(self.folder / "app", program=True, code="sm80 cuda12", **self.needing(NEXT))
        self.assertNotEqual(
            subprocess.run([program], capture_output=True, check=False).returncode, 0
        )
        env = self.stand_in_machine("NVIDIA A100,8,0,14")
        here = report("check", program, env=env)["results"][0]
        named = result(program, "a100")
        self.assertEqual(
            [(each["verdict"], each["findings"][0]["cause"]) for each in (here, named)],
            [("fails", "glibc-too-old"), ("runs", "glibc-too-old")],
        )

    def test_a_lone_library_is_not_held_against_this_machine(self):
        library = link(self.folder / "libops.so", code="sm80 cuda12", **self.needing(NEXT))
        self.assertEqual(result(library, "a100")["findings"], [])

    def test_an_image_goes_by_its_own_glibc(self):
        needs = self.needing("2.99", "libc.so.6")
        link(self.folder / "libops.so", code="sm80 cuda12", **needs)
        program = link(self.folder / "app", program=True, needs=[self.folder / "libops.so"])
        for release, expected in (("2.17", "fails glibc-too-old"), ("2.99", "runs")):
            members = {
                "app": program,
                "lib64/libops.so": self.folder / "libops.so",
                "lib64/libc.so.6": self.needing(release, "libc.so.6")["needs"][0],
            }
            image = self.project(Image(members, entry=["/app"]).files())
            self.assertEqual(outcome(image, "a100"), expected)


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
