"""A project exits 0 only if nothing that kernfit left unread could change its verdict."""

import itertools
import json
import unittest

from projects import INDEX, LOCKED, NO_CODE, ProjectCase
from support import ROOT, kernfit, outcome, result

UNKNOWN = "unknown not-checked"
OTHER_WAY_FAILS = "partial no-code-for-gpu"
MIRROR = "https://mirror.example/simple"
CUDA = "FROM nvidia/cuda:12.8.1-base-ubuntu24.04\nWORKDIR /app\nCOPY . .\n"
PYTHON = "FROM python:3.11\nWORKDIR /app\nCOPY . .\n"


def pyproject(dependencies, rest=""):
    return {"pyproject.toml": f'[project]\nname = "p"\ndependencies = [{dependencies}]\n{rest}'}


class Cases(ProjectCase):
    def test_each_stored_case(self):
        for line in (ROOT / "tests/projects/cases.jsonl").read_text().splitlines():
            case = json.loads(line)
            root = self.project({name: text.encode() for name, text in case["files"].items()})
            for check in case["checks"]:
                driver = ["--driver", check["driver"]] if check["driver"] else []
                with self.subTest(case=case["name"], gpu=check["gpu"]):
                    self.assertEqual(outcome(root, check["gpu"], *driver), check["outcome"])


class Dependencies(ProjectCase):
    def test_a_package_with_unknown_needs_is_named(self):
        root = self.project({"requirements.txt": "numpy\nultralytics"})
        run = kernfit("check", root, "--gpu=1080ti")
        self.assertEqual(run.returncode, 3)
        self.assertIn("not checked: ultralytics", run.stdout)
        self.assertEqual(kernfit("matrix", root).returncode, 3)

    def test_in_every_kind_of_declaration(self):
        for files in [
            {"requirements.txt": "git+https://code.example/a/b.git"},
            {"requirements.txt": "safetensors[torch]"},
            pyproject('"timm"'),
            {"pyproject.toml": '[tool.poetry.dependencies]\ntimm = "*"'},
            pyproject("", '[dependency-groups]\ndev = ["timm"]'),
            {"environment.yml": "dependencies:\n  - timm"},
            {"setup.py": "setup(install_requires=['timm'])"},
            {"setup.py": "setup(install_requires=read())"},
            {"Dockerfile": CUDA + "RUN pip install timm"},
            {"Dockerfile": "FROM ultralytics/ultralytics"},
            {"install.sh": "pip install timm", "README.md": ""},
            {"Dockerfile": PYTHON + "RUN curl -s https://get.example/install.sh | sh"},
            {"Dockerfile": PYTHON + "RUN uvx timm"},
            {"compose.yml": "services:\n  a:\n    image: corp/worker\n    runtime: nvidia"},
            {"run.sh": "docker run --gpus all corp/worker", "README.md": ""},
            {"k8s/job.yaml": "limits:\n  nvidia.com/gpu: 1", "README.md": ""},
            {"Makefile": "install:\n\tpip install torch"},
            {"Pipfile": '[packages]\ntimm = "*"'},
        ]:
            self.expect(files, "3090", UNKNOWN)

    def test_plain_packages_leave_nothing_open(self):
        plain = {"requirements.txt": "NumPy\nrequests>=2", "a.py": "import os, yaml, b", "b.py": ""}
        self.expect(plain, "3090", "no-gpu-code")
        self.expect(plain | {"requirements-dev.txt": "pytest-cov"}, "3090", "no-gpu-code")

    def test_a_framework_elsewhere_does_not_speak_for_it(self):
        torch = "torch==2.5.1"
        stages = f"FROM python:3.11 AS a\nRUN pip install {torch}\nFROM python:3.11\n"
        extra = '[project.optional-dependencies]\nml = ["timm"]'
        for files in [
            pyproject('"timm"') | {"uv.lock": '[[package]]\nname = "flask"\nversion = "3"\n'},
            pyproject("", extra) | {"Dockerfile": PYTHON + "RUN uv sync --all-extras"},
            {"pyproject.toml": '[project]\ndynamic = ["dependencies"]'},
            {"Dockerfile": PYTHON + "RUN pip install timm", "requirements.txt": torch},
            {"Dockerfile": stages + "RUN pip install timm"},
            {"requirements.txt": "timm", "requirements-dev.txt": torch},
            {"requirements.txt": f"timm\n{torch}; python_version < '3.10'"},
        ]:
            self.expect(files, "1080ti", UNKNOWN)

    def test_a_sub_project_is_installed_by_itself(self):
        root = {"requirements.txt": "torch==2.5.1"}
        for worker in [
            {"worker/requirements.txt": "ultralytics"},
            {"worker/Dockerfile": PYTHON + "RUN pip install ultralytics"},
            {"apps/worker/setup.py": "setup(install_requires=['ultralytics'])"},
            {"worker/Pipfile": '[packages]\nultralytics = "*"'},
            {"worker/README.md": "pip install torch==2.10.0"},
            {".gitmodules": '[submodule "w"]\n\tpath = worker\n'},
        ]:
            self.expect(root | worker, "1080ti", UNKNOWN)
        for worker in [
            {"worker/requirements.txt": "requests"},
            {"worker/requirements.txt": "ultralytics\ntorch==2.4.1"},
            {
                "worker/requirements.txt": "timm",
                "requirements.txt": "torch==2.5.1\n-r worker/requirements.txt",
            },
            {"examples/a/requirements.txt": "ultralytics"},
            {".gitmodules": "path = worker\npath = third_party/x\n", "worker/a.c": ""},
        ]:
            self.expect(root | worker, "1080ti", "runs")

    def test_an_image_or_an_environment_has_only_what_its_file_installs(self):
        lists = {"requirements.txt": "torch==2.5.1", "worker/requirements.txt": "torch==2.5.1"}
        for name, start in [
            ("worker/Dockerfile", "FROM python:3.11\nCOPY requirements.txt .\nRUN "),
            ("worker/install.sh", "python3 -m venv .venv\n. .venv/bin/activate\n"),
            ("worker/install.sh", "conda create -yn w python=3.11\n"),
            ("install.sh", "uv venv\nuv "),
        ]:
            self.expect(lists | {name: start + "pip install ultralytics"}, "1080ti", UNKNOWN)
            both = start + "pip install ultralytics -r requirements.txt"
            self.expect(lists | {name: both}, "1080ti", "runs")
        self.expect(lists | {"tools/more.sh": "pip install ultralytics"}, "1080ti", "runs")

    def test_the_reason_says_whether_the_project_names_a_framework(self):
        worker = {"worker/requirements.txt": "ultralytics"}
        for root, reason in [("torch==2.5.1", "installed apart from"), ("", "names no GPU")]:
            found = result(self.project(worker | {"requirements.txt": root}), "1080ti")
            self.assertIn(reason, json.dumps(found["findings"][0]))

    def test_a_uv_workspace_is_installed_as_one(self):
        table = '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/apart"]'

        def member(folder, needs):
            return {f"{folder}/pyproject.toml": f'[project]\nname = "m"\ndependencies = [{needs}]'}

        root = pyproject('"torch==2.5.1"', table)
        for needs in ('"timm"', '"torch>=2", "timm"', '"torchvision"'):
            self.expect(root | member("libs/a", needs), "1080ti", "runs")
        for folder in ("libs/apart", "libs/a/deeper", "apps/a"):
            self.expect(root | member(folder, '"timm"'), "1080ti", UNKNOWN)
        self.expect(root | member("libs/a", '"torch==2.10.0"'), "1080ti", UNKNOWN)
        members = {"pyproject.toml": table} | member("libs/a", '"timm"')
        self.expect(members, "1080ti", UNKNOWN)
        self.expect(members | member("libs/b", '"torch==2.5.1"'), "1080ti", "runs")

    def test_a_link_to_code_elsewhere(self):
        for name, wanted in [
            ("requirements.txt", UNKNOWN),
            ("services/gpu/requirements.txt", UNKNOWN),
            ("train/cats/1.jpg", "runs"),
            ("download.sh", "runs"),
        ]:
            root = self.project({"requirements.txt": "torch==2.5.1", "src/a.py": ""})
            (root / "inner").symlink_to("src")
            (root / "outer").symlink_to(self.project({name: "ultralytics"}))
            self.assertEqual(outcome(root, "1080ti"), wanted, name)

    def test_a_link_to_data_elsewhere(self):
        for link, name, wanted in [
            ("data", "tools/split/convert.py", "runs"),
            ("data", "requirements.txt", UNKNOWN),
            ("disk", "lost+found/a.py", "runs"),
            ("disk", "tools/split/convert.py", UNKNOWN),
        ]:
            root = self.project({"requirements.txt": "torch==2.5.1"})
            (root / link).symlink_to(self.project({name: "ultralytics"}))
            self.assertEqual(outcome(root, "1080ti"), wanted, (link, name))

    def test_a_link_to_a_folder_that_the_search_leaves_out(self):
        files = {"requirements.txt": "torch==2.5.1", ".w/requirements.txt": "torch==2.10.0"}
        root = self.project(files)
        (root / "worker").symlink_to(".w")
        self.assertEqual(outcome(root, "1080ti"), OTHER_WAY_FAILS)

    def test_a_link_that_leads_nowhere(self):
        for name, wanted in [
            ("worker", UNKNOWN),
            ("model.py", UNKNOWN),
            ("kernel.cu", UNKNOWN),
            ("setup.cfg", UNKNOWN),
            ("dialog", UNKNOWN),
            ("imagenet", "runs"),
            ("coco", "runs"),
            ("experiments", "runs"),
            ("COPYING", "runs"),
            ("datasets", "runs"),
            ("best.pt", "runs"),
        ]:
            files = {"Makefile": "a: dialog/a.o\n\t$(MAKE) -C worker", "run.sh": "ls experiments"}
            root = self.project(files | {"requirements.txt": "torch==2.5.1"})
            (root / name).symlink_to("../gone")
            self.assertEqual(outcome(root, "1080ti").split()[0], wanted.split()[0], name)

    def test_each_missing_submodule_is_named(self):
        modules = "path = app/one\npath = app/two\npath = other/three\n"
        files = {".git/HEAD": "", ".gitmodules": modules, "app/requirements.txt": "torch==2.5.1"}
        root = self.project(files)
        for subject, missing in [
            (".", {"app/one", "app/two", "other/three"}),
            ("app", {"app/one", "app/two"}),
        ]:
            findings = result(subject, "1080ti", cwd=root)["findings"]
            self.assertEqual({f["where"] for f in findings if f["verdict"] == "unknown"}, missing)
        nested = {"requirements.txt": "torch==2.5.1", "lib/.gitmodules": "path = ops"}
        self.expect(nested, "1080ti", UNKNOWN, where="lib/ops")

    def test_a_script_with_dependencies_of_its_own(self):
        for listed, wanted in [
            ('"timm",', UNKNOWN),
            ('"torch>=2",', UNKNOWN),
            ('"requests<3",', "runs"),
            ('# see [1]; it\'s needed\n#   "timm",', UNKNOWN),
            ('# "timm",\n#   "requests",  # not "torch"', "runs"),
            ('"requests" "timm"', UNKNOWN),
        ]:
            script = f'# /// script\n# dependencies = [\n#   "numpy",\n#   {listed}\n# ]\n# ///\n'
            for name, start in [("a.py", ""), ("bin/a", "#!/usr/bin/env -S uv run\n"), ("a", "")]:
                files = {"requirements.txt": "torch==2.5.1", name: start + script}
                self.expect(files, "1080ti", wanted)

    def test_a_script_s_block_as_people_type_it(self):
        for block in [
            "# /// script\n# dependencies = [{}]\n# /// \n",
            "# /// script \n#dependencies = [{}]\n#[tool.uv]\n\n#///",
            "# /// script\r\n# dependencies = [{}]\r\n# ///\r\n",
        ]:
            for listed, wanted in [('"timm"', UNKNOWN), ('"numpy"', "no-gpu-code")]:
                files = {"README.md": "", "a.py": block.format(listed).encode()}
                self.expect(files, "1080ti", wanted)

    def test_a_script_s_block_that_cannot_be_read(self):
        tables = "".join(f"# [t{number}]\n" for number in range(8000))
        for rest in ("", "print(1)\n# ///\n", tables + "# ///\n"):
            script = '# /// script\n# dependencies = ["numpy"]\n' + rest
            self.expect({"README.md": "", "a.py": script}, "1080ti", UNKNOWN, where="a.py:1")

    def test_a_script_has_declared_what_it_lists(self):
        script = '# /// script\n# dependencies = ["timm", "torch"]\n# ///\nimport timm, torch\n'
        findings = result(self.project({"a.py": script}), "1080ti")["findings"]
        self.assertEqual(
            [f["summary"] for f in findings], ["not checked: a script's own dependencies"]
        )

    def test_a_package_from_an_archive_of_the_project(self):
        for line in [
            "./wheels/ext-1.0.tar.gz",
            "wheels/ext-1.0.zip[fast]",
            "ext-1.0.tar.gz",
            "ext @ file:///opt/ext-1.0.tar.gz",
        ]:
            self.expect({"requirements.txt": f"torch==2.5.1\n{line}"}, "1080ti", UNKNOWN)
        elsewhere = "torch==2.5.1\n./ext-1.0.tar.gz ; sys_platform == 'darwin'"
        self.expect({"requirements.txt": elsewhere}, "1080ti", "runs")
        self.expect({"requirements.txt": "-e ./gone"}, "1080ti", UNKNOWN)

    def test_a_marker_about_the_kernel(self):
        self.expect({"requirements.txt": 'timm; "generic" in platform_release'}, "3090", UNKNOWN)
        for marker in ('"aws" in platform_release', 'platform_release >= "5"'):
            self.expect(
                {"requirements.txt": f"torch==1.8.1; {marker}"}, "3090", "unknown no-code-for-gpu"
            )
        either = "torch==1.8.1; sys_platform != 'darwin' or platform_release >= '20'"
        self.expect({"requirements.txt": either}, "3090", NO_CODE)
        jetson = {"requirements.txt": 'timm; "tegra" in platform_release'}
        self.expect(jetson, "orin", UNKNOWN)
        self.expect(jetson, "3090", "no-gpu-code")

    def test_a_readme_that_alone_says_what_to_install(self):
        self.expect({"README.md": "`pip install ultralytics`"}, "1080ti", UNKNOWN)
        own = "pip install my-tool numpy -r requirements.txt\nconda create -n work python=3.11"
        self.expect({"README.md": own, "my_tool/a.py": ""}, "1080ti", "no-gpu-code")

    def test_what_a_readme_names_as_a_package(self):
        manifest = {"pyproject.toml": '[project]\nname = "My.Tool"'}
        for line, wanted in [
            ("pip install git+https://code.example/a/detector.git@v1", UNKNOWN),
            ("pip install -e git+https://code.example/a/b#egg=detector", UNKNOWN),
            ("pip install https://files.example/detector-1.0-py3-none-any.whl", UNKNOWN),
            ("pip install nvidia.dali", UNKNOWN),
            ("Run pip install numpy timm and start it.", UNKNOWN),
            ("pip install . timm", UNKNOWN),
            ("pipx install ultralytics", UNKNOWN),
            ("pip install numpy and ultralytics", UNKNOWN),
            ("Just pip install the ultralytics package", UNKNOWN),
            ("pip install numpy to start, then pip install ultralytics", UNKNOWN),
            ("pip install -r https://files.example/requirements.txt", UNKNOWN),
            ("pip install --requirement=https://files.example/pins", UNKNOWN),
            ("uv tool install ruff --with ultralytics", UNKNOWN),
            ("uv tool install ruff --with=numpy,ultralytics", UNKNOWN),
            ("uv tool install ruff --with numpy", "no-gpu-code"),
            ("Just pip install the numpy package", "no-gpu-code"),
            ("Run pip install numpy and start the server.", "no-gpu-code"),
            ("First pip install numpy. Start the server.", "no-gpu-code"),
            ("If pip install fails, upgrade it.", "no-gpu-code"),
            ("pip install my-tool", "no-gpu-code"),
            ("pip install git+https://code.example/me/my_tool.git", "no-gpu-code"),
            ("pip install poetry pipx pre-commit\npoetry install --with dev", "no-gpu-code"),
            (f"pip install -i {MIRROR} -r dev.txt numpy", "no-gpu-code"),
        ]:
            self.expect(manifest | {"README.md": line}, "1080ti", wanted)
        notebook = json.dumps({"cells": [{"source": ["!pip install numpy\n", "1"]}]}, indent=1)
        self.expect({"a.ipynb": notebook}, "1080ti", "no-gpu-code")

    def test_each_install_of_a_notebook(self):
        for name, wanted in [("ultralytics", UNKNOWN), ("scipy", "no-gpu-code")]:
            for cell in [
                f"!pip install numpy\n!pip install {name}",
                f'!pip install "numpy" \\\n\t{name}\nmodel = 1',
            ]:
                for source, indent in itertools.product([cell, cell.splitlines(True)], [None, 1]):
                    text = json.dumps({"cells": [{"source": source, "id": "a"}]}, indent=indent)
                    self.expect({"a.ipynb": text}, "1080ti", wanted)
        text = json.dumps({"source": ["1\n", "2\n", "!pip install timm"]}, indent=1)
        self.expect({"a.ipynb": text}, "1080ti", UNKNOWN, where="a.ipynb:5")

    def test_a_workspace_whose_pins_conflict(self):
        files = pyproject('"torch==2.4.1"', '[tool.uv.workspace]\nmembers = ["a"]')
        files["a/pyproject.toml"] = '[project]\nname = "a"\ndependencies = ["torch==1.8.1"]'
        run = kernfit("check", ".", "--gpu=t4", "--json", cwd=self.project(files))
        self.assertEqual(run.returncode, 3)
        self.assertIn("pyproject.toml:3 and a/pyproject.toml:3 ask for different", run.stdout)

    def test_a_line_for_another_platform_installs_nothing(self):
        elsewhere = "; sys_platform == 'darwin'"
        self.expect({"requirements.txt": "timm" + elsewhere}, "3090", "no-gpu-code")
        self.expect({"requirements.txt": "timm; sys_platform == 'linux'"}, "3090", UNKNOWN)
        root = self.project(
            {"requirements.txt": "onnxruntime-gpu==1.18.0\nonnxruntime" + elsewhere}
        )
        self.assertNotIn("remove onnxruntime", kernfit("check", root, "--gpu=3090").stdout)

    def test_each_reason_is_shown(self):
        root = self.project({"requirements.txt": "timm", "a.py": "import torch"})
        self.assertIn("the sources import it", kernfit("check", root, "--gpu=3090").stdout)

    def test_another_pin_may_hold_an_open_framework_back(self):
        self.expect({"requirements.txt": "torch\ntorchtext==0.16.0"}, "5090", UNKNOWN)
        self.expect({"requirements.txt": "torch\ntimm\ntqdm==4.66.0"}, "5090", "runs")

    def test_a_pinned_ptxas(self):
        pins = "jax[cuda12]==0.4.33\nnvidia-cuda-nvcc-cu12<=12.2"
        self.expect({"requirements.txt": pins}, "5090", "fails compiler-too-old")
        self.expect({"requirements.txt": pins}, "a100", "runs")

    def test_a_named_framework_decides(self):
        self.expect({"requirements.txt": "torch==2.4.1\ntimm"}, "3090", "runs")
        docker = {"Dockerfile.dev": PYTHON + "RUN pip install torch==2.4.1", "a.py": "import torch"}
        self.expect(docker, "3090", "runs")

    def test_an_extra_that_was_not_chosen(self):
        files = pyproject("", '[project.optional-dependencies]\ncuda_12 = ["torch==2.5.1"]')
        self.expect(files, "5090", UNKNOWN)
        self.expect(files, "5090", NO_CODE, "--extra=cuda-12")

    def test_pins_that_do_not_go_together(self):
        for text in ("torch==2.10.0\ntorchvision==0.20.1", "onnxruntime\nonnxruntime-gpu"):
            self.expect({"requirements.txt": text}, "4090", UNKNOWN)

    def test_an_extra_may_bring_a_cudnn_that_has_dropped_the_gpu(self):
        pins = "jax[cuda12]==0.10.2"
        self.expect({"requirements.txt": pins}, "v100", "unknown no-code-for-gpu")
        self.expect({"requirements.txt": pins}, "t4", "runs")
        self.expect({"requirements.txt": pins + "\nnvidia-cudnn-cu12==9.10.2.21"}, "v100", "runs")
        self.expect({"requirements.txt": pins + "\nnvidia-cudnn-cu12==9.12.0.46"}, "v100", NO_CODE)

    def test_a_verdict_of_runs_names_the_builds_and_the_python(self):
        root = self.project({"requirements.txt": "torch", ".python-version": "3.8\n"})
        text = kernfit("check", root, "--gpu=a100").stdout
        self.assertRegex(text, r"build +torch 2\.4\.1, for CUDA 12\.1\n +python +3\.8")


class Commands(ProjectCase):
    def test_installs_that_are_understood(self):
        for line in [
            "RUN uv --no-cache pip install torch==2.5.1",
            "RUN pip install torch==2.5.1 && pip install --dry-run torch==2.8.0",
            "RUN cat << EOF\nhello\nEOF\nRUN echo $((1<<n)) && pip install torch==2.5.1",
            "CMD pip install torch==2.5.1 && python a.py",
            "RUN python -m uv pip install torch==2.5.1",
            "RUN uv add torch==2.5.1",
            "RUN /bin/bash <<EOF\npip install torch==2.5.1\nEOF",
            f"ENV PIP_INDEX_URL={INDEX}/cu128\nRUN uv pip install torch==2.7.1",
            f"ENV UV_EXTRA_INDEX_URL={INDEX}/cu128\nRUN pip install torch==2.7.1",
        ]:
            self.expect({"Dockerfile": CUDA + line}, "5090", NO_CODE)
        for line in [
            f"RUN PIP_INDEX_URL={INDEX}/cu128 pip install torch==2.7.1",
            f"ENV PIP_INDEX_URL={MIRROR}\nRUN pip install -i {INDEX}/cu128 torch==2.7.1",
            f"RUN pip config set global.index-url {MIRROR} && pip install torch==2.8.0",
            "RUN pip install torch==2.5.1 && pip uninstall -y torch && pip install torch",
        ]:
            self.expect({"Dockerfile": CUDA + line}, "5090", "runs")

    def test_installs_that_are_not(self):
        fine = CUDA + "RUN pip install torch==2.8.0\n"
        for line in [
            "RUN cat pins | xargs -n 1 pip install",
            "RUN timeout 600 pip install torch==2.5.1",
            "RUN pip install $(cat pins)",
            "RUN pipenv install --system",
            "RUN uv run --with torch==2.5.1 a.py",
            "RUN conda install --file spec.txt",
            'RUN conda install "pytorch[version=2.5.1]"',
            "RUN pip uninstall -y torch",
            "RUN /a/bin/pip install torch==2.5.1 && /b/bin/pip install torch==2.8.0",
        ]:
            self.expect({"Dockerfile": fine + line}, "5090", UNKNOWN)
        self.expect({"Dockerfile": fine + "RUN echo pip install torch"}, "5090", "runs")

    def test_settings_that_choose_a_build_give_neither_verdict(self):
        for line in [
            f"RUN pip install -i {INDEX}/cu121 --extra-index-url {MIRROR} 'torch>=2.1'",
            f"ENV PIP_INDEX_URL={INDEX}/cu128\nRUN pip install -i {MIRROR} torch==2.7.1",
            f"ENV PIP_INDEX_URL={INDEX}/cpu\nRUN pip install -i {INDEX}/cu128 torch==2.7.1",
            f"RUN uv pip install -i {INDEX}/cu128 --extra-index-url {MIRROR} torch==2.7.1",
            "ENV PIP_CONSTRAINT=c.txt\nRUN pip install torch",
            "RUN uv pip install --resolution lowest-direct 'torch>=2.5'",
            "RUN uv pip install --torch-backend=auto torch==2.7.1",
        ]:
            root = self.project({"Dockerfile": PYTHON + line})
            with self.subTest(line=line):
                self.assertEqual(result(root, "5090")["verdict"], "unknown")

    def test_a_script_without_an_ending(self):
        script = "#!/usr/bin/env bash\npip install torch==2.5.1"
        self.expect({"Dockerfile": CUDA + "RUN ./prepare", "prepare": script}, "5090", NO_CODE)

    def test_commands_in_files_that_are_no_declarations(self):
        pins = {"requirements.txt": "torch==2.8.0"}
        for command, wanted in [
            ("pip install torch==2.4.1 torchvision", UNKNOWN),
            (f"pip3 install torch \\\n  --index-url {INDEX}/cu118", UNKNOWN),
            ("conda install pytorch pytorch-cuda=11.8 -c pytorch", UNKNOWN),
            ("pip install torch==2.8.0 torchvision==0.23.0", "runs"),
            (f"pip install torch==2.4.1 --index-url {INDEX}/cpu", "runs"),
            ("pip install torch", "runs"),
        ]:
            self.expect(pins | {"INSTALL.md": f"Run\n```\n{command}\n```"}, "5090", wanted)
        self.expect(pins | {"Makefile": "a:\n\tpip install torch==2.5.1"}, "5090", UNKNOWN)

    def test_a_readme_is_held_against_the_build_that_is_judged(self):
        readme = {"README.md": "pip -q install torch==2.5.1"}
        self.expect(readme | {"requirements.txt": "torch>=2.5.1"}, "5090", UNKNOWN)
        root = self.project(readme | {"requirements.txt": "torch==2.5.1"})
        self.assertEqual(kernfit("fix", root, "--gpu=5090", "--write").returncode, 3)
        self.assertNotIn("2.5.1", (root / "requirements.txt").read_text())
        self.assertEqual(outcome(root, "5090"), UNKNOWN)

    def test_two_services_that_build_different_stages(self):
        text = "FROM python:3.11 AS a\nRUN pip install torch==2.8.0\nFROM a AS b\n"
        compose = "services: {x: {build: {target: a}}, y: {build: {target: b}}}"
        self.expect({"Dockerfile": text, "compose.yml": compose}, "5090", "runs")
        text += "RUN pip install torch==2.5.1"
        self.expect({"Dockerfile": text, "compose.yml": compose}, "5090", UNKNOWN)

    def test_a_script_that_only_syncs(self):
        files = pyproject("", '[project.optional-dependencies]\ngpu = ["torch==2.5.1"]')
        self.expect(files | {"run.sh": "uv sync --extra gpu"}, "5090", NO_CODE)

    def test_compose_arguments_as_compose_reads_them(self):
        files = {"Dockerfile": "FROM python:3.11\nARG V=2.8.0\nRUN pip install torch==$V"}
        service = "services:\n  a:\n    build:\n      args:"
        for more in [
            {"compose.yml": "x-a: &a {V: 2.5.1}\n" + service + " {<<: *a}"},
            {"compose.yml": service + " [V]", ".env": "V=2.5.1"},
            {"compose.yml": service + "\n        V: ${V}", ".env": 'export V="2.5.1" # old'},
        ]:
            self.expect(files | more, "5090", NO_CODE)
        both = {"compose.yml": service + " []", "compose.override.yml": service + " [V=2.5.1]"}
        self.expect(files | both, "5090", NO_CODE)


class Locks(ProjectCase):
    def lock(self, version, more=""):
        return {"uv.lock": f'[[package]]\nname = "torch"\nversion = "{version}"\n{more}'}

    def test_a_lock_that_the_manifest_seems_to_forbid(self):
        for pin in ('"torch>=2.8"', '"torch==2.7.1+cu128"'):
            self.expect(pyproject(pin) | self.lock("2.5.1"), "5090", UNKNOWN)

    def test_a_lock_settles_what_the_manifests_settings_leave_open(self):
        manifest = pyproject('"torch"', f'[tool.uv]\nextra-index-url = ["{INDEX}/cu121"]')
        files = manifest | self.lock("2.5.1+cu121", f'source = {{ registry = "{INDEX}/cu121" }}')
        self.expect(files, "5090", NO_CODE)
        self.expect(files, "4090", "runs", "--driver=550")

    def test_a_locked_package_that_kernfit_finds_no_way_to(self):
        lock = LOCKED["uv.lock"].replace('{ name = "torch" },', "")
        self.expect(LOCKED | {"uv.lock": lock}, "5090", UNKNOWN)


class Pythons(ProjectCase):
    def test_an_exported_pin_is_kept(self):
        pin = 'torch==2.5.1 ; python_version >= "3.10" and python_version < "3.13"'
        self.expect({"requirements.txt": pin}, "5090", NO_CODE)
        self.expect({"requirements.txt": pin}, "4090", "runs")

    def test_a_stated_python_settles_a_marker(self):
        pins = 'torch==2.5.1; python_version < "3.12"\ntorch==2.8.0; python_version >= "3.12"'
        poetry = """
            [tool.poetry.dependencies]
            torch = [{version = "2.8.0", python = ">=3.12"}, {version = "2.5.1", python = "<3.12"}]
            """
        for files in ({"requirements.txt": pins}, {"pyproject.toml": poetry}):
            self.expect(files, "5090", "unknown no-code-for-gpu")
            self.expect(files, "5090", "runs", "--python-version=3.12")
            self.expect(files | {".python-version": "3.11"}, "5090", NO_CODE)

    def test_what_fails_on_every_python_fails(self):
        pins = 'torch==2.4.1; python_version < "3.9"\ntorch==2.5.1; python_version >= "3.9"'
        self.expect({"requirements.txt": pins}, "5090", NO_CODE)

    def test_a_range_of_conda_bounds_the_release(self):
        text = "dependencies:\n  - python>=3.8,<3.9\n  - pip: [torch]"
        self.expect({"environment.yml": text}, "5090", NO_CODE)


class Sources(ProjectCase):
    def test_an_import_that_nothing_declares(self):
        notebook = json.dumps({"cells": [{"source": ["import jax\n", "1"]}]}, indent=1)
        for files in [
            {"train.py": "def main():\n    import torch.nn as nn"},
            {"train.py": "from ultralytics import YOLO"},
            {"train.py": b"import os\rimport torch\r"},
            {"train.py": "import os; import torch"},
            {"bin/train": "#!/usr/bin/env python3\nimport torch"},
            {"train.py": "import timm", "configs/timm/a.yaml": ""},
            {"notebooks/a.ipynb": notebook},
            {"requirements.txt": "torch==2.4.1", "convert.py": "import os, tensorflow as tf"},
            {"kernel.cu": "", "README.md": ""},
            {"Cargo.toml": '[dependencies]\ncudarc = "0.12"'},
        ]:
            self.expect(files, "3090", UNKNOWN)

    def test_one_that_is_optional_or_set_aside(self):
        for files in [
            {"export.py": "try:\n    import tensorflow\nexcept ImportError:\n    pass"},
            {"examples/a.py": "import jax"},
            {"a.py": '"""You may\nimport jax if you like."""'},
        ]:
            self.expect(files | {"requirements.txt": "torch==2.4.1"}, "3090", "runs")

    def test_a_declaration_deep_in_a_bare_folder(self):
        self.expect({"a/b/c/d/e/f/g/requirements.txt": "torch==1.8.1"}, "3090", NO_CODE)


class Parts(ProjectCase):
    def test_another_way_to_install_that_fails(self):
        main = {"requirements.txt": "torch==2.4.1"}
        for name in ("requirements-old.txt", "tools/requirements.txt"):
            files = main | {name: "torch==1.8.1"}
            self.expect(files, "3090", OTHER_WAY_FAILS, where=f"{name}:1")
            self.expect(files, "3090", "runs", "--only=requirements.txt")
        text = kernfit("check", self.project(files), "--gpu=3090").stdout
        self.assertIn("tools/requirements.txt fails, and requirements.txt runs", text)

    def test_of_two_like_files_the_one_for_the_gpu_counts(self):
        text = "dependencies:\n  - python=3.11\n  - pip: ['{}']"
        cpu, gpu = text.format("jaxlib==0.4.30"), text.format("jax[cuda12]==0.4.30")
        self.expect({"env-a.yaml": cpu, "env-b.yaml": gpu}, "3090", "runs")
        self.expect({"env-a.yaml": cpu}, "3090", "fails cpu-only-build")

    def test_one_file_is_not_given_two_verdicts(self):
        pins = {"requirements.txt": "torch==2.5.1"}
        setup = "setup(install_requires=['torch==1.10.2+cu113'])\n"
        text = kernfit("check", self.project(pins | {"setup.py": setup}), "--gpu=4090").stdout
        self.assertIn("setup.py fails in part, and", text)
        self.assertIn("Not counted: setup.py (partial)", text)
        setup += "Extension(extra_compile_args=['-gencode=arch=compute_70,code=sm_70'])"
        text = kernfit("check", self.project(pins | {"setup.py": setup}), "--gpu=4090").stdout
        self.assertIn("Not counted: the requirements of setup.py (partial)", text)

    def test_the_risks_of_a_fix_are_those_of_its_own_sub_project(self):
        files = {"a/requirements.txt": "torch==1.8.1\nxformers", "b/requirements.txt": "timm"}
        text = kernfit("fix", self.project(files), "--gpu=3090").stdout
        self.assertIn("xformers, which kernfit cannot judge", text)
        self.assertNotIn("timm, which kernfit cannot judge", text)

    def test_a_sub_project_counts_wherever_it_is_and_whatever_its_name(self):
        for folder in ("robot-arm", "test-time-training", ".devcontainer", "build/service"):
            files = {"api/requirements.txt": "torch==2.4.1"}
            self.expect(files | {f"{folder}/requirements.txt": "torch==1.8.1"}, "3090", NO_CODE)

    def test_parts_that_may_fail(self):
        for name in (
            "examples/requirements.txt",
            "requirements-test.txt",
            "docs/requirements.txt",
            "third_party/a/requirements.txt",
            "requirements-rocm.txt",
            "requirements/macos.txt",
        ):
            self.expect({"requirements.txt": "torch==2.4.1", name: "torch==1.8.1"}, "3090", "runs")

    def test_a_list_that_setup_py_reads_is_installed_with_it(self):
        files = {
            "Dockerfile": "FROM pytorch/pytorch:2.1.2-cuda12.1-cudnn8-runtime\nCOPY . .\n"
            "RUN pip install .",
            "setup.py": "setup(install_requires=lines('requirements.txt'))",
            "requirements.txt": "torch",
        }
        self.expect(files, "3090", "runs", "--driver=535")


class Builds(ProjectCase):
    MAKEFILE = "COMPUTE ?= 61\nall:\n\tnvcc -arch=sm_$(COMPUTE) k.cu\n"
    IMAGE = "FROM nvidia/cuda:11.8.0-devel-ubuntu22.04\nCOPY . .\n"

    def test_the_variables_that_make_is_given(self):
        for lines, wanted in [
            ("RUN make COMPUTE=75", NO_CODE),
            ("RUN COMPUTE=75 make", NO_CODE),
            ("ARG COMPUTE=75\nRUN make", NO_CODE),
            ("RUN make -C . -f Makefile COMPUTE=75", NO_CODE),
            ("RUN make COMPUTE=$(./ask)", UNKNOWN),
            ("RUN make -C /cloned COMPUTE=75", UNKNOWN),
            ("RUN make PREFIX=/usr ARCH=x86_64 JOBS=75", "runs"),
        ]:
            files = {"Makefile": self.MAKEFILE, "Dockerfile": self.IMAGE + lines}
            self.expect(files, "1080ti", wanted)
        self.expect({"Makefile": self.MAKEFILE, "build.sh": "make COMPUTE=75"}, "1080ti", NO_CODE)

    def test_such_a_variable_replaces_the_default(self):
        files = {"Dockerfile": self.IMAGE + "RUN make COMPUTE=52"}
        self.expect(files | {"Makefile": self.MAKEFILE}, "980", "runs")
        self.expect(files | {"Makefile": "override COMPUTE = 61\n" + self.MAKEFILE}, "980", NO_CODE)

    def test_a_fix_edits_the_variable_that_decides(self):
        files = {"Makefile": self.MAKEFILE, "Dockerfile": self.IMAGE + "RUN make COMPUTE=75"}
        self.expect(files, "1080ti", NO_CODE, where="Dockerfile:3")
        root = self.project(files)
        self.assertEqual(kernfit("fix", root, "--gpu=1080ti", "--write").returncode, 0)
        self.assertEqual(outcome(root, "1080ti"), "runs")

    def test_an_extension_is_compiled_with_the_cuda_major_of_its_torch(self):
        def extension(torch, archs):
            listed = f'os.environ["TORCH_CUDA_ARCH_LIST"] = "{archs}"\n'
            return {"setup.py": listed + f'setup(install_requires=["torch=={torch}"])'}

        old = extension("2.7.1", "3.7+PTX;7.5")
        self.expect(old, "t4", "fails compiler-dropped-arch")
        self.expect(extension("1.13.1", "3.7+PTX;7.5"), "t4", "runs")
        self.expect(extension("1.13.1", "7.5;12.0"), "t4", "fails compiler-too-old")
        self.expect(extension("2.7.1", "7.5;12.0"), "t4", "runs")
        root = self.project(old)
        self.assertIn("must be built with CUDA 12", kernfit("check", root, "--gpu=t4").stdout)
        kernfit("fix", root, "--gpu=t4", "--write")
        self.assertIn('= "7.5"', (root / "setup.py").read_text())

    def test_a_rebuild_names_the_toolkit_that_the_gpu_needs(self):
        root = self.project({"Makefile": "all:\n\tnvcc -arch=sm_50 k.cu"})
        self.assertIn("with CUDA 12.8 or later", kernfit("check", root, "--gpu=5090").stdout)

    def test_a_script_finds_the_manifest_above_it(self):
        root = self.project(pyproject('"torch==2.5.1"') | {"runs/a.sh": "uv sync"})
        self.assertEqual(outcome("runs/a.sh", "5090", cwd=root), NO_CODE)
        self.assertEqual(outcome(root / "runs/a.sh", "t4"), "runs")


class LargeFiles(ProjectCase):
    """What generators and large projects really write stays within the limits."""

    def test_a_list_of_sources_that_grows_line_by_line(self):
        text = "".join(f"set(SOURCES ${{SOURCES}} src/kernels/op{n}.cu)\n" for n in range(600))
        self.expect({"CMakeLists.txt": text + "set(CMAKE_CUDA_ARCHITECTURES 90)"}, "3090", NO_CODE)

    def test_a_generated_makefile(self):
        flags = "".join(f"F{n} = -Iinclude/{n}\n" for n in range(30))
        flags += "COMPILE = c++" + "".join(f" $(F{n})" for n in range(30)) + "\n"
        rules = "".join(f"{n}.o:\n\t$(COMPILE) -c {n}.cc\n" for n in range(9000))
        last = "a:\n\tnvcc -gencode arch=compute_70,code=sm_70"
        self.expect({"Makefile": flags + rules + last}, "3090", NO_CODE)

    def test_a_lock_of_ten_megabytes(self):
        wheel = f'  {{ url = "{INDEX}/a.whl", hash = "sha256:{"0" * 64}", size = 1 }},\n'
        package = '\n[[package]]\nname = "p{}"\nversion = "1"\nwheels = [\n{}]\n'
        lock = LOCKED["uv.lock"].replace("        ", "")
        lock += "".join(package.format(n, wheel * 120) for n in range(600))
        self.expect(LOCKED | {"uv.lock": lock}, "5090", NO_CODE)


class FrameworkImages(ProjectCase):
    def test_an_old_torchvision_takes_the_torch_that_is_there(self):
        image = "FROM pytorch/pytorch:1.7.1-cuda11.0-cudnn8-runtime\nRUN pip install "
        for pin in ("torchvision==0.2.1", "torchvision==0.2.2.post3", "'torchvision<0.3'"):
            self.expect({"Dockerfile": image + pin}, "3090", "runs")
        self.expect({"Dockerfile": image + "torchvision==0.5.0"}, "3090", NO_CODE)
        self.expect({"requirements.txt": "torch==2.4.1\ntorchvision==0.2.2"}, "3090", "runs")

    def test_the_cudnn_that_a_tag_names(self):
        files = {"Dockerfile": "FROM pytorch/pytorch:1.0.1-cuda10.0-cudnn7-runtime"}
        self.expect(files, "3090", NO_CODE)
        self.expect(files, "t4", "runs")


class Platforms(ProjectCase):
    def test_gpus_that_come_with_an_arm_processor(self):
        files = {"requirements.txt": "torch==2.8.0"}
        for gpu in ("gb10", "gh200", "orin", "g5g.xlarge"):
            self.expect(files, gpu, "fails cpu-only-build")
        found = json.loads(
            kernfit("check", self.project(files), "--gpu=h100", "--gpu=gh200", "--json").stdout
        )
        self.assertEqual([each["verdict"] for each in found["results"]], ["runs", "unknown"])


class StartCheck(ProjectCase):
    def test_images_start_as_their_requirement_says(self):
        refused = "fails driver-too-old"
        for image, gpu, driver, wanted in [
            ("nvidia/cuda:12.6.3-base-ubuntu22.04", "4090", "550", refused),
            ("nvidia/cuda:12.6.3-base-ubuntu22.04", "a100", "550", "runs"),
            ("nvidia/cuda:12.5.1-base-ubuntu22.04", "4090", "535", refused),
            ("nvidia/cuda:12.4.1-base-ubuntu22.04", "4090", "545", refused),
            ("nvidia/cuda:12.4.1-base-ubuntu22.04", "4090", "535", "runs"),
            ("nvidia/cuda:11.8.0-base-ubuntu22.04", "a100", "515", refused),
            ("nvidia/cuda:12.8.1-base-ubuntu22.04", "a100", "525", refused),
            ("nvidia/cuda:12.8.1-base-ubuntu22.04", "a100", "555", refused),
            ("nvidia/cuda:13.0.2-base-ubuntu22.04", "a6000", "570", "unknown driver-too-old"),
            ("pytorch/pytorch:2.7.1-cuda12.6-cudnn9-devel", "4090", "550", refused),
            ("pytorch/pytorch:2.7.1-cuda12.8-cudnn9-runtime", "4090", "535", "runs"),
            (
                "python:3.11\nENV CUDA_VERSION=12.8.1\nRUN pip install torch==2.8.0",
                "a100",
                "550",
                refused,
            ),
            ("nvidia/cuda:12.8.1-base\nENV NVIDIA_DISABLE_REQUIRE=1", "4090", "550", "runs"),
        ]:
            self.expect({"Dockerfile": f"FROM {image}"}, gpu, wanted, "--driver", driver)

    def test_the_oldest_driver_is_one_that_all_later_ones_follow(self):
        root = self.project({"Dockerfile": "FROM nvidia/cuda:12.4.1-base-ubuntu22.04"})
        self.assertIn("driver 550 or later", kernfit("check", root, "--gpu=4090").stdout)


class Variables(ProjectCase):
    def test_a_variable_is_shown_as_written_unless_it_holds_a_version_or_a_tag(self):
        text = "ARG BASE\nFROM $BASE\nARG V WHO\nRUN pip install torch==$V -r /${WHO}/pins.txt"
        image = "nvidia/cuda:10.2-devel-ubuntu18.04"
        arguments = [f"--build-arg={each}" for each in (f"BASE={image}", "V=1.8.1", "WHO=quince")]
        run = kernfit("check", self.project({"Dockerfile": text}), "--gpu=3090", *arguments)
        self.assertIn("torch 1.8.1", run.stdout)
        self.assertIn("/${WHO}/pins.txt is not a file", run.stdout)
        self.assertNotIn("quince", run.stdout)

    def test_a_link_out_of_the_project_is_not_quoted(self):
        outside = self.project({"notes": "quince\nquince = = 1\n"})
        root = self.project({"README.md": ""})
        (root / "requirements.txt").symlink_to(outside / "notes")
        run = kernfit("check", root, "--gpu=3090", "-v")
        self.assertIn("requirements.txt:2", run.stdout)
        self.assertNotIn("quince", run.stdout)


if __name__ == "__main__":
    unittest.main()
