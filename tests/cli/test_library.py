"""The installed library and CMake package, as other projects use them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import BIN, KERNFIT, ROOT, SKIPPED, TestCase, kernfit, report
from test_portable import glibc_versions

BUILD = Path(KERNFIT).parent
T4 = "Tesla T4,7,5,2"
A100 = "NVIDIA A100,8,0,14"


def run(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def build(source, folder, *options):
    status, output = run(
        "cmake", "-GNinja", "-S", source, "-B", folder, f"-DCMAKE_PREFIX_PATH={PREFIX}", *options
    )
    return (status, output) if status else run("cmake", "--build", folder)


def setUpModule():
    global PREFIX, CALLER
    scratch = Path(tempfile.mkdtemp())
    unittest.addModuleCleanup(shutil.rmtree, scratch)
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", scratch / "first"],
        check=True,
        capture_output=True,
    )
    # An unpacked archive lies anywhere.
    PREFIX = (scratch / "first").rename(scratch / "moved here")
    status, output = build(ROOT / "tests/library", scratch / "caller")
    assert status == 0, output
    CALLER = scratch / "caller/caller"


class Calls(TestCase):
    def call(self, *arguments, **options):
        return kernfit(*arguments, program=CALLER, **options)

    def check(self, path, gpu="-", driver="-", **options):
        verdict, text, document = self.call("check", path, gpu, driver, **options).stdout.split(
            "\f"
        )
        return int(verdict), text, document

    def test_a_report_is_that_of_the_command(self):
        arguments = ("check", BIN / "sm80.so", "--gpu", "t4", "--driver", "580")
        verdict, text, document = self.check(BIN / "sm80.so", "t4", "580")
        self.assertEqual(verdict, 0)
        self.assertEqual(text, kernfit(*arguments).stdout)
        self.assertEqual(json.loads(document), report(*arguments))

    def test_each_verdict_keeps_its_number(self):
        cases = [
            (1, "sm86_with_all_major.so", "t4"),
            (2, self.folder, "t4"),
            (3, "compute80.ptx", "h100"),
            (4, "sm80.so", "a100"),
            (5, "headers_only_cuda12.so", "t4"),
        ]
        names = ["fails", "partial", "unknown", "jit", "runs", "no-gpu-code"]
        self.copy("sm80.so").write_bytes((BIN / "sm80.so").read_bytes()[:999])
        for number, name, gpu in cases:
            verdict, _, document = self.check(BIN / name, gpu)
            self.assertEqual((verdict, json.loads(document)["verdict"]), (number, names[number]))

    def test_bad_input_is_an_error_with_its_cause(self):
        for path, gpu, cause in [("--gone", "t4", "--gone: no such"), (BIN, "voodoo", "voodoo")]:
            verdict, text, document = self.check(path, gpu)
            self.assertEqual((verdict, document), (-1, ""))
            self.assertIn(cause, text)

    def test_preflight_stops_only_what_starts_nowhere(self):
        machine = self.stand_in_machine(T4)
        stopped = self.call("preflight", env=machine)
        self.assertEqual((stopped.returncode, stopped.stdout), (1, ""))
        self.assertIn("caller has no code for this GPU", stopped.stderr)
        for gpus in (A100, f"{T4};{A100}"):
            started = self.call("preflight", env=machine | {"STAND_IN_GPUS": gpus})
            self.assertEqual((started.returncode, started.stderr), (0, ""))

    def test_it_works_in_an_awkward_caller(self):
        # Closed standard streams, an ignored SIGCHLD and four threads.
        self.assertEqual(self.call("awkward", BIN / "sm80.so").returncode, 0)

    def test_the_version_is_the_programs(self):
        self.assertEqual(
            "kernfit " + self.call("version").stdout, kernfit("--version").stdout.split("\n")[0]
        )

    def test_it_exports_its_header_and_needs_only_an_old_libc(self):
        library = PREFIX / "lib/libkernfit.so.1"
        symbols = run("nm", "-D", "--defined-only", "--format=posix", library)[1].splitlines()
        verbs = "check preflight report_free report_json report_text report_verdict version"
        self.assertEqual([s.split()[0] for s in symbols], [f"kernfit_{v}" for v in verbs.split()])
        self.assertLessEqual(max(glibc_versions(library)), (2, 17))
        self.assertEqual(run("readelf", "-d", library)[1].count("NEEDED"), 1)


class Require(TestCase):
    def build_with(self, words):
        source = self.project(
            {
                "CMakeLists.txt": f"""
                    cmake_minimum_required(VERSION 3.18)
                    project(ops NONE)
                    find_package(kernfit 0.1 REQUIRED)
                    add_library(ops SHARED IMPORTED)
                    set_property(TARGET ops PROPERTY IMPORTED_LOCATION "{BIN}/compute80.ptx")
                    kernfit_require(ops {words})
                    """,
                "kernfit.toml": 'gpus = ["t4"]',
            }
        )
        return build(source, source / "build")

    def test_each_option_can_fail_the_build(self):
        self.assertEqual(self.build_with("GPUS a100 h100")[0], 0)
        for words, cause in [
            ("GPUS a100 t4", "no-code-for-gpu"),
            ("GPUS a100 DRIVER 470", "ptx-too-new"),
            ("GPUS a100 STRICT", "jit-compile"),
            ("CONFIG kernfit.toml", "no-code-for-gpu"),
            ("a100", "usage: kernfit_require"),
        ]:
            status, output = self.build_with(words)
            self.assertNotEqual(status, 0, words)
            self.assertIn(cause, output)


@unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
class Examples(TestCase):
    def test_the_program_gives_a_diagnosis(self):
        status, output = build(ROOT / "examples/self_check", self.folder)
        self.assertEqual(status, 0, output)
        machine = self.stand_in_machine(T4)
        stopped = kernfit(program=self.folder / "self_check", env=machine)
        self.assertEqual(stopped.returncode, 1)
        self.assertIn("self_check has no code for this GPU", stopped.stderr)

    def test_the_gate_fails_every_build_until_the_promise_holds(self):
        source = ROOT / "examples/gate"
        self.assertEqual(build(source, self.folder)[0], 0)
        for _ in range(2):
            status, output = build(source, self.folder, "-DCMAKE_CUDA_ARCHITECTURES=80")
            self.assertNotEqual(status, 0)
            self.assertIn("liblookup.so has no code for this GPU", output)


if __name__ == "__main__":
    if os.environ.get("SANITIZED") == "1":
        sys.exit(SKIPPED)
    unittest.main()
