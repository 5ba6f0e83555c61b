"""`fix` edits nothing on a guess, and says what it cannot know of the result."""

import json
import unittest

from support import kernfit, outcome
from test_fix_keeps import INDEX, Written


def gencode(*numbers):
    return " ".join(f"-gencode=arch=compute_{each},code=sm_{each}" for each in numbers)


def chain(sign, *values, name="ARCH"):
    """One branch for each value, under conditions that only a build can evaluate."""
    heads = [f"ifeq ($(shell probe {number}),0)" for number in range(len(values) - 1)]
    heads = [heads[0], *("else " + each for each in heads[1:]), "else"]
    return (
        "".join(f"{h}\n{name} {sign} {v}\n" for h, v in zip(heads, values, strict=True)) + "endif\n"
    )


RECIPE = "a:\n\tnvcc $(ARCH) a.cu\n"


class Branches(Written):
    def assert_served_only_by_all(self, text):
        """Every branch of the text serves a T4, and one lacks a GTX 1080 Ti."""
        files = {"Makefile": text}
        root = self.project(files)
        self.assertEqual(outcome(".", "t4", cwd=root), "runs")
        self.assertEqual(outcome(".", "1080ti", cwd=root), "unknown no-code-for-gpu")
        self.assertEqual(self.write(files, "1080ti"), files)
        self.assertEqual(self.status, 3)
        self.assertIn("under a condition", json.dumps(self.answer["remedies"]))

    def test_any_branch_may_be_the_one_that_is_taken(self):
        for sign in ["?=", "=", ":=", "+="]:
            for lacking in range(3):
                values = [gencode(75, 80 if each == lacking else 61) for each in range(3)]
                with self.subTest(sign=sign, lacking=lacking):
                    self.assert_served_only_by_all(chain(sign, *values) + RECIPE)

    def test_numbers_that_a_loop_turns_into_flags(self):
        loop = "$(foreach n,$(SMS),$(eval ARCH += -gencode arch=compute_$(n),code=sm_$(n)))\n"
        self.assert_served_only_by_all(chain("?=", "61 75", "75 80", name="SMS") + loop + RECIPE)

    def test_a_chain_inside_a_branch(self):
        inner = chain("=", gencode(75), gencode(61, 75))
        text = f"ifeq ($(shell uname),Linux)\n{inner}else\nARCH = {gencode(60, 75)}\nendif\n"
        self.assert_served_only_by_all(text + RECIPE)

    def test_a_list_beside_a_doubt_about_other_flags_is_edited(self):
        text = chain("=", "-O2", "-g", name="OPT") + f"ARCH = $(OPT) {gencode(75)}\n" + RECIPE
        after = self.write({"Makefile": text}, "1080ti")["Makefile"]
        self.assertEqual(after, text.replace(gencode(75), gencode(75, 61)))
        self.assert_runs()

    def test_a_branch_of_cmake_is_not_edited(self):
        files = {
            "CMakeLists.txt": "project(a CUDA)\n"
            "if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER 13)\n"
            "  set(CMAKE_CUDA_ARCHITECTURES 75)\nendif()\nadd_executable(a a.cu)\n"
        }
        self.assertEqual(self.write(files, "1080ti"), files)
        self.assertEqual(self.status, 3)


class AnotherRelease(Written):
    def doubts(self):
        self.assertEqual((self.answer["results"][0]["verdict"], self.status), ("unknown", 3))
        self.assertNotEqual(self.answer["diff"], "")
        return json.dumps(self.answer["results"][0]["findings"])

    def test_pins_of_unknown_needs_are_named(self):
        for name, text in [
            ("requirements.txt", "torch==2.5.1\nflask==3.0.0\nmy-net==1.0\nloose>=1\n"),
            ("requirements.txt", "torch==2.5.1\nmy-net[a] >=1, <2\n"),
            ("Dockerfile", "FROM python:3.11\nRUN pip install torch==2.5.1 'my-net~=1.0'\n"),
            ("pyproject.toml", '[project]\ndependencies = ["torch==2.5.1", "my-net<2"]\n'),
            (
                "environment.yml",
                "dependencies:\n  - python=3.11\n  - my-net=1.0\n  - pip:\n    - torch==2.5.1\n",
            ),
        ]:
            with self.subTest(text):
                self.write({name: text}, "5090")
                self.assertIn("does not know the needs of my-net", self.doubts())
                self.assertNotRegex(self.doubts(), "flask|loose")

    def test_poetrys_carets_have_a_ceiling(self):
        text = (
            '[tool.poetry]\nversion = "1.0"\n[tool.poetry.dependencies]\n'
            'python = "3.11.*"\ntorch = "2.5.1"\nmy-net = "^1.0"\nloose = ">=1"\n'
        )
        self.write({"pyproject.toml": text}, "5090")
        self.assertIn('does not know the needs of my-net"', self.doubts())

    def test_what_cannot_stand_in_the_way_is_no_doubt(self):
        text = 'torch==2.5.1\nflask==3.0.0\nloose>=1\n# old==1\nmac==1; sys_platform == "darwin"\n'
        self.write({"requirements.txt": text}, "5090")
        self.assert_runs()

    def test_another_cuda_alone_is_no_doubt(self):
        self.write({"requirements.txt": "torch==2.7.1\nmy-net==1.0\n"}, "5090")
        self.assert_runs()

    def test_another_series_of_jax_asks_for_its_own_numpy(self):
        text = "FROM nvidia/cuda:12.2.2-cudnn8-devel-ubuntu22.04\n"
        text += "RUN pip install numpy==1.24.3 jax[cuda12_local]==0.4.26\n"
        self.write({"Dockerfile": text}, "5090")
        self.assertIn("numpy==1.24.3 may not go with jaxlib 0.", self.doubts())

    def test_a_readme_that_still_asks_for_the_old_release(self):
        files = {"requirements.txt": "torch==2.5.1\n", "README.md": "pip install torch==2.5.1\n"}
        self.write(files, "5090")
        self.assertIn("README.md:1", self.doubts())

    def test_a_python_that_the_old_pin_never_had(self):
        files = {"requirements.txt": "torch==1.6.0\nscipy==1.5.2\n"}
        self.write(files, "5090")
        self.assertIn("needs a newer Python", self.doubts())
        self.write(files, "3090")
        self.assert_runs()


class LeftAlone(Written):
    def test_lines_for_another_platform(self):
        for other in [
            'torch==2.5.1; sys_platform == "darwin"\n',
            f'torch; --index-url {INDEX}/cpu; sys_platform == "darwin"\n',
            "triton==3.1.0 ; platform_system == 'Windows'\n",
            'sympy==1.13.1; sys_platform == "win32"  # there\n',
        ]:
            with self.subTest(other):
                text = 'torch==2.5.1; sys_platform == "linux"\n' + other
                after = self.write({"requirements.txt": text}, "5090")["requirements.txt"]
                self.assertTrue(after.endswith('+cu128; sys_platform == "linux"\n' + other), after)
                self.assert_runs()

    def test_an_unpinned_cudnn_is_to_be_pinned(self):
        files = {"requirements.txt": "jax[cuda12]==0.4.33\n"}
        self.assertEqual(self.write(files, "1080ti"), files)
        self.assertRegex(self.answer["remedies"][0]["fixes"][0], "^pin nvidia-cudnn-cu12")
        files["requirements.txt"] += "nvidia-cudnn-cu12==9.10.2.21\n"
        self.assertEqual(outcome(".", "1080ti", cwd=self.project(files)), "runs")

    def test_a_build_that_is_in_doubt(self):
        files = {"Dockerfile": "FROM python:3.11\nRUN pip install -i $(cat index) torch==2.5.1\n"}
        self.assertEqual(self.write(files, "5090"), files)
        self.assertEqual(self.status, 3)
        self.assertIn("the build is in doubt", json.dumps(self.answer["remedies"]))

    def test_a_build_for_another_platform(self):
        files = {"requirements.txt": "torch==2.5.1\n"}
        self.assertEqual(self.write(files, "gh200", "--gpu=h100"), files)
        self.assertIn("--platform", self.answer["remedies"][0]["fixes"][0])


class Plans(Written):
    def test_the_index_of_a_scripts_extra_moves_too(self):
        manifest = (
            '[project]\nname = "a"\ndependencies = ["torch==2.9.1"]\n'
            '[project.optional-dependencies]\ngpu = ["torch==2.9.1"]\n'
            '[tool.uv.sources]\ntorch = [{ index = "cuda", extra = "gpu" }]\n'
            f'[[tool.uv.index]]\nname = "cuda"\nurl = "{INDEX}/cu128"\nexplicit = true\n'
        )
        lock = 'version = 1\n[[package]]\nname = "torch"\nversion = "2.9.1"\n'
        files = {
            "pyproject.toml": manifest,
            "uv.lock": lock,
            "run.sh": "# To install:\nuv sync --extra gpu\n",
        }
        after = self.write(files, "1080ti")["pyproject.toml"]
        self.assertEqual(after, manifest.replace("2.9.1", "2.7.1").replace("cu128", "cu126"))
        self.assert_runs()

    def test_every_sub_project_has_a_plan(self):
        files = {f"part{number}/requirements.txt": "torch==2.7.1\n" for number in range(15)}
        after = self.write({"README.md": "", **files}, "5090")
        self.assertEqual(sum("torch==2.7.1+cu128" in text for text in after.values()), 15)
        self.assert_runs()

    def test_a_folders_name_makes_no_list(self):
        files = {"my list app/requirements.txt": "torch==2.7.1\n", "README.md": ""}
        self.assertIn("+cu128", self.write(files, "5090")["my list app/requirements.txt"])
        self.assert_runs()

    def test_no_image_is_offered_where_the_list_alone_will_do(self):
        files = {
            "Dockerfile": "FROM nvidia/cuda:11.8.0-devel-ubuntu22.04\n",
            "Makefile": f"ARCH = {gencode(75)}\n{RECIPE}",
        }
        self.write(files, "1080ti")
        self.assertEqual(
            self.answer["remedies"][0]["fixes"], ["add sm_61 to the list at Makefile:1"]
        )

    def test_an_earlier_release_is_called_so(self):
        self.write({"requirements.txt": "jax[cuda12]==0.4.38\n"}, "t4", "--driver=470")
        self.assertIn("an earlier release", json.dumps(self.answer["remedies"]))

    def test_a_fault_of_a_shared_file_is_told_once(self):
        files = {
            "common.mk": chain("=", gencode(75), gencode(61)),
            "Makefile": "include common.mk\n" + RECIPE,
            "b/Makefile": "include ../common.mk\n" + RECIPE,
        }
        run = kernfit("fix", ".", "--gpu=1080ti", cwd=self.project(files))
        self.assertEqual(run.stdout.count("common.mk:2"), 1, run.stdout)


class Output(Written):
    def test_what_was_not_checked_keeps_its_reason(self):
        files = {"Dockerfile": "FROM python:3.11\nRUN pip install torch==2.8.0 -r absent.txt\n"}
        run = kernfit("fix", ".", "--gpu=t4", cwd=self.project(files))
        self.assertIn("absent.txt is not a file of the project", run.stdout)

    def test_an_address_from_dot_env_shows_only_its_variant(self):
        files = {
            "Dockerfile": "FROM python:3.11\nARG I\nRUN pip install -i $I torch==2.7.1\n",
            "compose.yml": "services:\n  a:\n    build:\n      context: .\n"
            "      args:\n        I: ${I}\n",
            ".env": "I=https://wheels.example/zebrahorse/whl/cu126\n",
        }
        after = self.write(files, "5090")
        self.assertEqual(after[".env"], files[".env"].replace("cu126", "cu128"))
        self.assertIn("+I=https://[removed]/cu128", self.answer["diff"])
        self.assertNotIn("zebrahorse", json.dumps(self.answer))


class EmptyInputs(Written):
    def test_a_report_never_fills_one(self):
        files = {"requirements.txt": "torch==2.8.0\n-r more.list\n", "more.list": "", "a/b.py": ""}
        root = self.project({**files, "report.json": ""})
        for subject, name in [
            (".", "more.list"),
            (".", "a/b.py"),
            ("requirements.txt", "more.list"),
        ]:
            run = kernfit("check", subject, "--gpu=t4", "--report", name, cwd=root)
            self.assertEqual((run.returncode, (root / name).read_text()), (2, ""))
        kernfit("check", ".", "--gpu=t4", "--report=report.json", cwd=root)
        self.assertEqual(json.loads((root / "report.json").read_text())["verdict"], "runs")


if __name__ == "__main__":
    unittest.main()
