"""Projects and package names, resolved by the real uv against an index on loopback."""

import functools
import json
import os
import shutil
import subprocess
import sys
import unittest
import zipfile
from pathlib import Path

from indexes import UV, WithIndex, linked, sdist, skip_without_uv, summary, versions, wheel
from stand_ins import Venv, skip_unless_amd64
from support import outcome

NO_CODE = "fails no-code-for-gpu"
LINUX = "py3-none-manylinux_2_17_x86_64"


@functools.cache
def torch(version, code, tag=LINUX):
    """With "sm70 cuda12" it runs on a V100 and a T4, and with "sm80 cuda12" from an A100 on."""
    files = linked(lambda venv: venv.torch(version, "12.1", code=code))
    return wheel("torch", version, ["sympy"], files, tag)


@functools.cache
def extension(name, version, code, *requires):
    files = linked(lambda venv: venv.extension(name, code=code))
    return wheel(name, version, requires, files, LINUX)


def usual():
    return [
        torch("2.0.0", "sm70 cuda12"),
        torch("3.0.0", "sm80 cuda12"),
        wheel("sympy", "1.0"),
        wheel("detector", "1.0", ["torch<3"]),
        wheel("detector", "2.0", ["torch>=2", "viewer; extra == 'gui'", "winapi; os_name == 'nt'"]),
        wheel("viewer", "1.0"),
        extension("xformers", "0.0.25", "sm70 cuda12", "torch==2.0.0"),
    ]


class Names(WithIndex):
    def test_a_framework_that_another_package_brings(self):
        server = self.index(usual())
        found = self.judge(server, "pip:detector[gui]", gpu="v100")
        self.assertEqual(summary(found), NO_CODE)
        self.assertEqual(found["resolution"]["python"], "3.11")
        self.assertEqual(
            [tuple(each.values()) for each in found["resolution"]["packages"]],
            [
                ("detector", "2.0", []),
                ("sympy", "1.0", ["torch"]),
                ("torch", "3.0.0", ["detector"]),
                ("viewer", "1.0", ["detector"]),
            ],
        )
        text = self.ask(server, "pip:detector", "--gpu", "a100", "--python-version", "3.12").stdout
        self.assertIn("Python 3.12 on linux/amd64", text)
        self.assertIn("torch 3.0.0, needed by detector", text)

    def test_the_verdicts_are_those_of_the_installed_wheels(self):
        files = dict(usual())
        server = self.index(files.items())
        venv = Venv(self.folder / "env")
        for name in (f"torch-2.0.0-{LINUX}.whl", f"xformers-0.0.25-{LINUX}.whl"):
            (self.folder / name).write_bytes(files[name])
            zipfile.ZipFile(self.folder / name).extractall(venv.site)
        outcomes = set()
        for gpu, driver in [("v100", "535"), ("v100", "470"), ("1080ti", "535"), ("h100", "550")]:
            found = self.judge(server, "pip:detector", "pip:xformers", "--driver", driver, gpu=gpu)
            self.assertEqual(summary(found), outcome(venv.prefix, gpu, "--driver", driver))
            outcomes.add(summary(found))
        self.assertGreater(len(outcomes), 2)

    def test_standard_input_matrix_diff_and_inspect(self):
        server = self.index(usual())
        typed = "\ufeffdetector<2  # old\r\n"
        self.assertEqual(summary(self.judge(server, "-", gpu="v100", input=typed)), "runs")
        self.assertRegex(self.ask(server, "matrix", "pip:torch").stdout, r"sm_70 .* fails")
        changes = self.ask(server, "diff", "pip:torch==2.0.0", "pip:torch==3.0.0")
        self.assertEqual(changes.returncode, 1)
        self.assertIn("sm_70", changes.stdout)
        listing = self.ask(server, "inspect", "pip:xformers").stdout
        self.assertIn("sm_70", listing)
        self.assertNotIn("libtorch", listing)

    def test_a_package_that_merely_can_use_a_gpu(self):
        server = self.index([*usual(), wheel("numba", "0.68.1")])
        self.assertEqual(summary(self.judge(server, "pip:numba")), "unknown not-checked")
        self.assertEqual(summary(self.judge(server, "pip:numba", "pip:torch<3")), "runs")

    def test_an_earlier_date(self):
        server = self.index(usual())
        server.dates[f"torch-3.0.0-{LINUX}.whl"] = "2026-06-01T00:00:00Z"
        found = self.judge(server, "pip:torch", "--exclude-newer", "2026-03-01")
        self.assertEqual(versions(found)["torch"], "2.0.0")

    def test_slips(self):
        server = self.index(usual())
        for words, hint in [
            (["detector"], "pip:detector"),
            (["pip:detector", "--only", "troch"], "no such package"),
            (["pip:"], "write a package's name"),
            (["pip:-r x"], "write a package's name"),
            (["pip:torch", "--exclude-newer", "March"], "2026-03-01"),
            (["pip:torch", "--allow-index", "wheels"], "https://"),
        ]:
            run = self.ask(server, "check", *words, "--gpu", "t4")
            self.assertEqual(run.returncode, 2)
            self.assertIn(hint, run.stderr)
        missing = self.judge(server, "pip:torhc", "pip:torch<3")
        self.assertEqual(summary(missing), "unknown not-checked")
        self.assertIn("torhc was not found", json.dumps(missing))

    def test_pins_that_contradict_each_other(self):
        found = self.judge(self.index(usual()), "pip:xformers==0.0.25", "pip:torch==3.0.0")
        self.assertEqual(summary(found), "fails requirements-conflict")
        self.assertIn("on torch==2.0.0 and you require", json.dumps(found["findings"][0]))

    def test_so_do_the_needs_of_packages_and_the_pin_of_a_stated_build(self):
        server = self.index([*usual(), wheel("newer", "1.0", ["torch>=3"])])
        for pins in [
            "newer\ndetector==1.0",
            "detector==1.0\nnewer",
            "torch==2.7.1+cu128\nxformers",
        ]:
            found = self.judge(server, "-", input=pins)
            self.assertEqual(summary(found), "fails requirements-conflict", pins)


class Projects(WithIndex):
    def test_a_finding_points_at_the_line_that_brings_the_package(self):
        root = self.project({"requirements.txt": "sympy\ndetector\n", "a.py": "import torch"})
        server = self.index(usual())
        found = self.judge(server, ".", gpu="v100", cwd=root)
        self.assertEqual(summary(found), NO_CODE)
        self.assertEqual(found["findings"][0]["where"], "requirements.txt:2")
        self.assertEqual(summary(self.judge(server, root, gpu="a100")), "runs")

    def test_ordinary_packages_alone(self):
        server = self.index(usual())
        files = {"requirements.txt": "viewer", "a.py": "import viewer"}
        self.assertEqual(summary(self.judge(server, self.project(files))), "no-gpu-code")
        root = self.project(files | {"b.py": "import torch"})
        self.assertEqual(summary(self.judge(server, root)), "unknown not-checked")

    def test_each_command_keeps_what_the_earlier_ones_installed(self):
        server = self.index(usual())
        for commands, wanted in [
            ("pip install torch==2.0.0 && pip install detector", "2.0.0"),
            ("pip install torch==2.0.0 && pip install -U torch", "3.0.0"),
            ("pip install torch && pip install xformers", "2.0.0"),
            ("pip install torch==2.0.0 && pip install -U detector", "2.0.0"),
            ("pip install torch==2.0.0 && uv pip install -U detector", "3.0.0"),
            ("pip install 'torch<3' && pip uninstall -y torch && pip install detector", "3.0.0"),
        ]:
            root = self.project({"Dockerfile": f"FROM python:3.11\nRUN {commands}"})
            self.assertEqual(versions(self.judge(server, root))["torch"], wanted, commands)

    def test_what_stops_the_resolver_is_left_out_and_named(self):
        server = self.index(usual())
        root = self.project(
            {"requirements.txt": "torch==2.0.0\nsympy==9\nx @ git+https://x.test/x"}
        )
        found = self.judge(server, root)
        self.assertEqual(summary(found), "runs")
        self.assertIn("no version of sympy==9", json.dumps(found["findings"]))
        alone = self.project({"requirements.txt": "detector==9"})
        self.assertEqual(summary(self.judge(server, alone)), "unknown not-checked")

    def test_the_verdict_may_depend_on_the_python(self):
        new = torch("3.0.0", "sm80 cuda12", "cp312-abi3-manylinux_2_17_x86_64")
        server = self.index([torch("2.0.0", "sm70 cuda12"), new, wheel("sympy", "1.0")])
        root = self.project({"requirements.txt": "torch"})
        found = self.judge(server, root, gpu="v100", python=None)
        self.assertEqual(summary(found), "unknown no-code-for-gpu")
        self.assertIn("it runs on Python 3.10", json.dumps(found["findings"]))
        self.assertEqual(summary(self.judge(server, root, gpu="1080ti", python=None)), NO_CODE)
        self.assertEqual(summary(self.judge(server, root, gpu="v100", python="3.12")), NO_CODE)

    def test_routes(self):
        server = self.index(usual())
        files = {"requirements.txt": "detector<2", "Dockerfile": "FROM python:3.11\n"}
        files["Dockerfile"] += "RUN pip install detector"
        found = self.judge(server, self.project(files), gpu="v100")
        self.assertEqual(summary(found), "partial no-code-for-gpu")
        files["README.md"] = "# Install\n\n```sh\npip install -r requirements.txt\n```\n"
        words = ["check", self.project(files), "--gpu", "v100", "--python-version", "3.11"]
        run = self.ask(server, *words)
        self.assertEqual(run.returncode, 0)
        self.assertRegex(run.stdout, r"^RUNS .* installed as README.md says")

    def test_a_build_from_an_index_that_is_not_asked(self):
        fitting = extension("xformers", "0.0.20", "sm80 cuda12", "torch==2.7.1")
        server, makers = self.index([*usual(), fitting]), self.index()
        pins = f"--extra-index-url {makers.origin}/whl/cu128\ntorch==2.7.1+cu128\nxformers"
        root = self.project({"requirements.txt": pins})
        found = self.judge(server, root, gpu="a100")
        self.assertEqual(versions(found), {"torch": "2.7.1+cu128", "xformers": "0.0.20"})
        self.assertEqual(summary(found), "runs")
        self.assertEqual(self.judge(server, root, gpu="t4")["findings"][0]["component"], "xformers")
        self.assertEqual(makers.requests, [])

    def test_an_image_supplies_the_libraries_of_its_own_cuda(self):
        def make(venv):
            venv.extension("ops", code="sm70 cuda12", needs=["libcublas.so.12"])

        server = self.index([wheel("ops", "1.0", (), linked(make), LINUX)])
        for image, wanted in [
            ("nvidia/cuda:12.4.1-runtime-ubuntu22.04", "runs"),
            ("nvidia/cuda:12.4.1-base-ubuntu22.04", "fails library-missing"),
            ("nvidia/cuda:11.8.0-runtime-ubuntu22.04", "fails library-missing"),
            ("python:3.11", "fails library-missing"),
        ]:
            root = self.project({"Dockerfile": f"FROM {image}\nRUN pip install ops"})
            self.assertEqual(summary(self.judge(server, root, "--driver=550")), wanted, image)


class Fixes(WithIndex):
    def fix(self, pins, gpu, *more):
        server = self.index([*usual(), torch("2.5.1", "sm70 cuda12"), *more])
        root = self.project({"requirements.txt": pins, ".python-version": "3.11"})
        return self.ask(server, "fix", root, "--gpu", gpu, "--write"), root / "requirements.txt"

    def test_a_project_that_really_runs_is_left_alone(self):
        run, file = self.fix("torch\npinner\n", "v100", wheel("pinner", "1", ["torch==2.5.1"]))
        self.assertEqual((run.returncode, file.read_text()), (0, "torch\npinner\n"))

    def test_an_edit_that_does_not_resolve_is_not_made(self):
        files = linked(lambda venv: venv.torch("2.5.1", "12.4", code="sm80 cuda12"))
        pinned = wheel("torch", "2.4.1", (), files, LINUX), wheel("pinner", "1", ["torch==2.4.1"])
        run, file = self.fix("torch==2.4.1\npinner\n", "5090", *pinned)
        self.assertEqual(file.read_text(), "torch==2.4.1\npinner\n")
        self.assertNotIn("After the fix", run.stdout)


class Sources(WithIndex):
    def test_what_only_a_build_would_tell(self):
        for files in [
            {"k.cu": ""},
            {"setup.py": "setup(install_requires=['torch'])"},
            {"a.egg-info/requires.txt": "ops @ git+https://x.test/ops"},
        ]:
            found = self.judge(self.index([sdist("built", "1.0", files)]), "pip:built")
            self.assertEqual(summary(found), "unknown not-checked")

    def test_needs_come_from_the_archive_and_nothing_falls_back(self):
        parser = sdist("parser", "2.0", {"parser.egg-info/requires.txt": "torch\n[docs]\nnone"})
        old, new = wheel("config", "1.0"), wheel("config", "2.0", ["parser>=2"])
        server = self.index([*usual(), parser, wheel("parser", "1.0"), old, new])
        found = self.judge(server, "pip:config", gpu="a100")
        wanted = {"config": "2.0", "parser": "2.0", "sympy": "1.0", "torch": "3.0.0"}
        self.assertEqual((versions(found), summary(found)), (wanted, "runs"))
        self.assertEqual(versions(self.judge(server, "pip:parser"))["parser"], "2.0")

    def test_limits_come_from_the_tables(self):
        files = {"setup.py": "CUDAExtension()", "a.cu": "", "a.egg-info/requires.txt": "torch<3"}
        llama = sdist("llama-cpp-python", "0.3.9", {"a.cu": ""})
        server = self.index([*usual(), sdist("flash-attn", "2.8.3", files), llama])
        for words, wanted in [
            (["pip:flash-attn"], "fails feature-needs-newer-gpu"),
            (["pip:llama-cpp-python"], "fails cpu-only-build"),
        ]:
            self.assertEqual(summary(self.judge(server, *words)), wanted)
        switch = {"CMAKE_ARGS": "-DGGML_CUDA=on"}
        self.assertEqual(summary(self.judge(server, "pip:llama-cpp-python", env=switch)), "runs")
        off = self.judge(server, "pip:llama-cpp-python", env={"CMAKE_ARGS": "-DGGML_CUDA=off"})
        self.assertEqual(summary(off), "fails cpu-only-build")
        other = self.judge(server, "pip:flash-attn", "--toolkit", "11.8", gpu="a100")
        self.assertIn("toolkit-mismatch", [each["cause"] for each in other["findings"]])

    def test_nothing_of_the_subject_is_run(self):
        mark = self.folder / "mark"
        code = f"open({str(mark)!r}, 'w')\n"
        backend = '[build-system]\nrequires = []\nbuild-backend = "own"\nbackend-path = ["."]\n'
        files = {"setup.py": code, "pyproject.toml": backend, "own.py": code}
        server = self.index([*usual(), sdist("marker", "1.0", files)])
        script = f"#!/bin/sh\ntouch {mark}\n"
        root = self.project(
            files
            | {"requirements.txt": "marker\ntorch<3\n-e .", ".venv/pyvenv.cfg": ""}
            | {f".venv/bin/{name}": script for name in ("python", "python3")}
        )
        for program in (root / ".venv/bin").iterdir():
            program.chmod(0o755)
        active = {"VIRTUAL_ENV": str(root / ".venv"), "PATH": f"{root}/.venv/bin:{os.defpath}"}
        found = self.judge(server, ".", cwd=root, env=active)
        self.assertEqual(versions(found)["marker"], "1.0")
        self.assertFalse(mark.exists())


class BesideTheInstallers(WithIndex):
    """Each script is run by the real pip and uv, and read by kernfit as a Dockerfile's RUN."""

    def installed_by(self, script, root, server):
        target = root / "target"
        pip = f'{sys.executable} -m pip "$@" -q --target {target} --no-compile --no-cache-dir'
        uv = f'{UV} "$@" -q --target {target} --python {sys.executable} --no-cache'
        variables = self.variables(server, UV_DEFAULT_INDEX=server.url, UV_PYTHON_DOWNLOADS="never")
        variables |= {"PATH": os.environ["PATH"], "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        if "uv pip" in script and "index-url" in script.replace("extra-index", ""):
            del variables["UV_DEFAULT_INDEX"]
        whole = f"pip() {{ {pip}; }}; uv() {{ {uv}; }}; {script}"
        subprocess.run(
            ["bash", "-c", whole], cwd=root, env=variables, check=True, capture_output=True
        )
        found = dict(Path(each.stem).name.split("-") for each in target.glob("*.dist-info"))
        shutil.rmtree(target)
        return found

    def test_the_order_of_indexes_constraints_and_overrides(self):
        default = [wheel("torch", version) for version in ("2.5.1", "2.7.1", "2.9.0")]
        builds = {each: [wheel("torch", f"2.7.1+{each}")] for each in ("cpu", "cu118", "cu128")}
        server = self.index(default, **builds)
        maker, own = f"{server.origin}/whl", server.url
        files = {
            "merged.txt": f"--index-url {maker}/cu118\n--extra-index-url {own}\ntorch>=2.1",
            "inline.txt": f"torch==2.7.1 --index-url {maker}/cu128",
            "own.txt": f"--index-url {maker}/cu128\ntorch",
            "old.txt": "torch==2.5.1",
        }
        seen, extra = set(), f"--extra-index-url {maker}"
        for script in [
            "pip install -r merged.txt",
            "pip install -r inline.txt",
            f"PIP_INDEX_URL={maker}/cpu pip install torch --index-url {maker}/cu128",
            f"export PIP_INDEX_URL={maker}/cu128; pip install torch==2.7.1 --index-url {own}",
            f"pip install -i {maker}/cu118 -r own.txt",
            f"pip install torch==2.7.1 {extra}/cpu {extra}/cu128",
            "PIP_CONSTRAINT=old.txt pip install torch",
            f"UV_INDEX={maker}/cu128 uv pip install torch",
            f"UV_DEFAULT_INDEX={maker}/cu128 uv pip install torch",
            f"PIP_EXTRA_INDEX_URL={maker}/cu128 uv pip install torch==2.7.1",
            f"UV_EXTRA_INDEX_URL={maker}/cu128 pip install torch==2.7.1",
            f"uv pip install torch --index-url {maker}/cu128 --extra-index-url {own}",
            f"uv pip install torch --index {maker}/cu118 --index-strategy unsafe-best-match",
            f"uv pip install --index-url {maker}/cu118 -r own.txt",
            "UV_CONSTRAINT=old.txt uv pip install torch",
            "uv pip install torch==2.9.0 --override old.txt",
            "uv pip install 'torch>=2' --resolution lowest-direct",
        ]:
            start = "FROM python:3.11\nWORKDIR /app\nCOPY . .\nRUN "
            root = self.project(files | {"Dockerfile": start + script})
            with self.subTest(script=script):
                found = self.judge(server, root / "Dockerfile", "--allow-index", maker)
                self.assertEqual(versions(found), self.installed_by(script, root, server))
                seen.add(versions(found)["torch"])
        self.assertEqual(len(seen), 5)

    def test_a_lock_is_trusted(self):
        server = self.index([wheel("torch", "2.9.0")], cu121=[wheel("torch", "2.5.1+cu121")])
        maker = f"{server.origin}/whl"
        head = '[project]\nname = "p"\nversion = "1"\ndependencies = ["torch>=2.1"]\n'
        for settings in [
            f'[[tool.uv.index]]\nurl = "{maker}/cu121"',
            f'[tool.uv]\nextra-index-url = ["{maker}/cu121"]',
            '[tool.uv]\noverride-dependencies = ["torch==2.9.0"]',
        ]:
            root = self.project({"pyproject.toml": head + settings})
            variables = {"UV_DEFAULT_INDEX": server.url, "UV_PYTHON_DOWNLOADS": "never"}
            command = [UV, "lock", "-q", "--no-cache", "--python", sys.executable]
            subprocess.run(command, cwd=root, env=variables, check=True)
            locked = (root / "uv.lock").read_text().split('name = "torch"\nversion = "')[1]
            server.pages["/whl/cu121"] |= dict([wheel("torch", "3.0.0+cu121")])
            with self.subTest(settings=settings):
                found = self.judge(server, root, "--allow-index", maker)
                self.assertEqual(versions(found), {"torch": locked.split('"')[0]})
            del server.pages["/whl/cu121"]["torch-3.0.0+cu121-py3-none-any.whl"]


if __name__ == "__main__":
    skip_unless_amd64()
    skip_without_uv()
    unittest.main()
