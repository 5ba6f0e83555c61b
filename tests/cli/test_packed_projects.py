"""A project in an archive gets the answer that its folder gets."""

import json
import unittest

from projects import NO_CODE
from stand_ins import CODE, pack_tar, pack_zip
from support import ROOT, TestCase, kernfit, outcome, result

OLD = {"requirements.txt": "torch==1.8.1\n"}


class PackedProjects(TestCase):
    def archives_of(self, root):
        """A zip file without a top folder, and a tar file with one, as GitHub makes it."""
        folder = self.project({})
        return [
            pack_zip(root, folder / "app.zip"),
            pack_tar(root, folder / "app.tar.gz", "gz", top="app-main"),
        ]

    def assert_like_folder(self, files, gpu, wanted, *options):
        root = self.project(files)
        for subject in [root, *self.archives_of(root)]:
            with self.subTest(files=list(files), subject=subject.name, gpu=gpu):
                self.assertEqual(outcome(subject, gpu, *options), wanted)

    def test_each_stored_case(self):
        for line in (ROOT / "tests/projects/cases.jsonl").read_text().splitlines():
            case = json.loads(line)
            root = self.project({name: text.encode() for name, text in case["files"].items()})
            for archive in self.archives_of(root):
                for check in case["checks"]:
                    driver = ["--driver", check["driver"]] if check["driver"] else []
                    with self.subTest(case=case["name"], archive=archive.name, gpu=check["gpu"]):
                        self.assertEqual(outcome(archive, check["gpu"], *driver), check["outcome"])

    def test_whatever_makes_a_folder_a_project(self):
        metadata = "Metadata-Version: 2.1\nName: app\nVersion: 1.0\n"
        sdist = {"PKG-INFO": metadata, "app.egg-info/PKG-INFO": metadata, "app/__init__.py": ""}
        library = {"a.so": CODE["sm80 cuda12"].read_bytes()}
        old_library = CODE["sm70 cuda12"].read_bytes()
        for files, wanted in [
            (sdist | {"setup.py": "setup(install_requires=['torch==1.8.1'])"}, NO_CODE),
            ({"requirements.txt": "-r pins/gpu.list", "pins/gpu.list": "torch==1.8.1"}, NO_CODE),
            ({"requirements.txt": "torch==1.8.1".encode("utf-16")}, NO_CODE),
            ({"Makefile": "a:\n\tnvcc -gencode arch=compute_70,code=sm_70 a.cu"}, NO_CODE),
            (OLD | library, NO_CODE),
            ({"README.md": "", "app/requirements.txt": "torch==1.8.1"} | library, NO_CODE),
            ({"requirements.txt": "torch==2.5.1", "tests/a.so": old_library}, "runs"),
            ({"requirements.txt": "torch==2.5.1", "best.pt": b"\x80\0\0\0"}, "runs"),
            ({"README.md": "pip install ultralytics"}, "unknown not-checked"),
            ({"src/kernel.cu": "", "LICENSE": ""}, "unknown not-checked"),
            ({"train.py": "import torch"}, "unknown not-checked"),
            ({"train.py": b"import torch\n# \0\0\0\n"}, "unknown not-checked"),
            (
                {"requirements.txt": "torch==2.5.1", ".gitmodules": "path = ops"},
                "unknown not-checked",
            ),
            ({"requirements.txt": "numpy", "plot.py": "import numpy"}, "no-gpu-code"),
        ]:
            self.assert_like_folder(files, "3090", wanted)

    def test_options_apply(self):
        files = {"requirements.txt": "torch==2.4.1", "requirements-old.txt": "torch==1.8.1"}
        self.assert_like_folder(files, "3090", "runs", "--only=requirements.txt")
        archive = self.archives_of(self.project(files))[0]
        run = kernfit("check", archive, "--gpu=3090", "--only=jax")
        self.assertEqual(run.returncode, 2)
        self.assertIn("--only jax: no such package or file", run.stderr)

    def test_places_lie_in_the_archive(self):
        archive = self.archives_of(self.project(OLD))[1]
        finding = result(archive.name, "3090", cwd=archive.parent)["findings"][0]
        self.assertEqual(finding["where"], "app.tar.gz!/app-main/requirements.txt:1")

    def test_an_include_never_leads_out_of_the_archive(self):
        outside = self.project(OLD) / "requirements.txt"
        for archive in self.archives_of(self.project({"requirements.txt": f"-r {outside}"})):
            self.assertEqual(outcome(archive, "3090"), "unknown unreadable")

    def test_an_include_that_a_tar_file_is_too_large_to_keep(self):
        files = {"requirements.txt": "-r pins", "pins": "torch==1.8.1\n#" + "-" * (1 << 20)}
        as_zip, as_tar = self.archives_of(self.project(files))
        self.assertEqual(outcome(as_zip, "3090"), NO_CODE)
        self.assertEqual(outcome(as_tar, "3090"), "unknown unreadable")

    def test_the_attributes_that_macos_adds(self):
        files = {"app/requirements.txt": "torch==2.5.1", "__MACOSX/app/._requirements.txt": b"\0"}
        self.assertEqual(outcome(self.archives_of(self.project(files))[0], "3090"), "runs")

    def test_a_folder_of_packed_projects(self):
        folder = self.archives_of(self.project(OLD))[0].parent
        self.assertEqual(outcome(folder, "3090"), NO_CODE)

    def test_one_inside_a_project_is_named(self):
        for inner in ({}, {"LICENSE": ""}):
            worker = self.project(inner | {"app/requirements.txt": "torch==2.10.0"})
            root = self.project({"requirements.txt": "torch==2.5.1"})
            pack_zip(worker, root / "worker.zip")
            run = kernfit("check", root, "--gpu=1080ti")
            self.assertEqual(run.returncode, 3)
            self.assertIn("check that archive itself", run.stdout)

    def test_a_fix_is_shown_and_never_written(self):
        for archive in self.archives_of(self.project(OLD)):
            packed = archive.read_bytes()
            self.assertIn("+torch==1.8.1+cu111", kernfit("fix", archive, "--gpu=3090").stdout)
            run = kernfit("fix", archive, "--gpu=3090", "--write")
            self.assertEqual(run.returncode, 2)
            self.assertIn("--write cannot edit files in an archive; unpack it", run.stderr)
            self.assertEqual(archive.read_bytes(), packed)


if __name__ == "__main__":
    unittest.main()
