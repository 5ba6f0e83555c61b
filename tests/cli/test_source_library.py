"""cmake/source_library.cmake, on a project whose download and build are stand-ins."""

import os
import signal
import subprocess
import unittest

from stand_ins import write
from support import ROOT, TestCase, needs

PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(trial NONE)
include("{ROOT}/cmake/source_library.cmake")
kernfit_source_library(tiny PACKAGE tiny ARCHIVE libtiny.a HEADER tiny.h)
get_target_property(archive kernfit::tiny IMPORTED_LOCATION)
file(COPY_FILE "${{archive}}" "${{PROJECT_BINARY_DIR}}/linked")
"""
FETCH = 'echo fetch >>"$HOME/steps"; mkdir "$2"; echo fetched >"$2/code"'
# Half of the archive is written before $INTERLUDE runs, and half after.
BUILD = """
echo build >>"$HOME/steps"
mkdir -p "$2/lib" "$2/include"
touch "$2/include/tiny.h"
cp "$1/code" "$2/lib/libtiny.a"
eval "$INTERLUDE"
echo whole >>"$2/lib/libtiny.a"
"""


@needs("cmake")
class SourceLibrary(TestCase):
    def setUp(self):
        super().setUp()
        self.home = self.folder / "my home"
        write(self.home / "steps", "")
        write(self.folder / "project/CMakeLists.txt", PROJECT)
        self.script("fetch_source.sh", FETCH)
        self.script("build_tiny.sh", BUILD)

    def script(self, name, text):
        write(self.folder / "project/tools" / name, f"#!/bin/sh -e\n{text}\n").chmod(0o755)

    def start(self, build, *options, **variables):
        return subprocess.Popen(
            ["cmake", "-G", "Ninja", "-S", "project", "-B", build, *options],
            env={"PATH": os.environ["PATH"], "HOME": str(self.home)} | variables,
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def linked(self, build, process):
        errors = process.communicate()[1]
        self.assertEqual(process.returncode, 0, errors)
        return (self.folder / build / "linked").read_text().split()

    def error_of(self, process):
        errors = process.communicate()[1]
        self.assertNotEqual(process.returncode, 0)
        return " ".join(errors.split())

    def steps(self):
        return (self.home / "steps").read_text().split()

    def test_builds_that_run_at_once_share_one_download_and_one_result(self):
        processes = {name: self.start(name, INTERLUDE="sleep 1") for name in "abc"}
        for name, process in processes.items():
            self.assertEqual(self.linked(name, process), ["fetched", "whole"])
        self.assertEqual(self.steps(), ["fetch", "build"])

    def test_a_build_that_is_killed_or_fails_is_not_used(self):
        killed = self.start("a", INTERLUDE="kill -KILL 0")
        self.error_of(killed)
        self.assertEqual(killed.returncode, -signal.SIGKILL)
        self.assertRegex(self.error_of(self.start("a", INTERLUDE="false")), "not be built.*/log")
        self.assertEqual(self.linked("a", self.start("a")), ["fetched", "whole"])
        self.assertEqual(list(self.home.glob(".cache/kernfit-build/*.work-*")), [])

    def test_a_new_recipe_builds_again(self):
        self.linked("a", self.start("a"))
        self.script("build_tiny.sh", BUILD.replace("whole", "new"))
        self.assertEqual(self.linked("a", self.start("a")), ["fetched", "new"])

    def test_without_a_download_it_takes_the_users_source_or_archive(self):
        self.script("fetch_source.sh", "echo needs apt-get; false")
        error = self.error_of(self.start("a"))
        self.assertRegex(error, "needs apt-get.*KERNFIT_TINY_SOURCE.*KERNFIT_TINY_ARCHIVE")
        source = write(self.folder / "own/code", "own\n").parent
        process = self.start("a", f"-DKERNFIT_TINY_SOURCE={source}")
        self.assertEqual(self.linked("a", process), ["own", "whole"])

        given = {"KERNFIT_TINY_ARCHIVE": str(write(self.folder / "ready/lib/libtiny.a", "ready"))}
        self.assertIn("ready/include/tiny.h is missing", self.error_of(self.start("b", **given)))
        write(self.folder / "ready/include/tiny.h", "")
        self.assertEqual(self.linked("b", self.start("b", **given)), ["ready"])


if __name__ == "__main__":
    unittest.main()
