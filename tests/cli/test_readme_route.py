"""The way to install that a project's README gives is the one that counts."""

import unittest

from projects import INDEX, NO_CODE, ProjectCase
from support import kernfit, outcome, result

OLD = "torch==2.4.1"  # has no code for a 5090
NEW = "torch==2.8.0"
CHOICE = "unknown no-code-for-gpu"
MANIFEST = f"""[project]
name = "my-demo"
dependencies = []
[project.optional-dependencies]
gpu = ["{OLD}"]
"""


def block(*lines):
    return "```sh\n" + "\n".join(lines) + "\n```\n"


def readme(*parts):
    return {"README.md": "# Demo\n\n## Installation\n\n" + "\n".join(parts)}


class Markup(ProjectCase):
    def test_each_way_to_write_a_command(self):
        for name, text, line in [
            ("README.md", f"## Setup\n\n    $ pip install {OLD}\n", 3),
            ("readme.md", f"Setup\n-----\n1. Run `pip install {OLD}`.\n", 3),
            ("README.md", block("pip install numpy \\", f"  {OLD}").replace("\n", "\r\n"), 3),
            ("README.rst", f"Install\n~~~~~~~\n\n.. code:: sh\n\n   pip install {OLD}\n", 6),
        ]:
            self.expect({name: text}, "5090", NO_CODE, where=f"{name}:{line}")

    def test_a_page_that_it_links_to(self):
        files = readme("See [the guide](docs/INSTALL.md).")
        files["docs/INSTALL.md"] = block(f"pip install {OLD}")
        self.expect(files, "5090", NO_CODE, where="docs/INSTALL.md:2")


class Order(ProjectCase):
    def test_a_later_command_keeps_what_suits_it(self):
        files = readme(block(f"pip install {OLD}", "pip install -r requirements.txt"))
        self.expect(files | {"requirements.txt": "torch>=2"}, "5090", NO_CODE, where="README.md:6")
        self.expect(files | {"requirements.txt": NEW}, "5090", "runs")

    def test_steps_for_others_are_left_out(self):
        for lead in ["On macOS:", "### Windows", "Optionally:", "For training:", "## FAQ"]:
            first = block("pip install -r requirements.txt")
            files = readme(first, lead, block("pip install -r more.txt"))
            self.expect(files | {"requirements.txt": OLD, "more.txt": NEW}, "5090", NO_CODE)

    def test_the_build_for_the_cpu_is_passed_over(self):
        text = block(f"pip install {NEW} --index-url {INDEX}/cpu", f"pip install {NEW}")
        self.expect(readme(text), "5090", "runs")

    def test_a_gpu_that_another_build_may_serve_does_not_fail(self):
        builds = [f"pip install torch==2.7.1 --index-url {INDEX}/cu{n}" for n in (118, 128)]
        self.expect(readme(block(*builds)), "5090", CHOICE)
        self.expect(readme(block(*builds)), "3090", "runs")

    def test_only_the_first_way_is_taken(self):
        first, second = block("pip install -r a.txt"), block("pip install -r b.txt")
        for parts in [(first, "Or:", second), ("### With pip", first, "### With uv", second)]:
            self.expect(readme(*parts) | {"a.txt": OLD, "b.txt": NEW}, "5090", NO_CODE)

    def test_a_second_line_for_torch_is_a_step_unless_a_choice_is_offered(self):
        second = f"pip install {OLD} tqdm"
        for first in ["pip install torch", f"pip install {NEW} --index-url {INDEX}/cu128"]:
            self.expect(readme(block(first, second)), "5090", NO_CODE)
            for between in ["or", "# with an old driver"]:
                self.expect(readme(block(first, between, second)), "5090", "runs")

    def test_a_list_after_the_one_for_the_gpu(self):
        first, second = "pip install -r requirements-gpu.txt", "pip install -r requirements.txt"
        files = {"requirements-gpu.txt": NEW, "requirements.txt": OLD}
        self.expect(readme(block(first, second)) | files, "5090", NO_CODE)
        self.expect(readme(block(first, "# otherwise", second)) | files, "5090", "runs")

    def test_a_side_package_for_the_cpu_says_nothing_about_its_line(self):
        text = block(f"pip install {OLD} faiss-cpu", "pip install -r requirements.txt")
        self.expect(readme(text) | {"requirements.txt": "torch"}, "5090", NO_CODE)

    def test_a_way_that_leaves_out_the_projects_files_does_not_count(self):
        install = block("pip install -r requirements.txt")
        for parts in [
            ("### Install and download models", install),
            ("To avoid issues:", install),
            ("Tested on Windows 11:", install),
            ("## Training", install),
            (block("make install"),),
        ]:
            files = readme(block("pip install torch"), *parts) | {"requirements.txt": OLD}
            self.expect(files, "5090", NO_CODE)

    def test_a_step_for_some_gpus(self):
        for lead, listed, other, wanted in [
            ("For older GPUs (GTX 10 series):", NEW, OLD, "runs"),
            ("### RTX 50 series", OLD, NEW, CHOICE),
        ]:
            first = block("pip install -r requirements.txt")
            files = readme(first, lead, block(f"pip install {other}"))
            self.expect(files | {"requirements.txt": listed}, "5090", wanted)

    def test_fix_names_no_build_without_its_index(self):
        for tool in ["uv", "poetry"]:
            root = self.project(readme(block(f"{tool} add torch==2.7.1")))
            kernfit("fix", root, "--gpu=5090", "--write")
            self.assertNotIn("+cu", (root / "README.md").read_text())


class OwnFiles(ProjectCase):
    def test_the_project_by_its_name_or_address(self):
        for lines in [
            ['pip install "my_demo[gpu]"'],
            ["pip install my-demo", "pip install my-demo[gpu]"],
            ["git clone https://code.example/me/x && cd x", "pip install -e .[gpu]"],
        ]:
            files = readme(block(*lines)) | {"pyproject.toml": MANIFEST}
            self.expect(files, "5090", NO_CODE, where="pyproject.toml:5")

    def test_the_files_of_another_repository_are_not_the_projects(self):
        other = ["git clone https://code.example/you/tool", "cd tool", "pip install -r pins.txt"]
        files = readme(block(f"pip install {OLD}", *other)) | {"pins.txt": NEW}
        self.expect(files, "5090", NO_CODE, where="README.md:6")

    def test_a_script_with_flags(self):
        script = f"""
            OLD=false
            while true; do
              case "$1" in
                -o|--old) OLD=true; shift ;;
                *) break ;;
              esac
            done
            if [ "$OLD" = true ]; then pip install {OLD}; else pip install {NEW}; fi
            """
        for flag, wanted in [("--old", NO_CODE), ("", "runs")]:
            self.expect(
                readme(block(f". ./setup.sh {flag}")) | {"setup.sh": script}, "5090", wanted
            )

    def test_the_dockerfile_that_it_builds(self):
        files = readme(block("docker build -f docker/app.Dockerfile ."))
        files["docker/app.Dockerfile"] = f"FROM python:3.11\nRUN pip install {OLD}"
        files["Dockerfile"] = f"FROM python:3.11\nRUN pip install {NEW}"
        self.expect(files, "5090", NO_CODE, where="docker/app.Dockerfile:2")

    def test_a_file_that_is_gone_makes_it_no_way(self):
        files = readme(block("pip install -r gone.txt")) | {"requirements.txt": NEW}
        self.expect(files, "5090", "runs")

    def test_fix_edits_the_file_that_it_installs(self):
        files = readme(block("pip install -r requirements.txt")) | {"requirements.txt": OLD + "\n"}
        root = self.project(files)
        self.assertEqual(kernfit("fix", root, "--gpu=5090", "--write").returncode, 0)
        self.assertEqual((root / "README.md").read_text(), files["README.md"])
        self.assertEqual(outcome(root, "5090"), "runs")


class Prose(ProjectCase):
    def test_its_python(self):
        pins = {
            "requirements.txt": f'{OLD}; python_version < "3.12"\n{NEW}; python_version >= "3.12"'
        }
        install = block("pip install -r requirements.txt")
        for lead, wanted in [
            ("Use Python 3.11.", NO_CODE),
            (block("conda create -n <name> python=3.11"), NO_CODE),
            ("It needs Python 3.12 or later.", "runs"),
            ("It needs Python 3.9+.", CHOICE),
        ]:
            self.expect(readme(lead, install) | pins, "5090", wanted)

    def test_torch_without_a_command_is_not_guessed(self):
        install = block("pip install -r requirements.txt")
        pins = {"requirements.txt": "torch"}
        for lead, gpu, driver in [("PyTorch 1.7.1", "5090", "580"), ("PyTorch", "3090", "535")]:
            root = self.project(readme(f"First install {lead}.", install) | pins)
            self.assertEqual(result(root, gpu, "--driver", driver)["verdict"], "unknown")

    def test_a_way_without_torch_yields_to_one_with_it(self):
        files = readme("Install PyTorch.", block("pip install -r requirements.txt"))
        files |= {
            "requirements.txt": "timm",
            "Dockerfile": f"FROM python:3.11\nRUN pip install {OLD}",
        }
        self.expect(files, "5090", NO_CODE, where="Dockerfile:2")


if __name__ == "__main__":
    unittest.main()
