"""What `fix --write` and `--report` do to the files themselves."""

import json
import os
import resource
import shutil
import subprocess
import unittest

import projects
from support import BIN, KERNFIT, TestCase, kernfit, report
from test_fix import contents

OLD = "torch==1.8.1\n"
needs_root = unittest.skipUnless(os.getuid() == 0, "needs root")


def facts(path):
    status = path.stat()
    attributes = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, status.st_nlink, attributes


class Write(TestCase):
    def setUp(self):
        super().setUp()
        self.root = self.project({"requirements.txt": OLD})
        self.file = self.root / "requirements.txt"

    def assert_kept(self, **options):
        before = facts(self.file), sorted(self.root.iterdir())
        run = kernfit("fix", ".", "--gpu=3090", "--write", cwd=self.root, **options)
        self.assertEqual(run.returncode, 0, run.stderr)
        self.assertTrue(self.file.read_text().endswith("\ntorch==1.8.1+cu111\n"))
        self.assertEqual((facts(self.file), sorted(self.root.iterdir())), before)

    def setfacl(self, *words):
        command = ["setfacl", *words]
        if not shutil.which("setfacl") or subprocess.run(command, check=False).returncode:
            self.skipTest("needs ACLs")

    def as_colleague(self):
        try:
            for path in (self.root, self.file):
                os.chown(path, 1001, 2000)
        except OSError:
            self.skipTest("needs other users")
        self.folder.chmod(0o755)
        self.root.chmod(0o775)
        program = shutil.copy(KERNFIT, self.folder)
        return {"user": 1002, "group": 1002, "extra_groups": [2000], "program": program}

    @needs_root
    def test_a_colleagues_file_stays_theirs(self):
        options = self.as_colleague()
        self.file.chmod(0o660)
        self.assert_kept(**options)

    @needs_root
    def test_root_keeps_the_owner(self):
        self.as_colleague()
        self.file.chmod(0o2750)
        self.assert_kept()

    @needs_root
    def test_a_file_that_would_lose_a_privilege_is_refused(self):
        options = self.as_colleague()
        self.file.chmod(0o4770)
        run = kernfit("fix", ".", "--gpu=3090", "--write", cwd=self.root, **options)
        self.assertEqual((run.returncode, self.file.read_text()), (2, OLD))
        self.assertEqual(self.file.stat().st_mode & 0o7777, 0o4770)

    def test_an_acl_stays(self):
        self.setfacl("-m", "u:1003:rw", self.file)
        self.assert_kept()

    def test_the_folders_acl_is_not_inherited(self):
        self.setfacl("-d", "-m", "u:1003:rw", self.root)
        self.assert_kept()

    def test_extended_attributes_stay(self):
        try:
            os.setxattr(self.file, "user.origin", b"a\0b")
        except OSError:
            self.skipTest("needs extended attributes")
        self.assert_kept()

    def test_hard_links_stay_one_file(self):
        os.link(self.file, self.root / "twin")
        self.assert_kept()
        self.assertTrue(self.file.samefile(self.root / "twin"))

    def test_a_linked_file_can_shrink(self):
        self.file.write_text("torch==2.5.1\n" + "triton==3.1.0\n" * 20)
        os.link(self.file, self.root / "twin")
        kernfit("fix", ".", "--gpu=5090", "--write", cwd=self.root)
        self.assertTrue((self.root / "twin").read_text().endswith("\ntorch==2.7.1+cu128\n"))

    def test_a_symbolic_link_stays_one(self):
        self.file.rename(self.root / "pins")
        self.file.symlink_to("pins")
        self.assert_kept()
        self.assertEqual(self.file.readlink().name, "pins")

    def test_files_are_put_back_when_room_runs_out(self):
        for linked in ([], ["pins.txt"], ["Dockerfile", "pins.txt"]):
            root = self.project(projects.JAX_IN_DOCKER)
            with (root / "pins.txt").open("a") as pins:
                pins.write("# more\n" * 1000)
            for name in linked:
                os.link(root / name, root / name[:3])
            before = contents(root)
            run = kernfit(
                *("fix", ".", "--gpu=a100", "--write"),
                cwd=root,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
            )
            self.assertEqual((run.returncode, contents(root)), (2, before))
            self.assertRegex(run.stderr, "pins.txt: .*nothing was changed")


class Report(TestCase):
    def assert_spared(self, name, command, *words, **options):
        before = contents(self.folder)
        run = kernfit(command, f"--report={name}", *words, cwd=self.folder, **options)
        self.assertEqual((run.returncode, contents(self.folder)), (2, before), run.stdout)
        self.assertIn(f"{name}: ", run.stderr)

    def check(self, *words, **options):
        return kernfit("check", BIN / "sm80.so", "--gpu=a100", *words, cwd=self.folder, **options)

    def test_a_binary_that_a_pattern_put_there(self):
        self.copy("sm80.so", "a.so")
        self.copy("sm80.so", "b.so")
        self.assert_spared("a.so", "check", "--gpu=a100", "b.so")
        self.assert_spared("a.so", "run", "--", "touch", "ran")

    def test_any_file_that_is_no_report(self):
        texts = ["notes\n", '{"name": "x"}', '{"schema": 1, "targets": []}', "\x1f\x8b"]
        for text in texts:
            (self.folder / "other").write_text(text)
            self.assert_spared("other", "check", "--gpu=a100", BIN / "sm80.so")

    def test_an_input_under_any_name(self):
        self.check("--report=saved")
        os.link(self.folder / "saved", self.folder / "twin")
        (self.folder / "link").symlink_to("saved")
        for name in ("saved", "twin", "link"):
            self.assert_spared(name, "explain", "saved")
            self.assert_spared(name, "run", "--", "cat", "saved")
            with (self.folder / "saved").open() as log:
                self.assert_spared(name, "explain", stdin=log)

    def test_an_empty_declaration(self):
        (self.folder / "requirements.txt").write_text("-r more-requirements.txt\ntorch==2.8.0\n")
        (self.folder / "more-requirements.txt").touch()
        self.assert_spared("more-requirements.txt", "check", "--gpu=a100", ".")

    def test_the_inventory(self):
        saved = {
            "schema": 1,
            "targets": [report("check", BIN / "sm80.so", "--gpu=t4")["results"][0]["target"]],
        }
        (self.folder / "host.json").write_text(json.dumps(saved))
        self.assert_spared("host.json", "check", "--targets=host.json", BIN / "sm80.so")

    def test_an_earlier_report_and_an_empty_file_are_overwritten(self):
        saved = self.folder / "saved"
        saved.touch()
        for _ in range(2):
            self.assertEqual(kernfit("run", "--report", saved, "true").returncode, 0)
            self.assertIn("run", json.loads(saved.read_text()))
            self.assertEqual(self.check("--report", saved).returncode, 0)
            self.assertEqual(json.loads(saved.read_text())["verdict"], "runs")

    def test_pipes_and_descriptors(self):
        self.assertEqual(json.loads(self.check("--report=/dev/stderr").stderr)["verdict"], "runs")
        self.assertEqual(self.check("--report=/dev/null").returncode, 0)
        with (self.folder / "saved").open("w") as saved:
            self.check(f"--report=/dev/fd/{saved.fileno()}", pass_fds=[saved.fileno()])
        self.assertEqual(json.loads((self.folder / "saved").read_text())["verdict"], "runs")

    def test_a_log_that_the_shell_appends_to_keeps_its_lines(self):
        log = self.folder / "log"
        log.write_text("earlier\n")
        with log.open("a") as output:
            words = [KERNFIT, "check", BIN / "sm80.so", "--gpu=a100", "--report=/dev/stdout"]
            subprocess.run(words, stdout=output, check=True)
        self.assertRegex(log.read_text(), r"(?s)^earlier\n\{.*\}\nRUNS")


if __name__ == "__main__":
    unittest.main()
