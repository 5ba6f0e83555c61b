import os
import unittest

from support import BIN, TestCase, kernfit, outcome, report


class BadFiles(TestCase):
    def make_bad_files(self):
        """Their names, and what the message must say."""
        library = (BIN / "sm80.so").read_bytes()
        (self.folder / "cut.so").write_bytes(library[:5000])
        (self.folder / "corrupt.so").write_bytes(library.replace(b"\x50\xed\x55\xba", b"oops"))
        (self.folder / "cut.ptx").write_bytes((BIN / "compute80.ptx").read_bytes()[:600])
        (self.folder / "zeroed.so").write_bytes(library[:-2048] + bytes(2048))
        archive = (BIN / "sm80_sm86.a").read_bytes()
        (self.folder / "cut.a").write_bytes(archive[: archive.rindex(b"/0" + b" " * 14)])
        (self.folder / "empty.so").touch()
        (self.folder / "lfs.so").write_text("version https://git-lfs.github.com/spec/v1\n")
        (self.folder / "thin.a").write_text("!<thin>\n")
        with (self.folder / "huge.fatbin").open("wb") as huge:
            huge.write((BIN / "sm100f.fatbin").read_bytes())
            huge.truncate(100 << 30)
        (self.folder / "loop.so").symlink_to("loop.so")
        (self.folder / "dead.so").symlink_to("nowhere")
        os.mkfifo(self.folder / "pipe")
        return {
            "cut.so": "truncated or corrupt: the section table runs past the end (5000 bytes)",
            "corrupt.so": "of section .nv_fatbin is not a whole fatbin",
            "cut.ptx": "the PTX ends in the middle of a declaration",
            "zeroed.so": "corrupt: the section names are missing",
            "cut.a": "the last archive member runs past the end",
            "empty.so": "the file is empty",
            "lfs.so": "run git lfs pull",
            "thin.a": "a thin archive",
            "huge.fatbin": "too large",
            "loop.so": "a loop of symbolic links",
            "dead.so": "a symbolic link to nothing",
            "pipe": "a FIFO (named pipe), not a regular file",
        }

    def test_each_is_an_error_that_names_the_file_and_the_cause(self):
        for name, cause in self.make_bad_files().items():
            for command in (["check", "--gpu", "a100"], ["inspect"], ["matrix"]):
                with self.subTest(name=name, command=command):
                    run = kernfit(*command, name, cwd=self.folder)
                    self.assertEqual((run.returncode, run.stdout), (2, ""))
                    self.assertTrue(run.stderr.startswith(f"kernfit: {name}: "), run.stderr)
                    self.assertIn(cause, run.stderr)

    def test_the_rest_of_a_folder_is_still_judged(self):
        bad = self.make_bad_files()
        (self.folder / "here").symlink_to(".")
        bad["here"] = "a symbolic link loop"
        self.copy("sm80.so")
        (found,) = report("check", self.folder, "--gpu", "a100")["results"]
        self.assertEqual(
            {part["name"]: part["verdict"] for part in found["parts"]},
            dict.fromkeys(bad, "unknown") | {"sm80.so": "runs"},
        )
        for finding in found["findings"]:
            self.assertIn(bad[finding["component"]], finding["evidence"][0])
        self.assertEqual(kernfit("check", self.folder, "--gpu", "a100").returncode, 3)
        self.assertEqual(outcome(self.folder, "t4"), "fails no-code-for-gpu")
        self.assertEqual(len(report("inspect", self.folder)["unreadable"]), len(bad))

    def test_other_subjects_are_still_judged(self):
        run = kernfit("check", "absent.so", BIN / "sm80.so", "--gpu", "a100")
        self.assertEqual(run.returncode, 2)
        self.assertEqual(run.stderr, "kernfit: absent.so: no such file or directory\n")
        self.assertIn("Fine: sm80.so", run.stdout)
        self.assertFalse(run.stdout.startswith("RUNS"))

    def test_a_file_or_folder_that_may_not_be_read(self):
        self.copy("sm80.so").chmod(0)
        (self.folder / "private").mkdir(mode=0)
        self.addCleanup((self.folder / "private").chmod, 0o700)
        (found,) = report("check", ".", "--gpu", "a100", **self.unprivileged())["results"]
        self.assertEqual(
            [
                (finding["component"], finding["evidence"])
                for finding in found["findings"]
                if finding["cause"] == "unreadable"
            ],
            [(name, ["why: permission denied"]) for name in ("private", "sm80.so")],
        )

    def test_ordinary_clutter_is_no_alarm(self):
        self.copy("sm80.so")
        (self.folder / "libc.so").write_text("/* GNU ld script */\nGROUP ( libc.so.6 )\n")
        (self.folder / "README").symlink_to("nowhere")
        (self.folder / "libx.so.1-gdb.py").write_text("import gdb\n")
        (self.folder / "lib").mkdir()
        (self.folder / "lib64").symlink_to("lib")
        self.assertEqual(outcome(self.folder, "a100"), "runs")

    def test_ptx_as_editors_save_it(self):
        text = (BIN / "compute80.ptx").read_bytes()
        variants = [b"\xef\xbb\xbf" + text, text.replace(b"\n", b"\r\n"), text + b"\0"]
        variants += [text.replace(b" ", b"\t"), b"/*" + b" licence\n" * 900 + b"*/" + text]
        for variant in variants:
            (self.folder / "k.ptx").write_bytes(variant)
            self.assertEqual(outcome(self.folder, "a100"), "jit")

    def test_a_hostile_name_stays_text(self):
        self.copy("sm80.so", os.fsdecode(b"a\x1b[2J\nb\xff.so"))
        os.mkfifo(self.folder / "c\x1b[2J")
        for command in (["check", "-v", "--gpu", "t4"], ["inspect"], ["matrix"]):
            for form in ([], ["--json"]):
                run = kernfit(*command, *form, self.folder)
                self.assertNotIn("\x1b", run.stdout + run.stderr)
        self.assertIn(r"a\x1b[2J\x0ab\xff.so", kernfit("inspect", self.folder).stdout)


class BadOptions(TestCase):
    def test_each_exits_2_with_a_way_out(self):
        cases = {
            "--gpu=rtx 4900": "The nearest names are:\n",
            "--gpu=titan x": "  sm_52   GeForce GTX TITAN X\n  sm_61   TITAN X (Pascal)\n",
            "--gpu=": "--gpu",
            "--driver=12.2": "For CUDA 12.2, write cuda12.2.",
            "--driver=cuda11.9": "there is no CUDA 11.9. The nearest release is 11.8",
            "--platform=macos": "linux/amd64, linux/arm64 or windows/amd64",
            "--frobnicate": "--help",
        }
        for option, message in cases.items():
            with self.subTest(option):
                run = kernfit("check", BIN / "sm80.so", option)
                self.assertEqual((run.returncode, run.stdout), (2, ""))
                self.assertIn(message, run.stderr)


if __name__ == "__main__":
    unittest.main()
