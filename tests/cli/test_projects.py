"""`check` on projects that are yet to be installed or built."""

import textwrap
import unittest

import projects
from projects import INDEX, NO_CODE, ProjectCase
from support import kernfit, result


class FiveFailures(ProjectCase):
    def test_jax_on_a_gtx_960m(self):
        self.expect(projects.JAX_IN_DOCKER, "960m", NO_CODE, "--driver=450", where="pins.txt:4")
        self.expect(projects.JAX_IN_DOCKER, "gtx 960", "runs", "--driver=450")

    def test_jax_on_an_a100(self):
        self.expect(projects.JAX_IN_DOCKER, "a100", "fails compiler-too-old", where="Dockerfile:2")

    def test_flags_that_the_build_computes(self):
        self.expect(
            projects.COMPUTED_FLAGS, "1080ti", "unknown no-code-for-gpu", where="setup.py:5"
        )

    def test_julia_is_compatible(self):
        self.expect(projects.JULIA, "2070 super", "runs", "--driver=cuda11.1")
        second_format = 'manifest_format = "2.0"\n[[deps.CUDA]]\nversion = "1.3.3"\n'
        self.expect({"Manifest.toml": second_format}, "2070 super", "runs", "--driver=cuda11.1")

    def test_the_default_torch_wheel_on_ampere(self):
        self.expect(projects.TORCH_IN_DOCKER, "3090", NO_CODE, where="docker/Dockerfile:9")
        self.expect(projects.TORCH_IN_DOCKER, "t4", "runs")
        text = projects.TORCH_IN_DOCKER["docker/Dockerfile"].replace(":10.2-", ":11.1.1-")
        self.expect({"Dockerfile": text}, "3090", NO_CODE, where="Dockerfile:9")


class Pins(ProjectCase):
    def test_requirements_choose_a_build_as_pip_would(self):
        for text, wanted in [
            ("torch==1.8.1", NO_CODE),
            ("torch==1.8.1+cu111", "runs"),
            (f"--index-url {INDEX}/cu111\ntorch==1.8.1", "runs"),
            (f"--extra-index-url {INDEX}/cu111\ntorch==1.8.1", "runs"),
            ("torch>=1.8,<1.11", NO_CODE),
            ("torch~=1.12.0", NO_CODE),
            ("torch~=1.12", "runs"),
            ("torch", "runs"),
            ("torchvision==0.9.1", NO_CODE),
            ("torch==1.8.1; sys_platform == 'darwin'\ntorch==2.4.1; os_name == 'posix'", "runs"),
            ("torch==1.8.1\t--hash=sha256:00", NO_CODE),
            (f"torch==1.8.1 --index-url {INDEX}/cu111", NO_CODE),
            ("torch==2.4.1+cpu", "fails cpu-only-build"),
            ("torch==1.8.7", "unknown not-checked"),
            ("flash-attn==2.5.0", "unknown not-checked"),
            ("numpy\ntensorflow-probability==0.10", "no-gpu-code"),
        ]:
            self.expect({"requirements.txt": text}, "3090", wanted)

    def test_tensorflow_and_blackwell(self):
        for version, wanted in [("2.20.0", NO_CODE), ("2.22.1", "jit")]:
            self.expect({"requirements.txt": f"tensorflow[and-cuda]=={version}"}, "5090", wanted)
        self.expect({"requirements.txt": "tensorflow[and-cuda]==2.19.1"}, "v100", "runs")

    def test_python_limits_what_an_open_range_gets(self):
        self.expect({"requirements.txt": "torch"}, "3090", NO_CODE, "--python-version=3.6")

    def test_includes_and_constraints(self):
        files = {"requirements.txt": "-c a/limits.txt\n-r a/base.txt", "a/base.txt": "torch"}
        self.expect(files | {"a/limits.txt": "\ntorch==1.8.1"}, "3090", NO_CODE)
        self.expect(files | {"a/limits.txt": "tensorflow==2.1.0"}, "3090", "runs")

    def test_conda(self):
        self.expect(projects.CONDA, "3090", NO_CODE, where="environment.yml:8")

    def test_a_lock_file_gives_what_no_manifest_names(self):
        self.expect(projects.LOCKED, "5090", NO_CODE, where="uv.lock:20")
        self.expect(projects.LOCKED, "4090", "runs")

    def test_poetry(self):
        table = '[tool.poetry.dependencies]\npython = "^3.8"\ntorch = "~1.10"\n'
        self.expect({"pyproject.toml": table}, "3090", NO_CODE, where="pyproject.toml:3")
        lock = '[[package]]\nname = "torch"\nversion = "1.9.0"\n'
        files = {"pyproject.toml": table.replace("~1.10", "*"), "poetry.lock": lock}
        self.expect(files, "3090", NO_CODE)

    def test_poetry_adds_a_source_to_an_extra(self):
        text = f"""
            [project]
            dependencies = []
            optional-dependencies = {{ cuda = ["torch (==2.8.0)"] }}
            [tool.poetry]
            source = [{{ name = "old", url = "{INDEX}/cu126" }}]
            dependencies.torch = [{{ markers = "extra == 'cuda'", source = "old" }}]
            """
        self.expect({"pyproject.toml": text}, "5090", NO_CODE, "--extra=cuda")

    def test_a_launcher_that_installs_its_own_torch(self):
        text = f"""
            index = os.environ.get('INDEX', "{INDEX}/cu121")
            command = f"pip install torch==2.1.0 --extra-index-url {{index}}"
            """
        files = {"launch.py": text, "README.md": ""}
        self.expect(files, "3090", "fails driver-too-old", "--driver=470", where="launch.py:2")


class Dockerfiles(ProjectCase):
    def test_stages_and_arguments(self):
        self.expect(projects.UV, "5090", NO_CODE)
        self.expect(projects.UV, "5090", "runs", "--build-arg", "EXTRA=cu128")

    def test_compose_passes_arguments(self):
        compose = (
            "services:\n  app:\n    build:\n      context: .\n      args:\n        EXTRA: cu128\n"
        )
        self.expect(projects.UV | {"compose.yml": compose}, "5090", "runs")

    def test_an_argument_is_out_of_scope_until_its_stage_declares_it(self):
        text = "ARG V=1.8.1\nFROM python:3.9\n{}RUN pip install torch==${{V:-2.4.1}}"
        self.expect({"Dockerfile": text.format("")}, "3090", "runs")
        self.expect({"Dockerfile": text.format("ARG V\n")}, "3090", NO_CODE, where="Dockerfile:4")

    def test_the_last_install_wins(self):
        text = """
            FROM python:3.9
            RUN pip install torch==2.4.1
            RUN <<END
            uv pip install torch==1.8.1
            END
            RUN pip install torch
            """
        self.expect({"Dockerfile": text}, "3090", NO_CODE, where="Dockerfile:4")

    def test_images_bring_their_framework(self):
        for image, gpu, wanted in [
            ("pytorch/pytorch:1.6.0-cuda10.1-cudnn7-runtime", "3090", NO_CODE),
            ("registry.example/nvidia/pytorch:21.08-py3", "4090", "runs"),
            ("nvidia/cuda:99.1-devel", "4090", "unknown not-checked"),
        ]:
            self.expect({"Dockerfile": f"FROM {image}"}, gpu, wanted)

    def test_a_list_that_the_shell_computes_hides_no_failure(self):
        text = """
            FROM nvidia/cuda:11.8.0-devel-ubuntu22.04
            RUN pip install torch==2.1.2+cu118
            RUN export TORCH_CUDA_ARCH_LIST="$(./which-gpus)" && pip install ./extension
            """
        found = result(".", "5090", cwd=self.project({"Dockerfile": text}))["findings"]
        places = [(each["verdict"], each["where"]) for each in found]
        self.assertEqual(places, [("fails", "Dockerfile:2"), ("unknown", "Dockerfile:3")])


class Architectures(ProjectCase):
    def test_makefile(self):
        dropped = "fails compiler-dropped-arch"
        self.expect(projects.MAKEFILE, "1070", dropped, "--toolkit=11.1", where="Makefile:2")
        self.expect(projects.MAKEFILE, "1070", "runs", "--toolkit=10.2")
        self.expect(projects.MAKEFILE, "t4", "jit", "--toolkit=10.2")

    def test_cmake_conditions_on_the_toolkit_are_evaluated(self):
        self.expect(projects.CMAKE, "t4", "runs", "--toolkit=10.2")
        self.expect(projects.CMAKE, "t4", NO_CODE, "--toolkit=9.0")
        self.expect(projects.CMAKE, "950m", NO_CODE, "--toolkit=10.2", where="CMakeLists.txt:2")

    def test_a_flag_outside_every_condition_fails_whatever_they_come_to(self):
        text = projects.CMAKE["CMakeLists.txt"].replace("CUDA_VERSION VERSION_GREATER 9.9", "NEW")
        files = {"CMakeLists.txt": text}
        self.expect(files, "t4", "fails compiler-dropped-arch", "--toolkit=11.0")
        self.expect(files, "a100", "unknown no-code-for-gpu", "--toolkit=10.2")

    def test_cmake_architectures(self):
        for values, wanted in [("70", "jit"), ("70-real", NO_CODE), ("70;80", "runs")]:
            text = f'project(x CUDA)\nset(CMAKE_CUDA_ARCHITECTURES "{values}")'
            self.expect({"CMakeLists.txt": text}, "3090", wanted)

    def test_generation_names(self):
        for names, wanted in [("Kepler+Tesla", NO_CODE), ("Volta", "jit"), ("Ampere", "runs")]:
            script = f'export TORCH_CUDA_ARCH_LIST="{names}"\npython setup.py install'
            self.expect({"build.sh": script, "README.md": ""}, "3090", wanted)


class WhatCounts(ProjectCase):
    def test_examples_and_special_scripts_are_listed_and_do_not_count(self):
        files = {
            "requirements.txt": "torch==2.4.1",
            "examples/old/requirements.txt": "torch==1.8.1",
            "CMakeLists.txt": "project(x CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 86)",
            "scripts/for_jetson.sh": "cmake -DCUDA_ARCH_BIN=7.2 ..",
        }
        found = result(".", "3090", cwd=self.project(files))
        self.assertEqual(found["verdict"], "runs")
        aside = {part["name"]: part["verdict"] for part in found["parts"] if not part["counts"]}
        self.assertEqual(
            aside, {"examples/old/requirements.txt": "fails", "scripts/for_jetson.sh": "fails"}
        )

    def test_a_dockerfile_and_a_list_are_two_routes(self):
        docker = "FROM nvidia/cuda:12.1.1-runtime-ubuntu22.04\nRUN pip install torch==2.4.1"
        files = {"requirements.txt": "torch==2.16.0", "Dockerfile": docker}
        self.expect(files, "5090", "partial no-code-for-gpu", where="Dockerfile:2")
        self.expect(files, "3090", "partial driver-too-old", "--driver=535")
        self.expect(files, "k80", NO_CODE, where="Dockerfile:2")

    def test_a_log_outranks_a_declaration(self):
        root = self.project({"requirements.txt": "torch==2.4.1"})
        log = (
            "GeForce RTX 3090 with CUDA capability sm_86 is not compatible with the current "
            "PyTorch installation.\nThe current PyTorch install supports CUDA capabilities "
            "sm_37 sm_50 sm_60 sm_70.\n"
        )
        self.assertIn("[no-code-for-gpu]", kernfit("explain", "--in", root, input=log).stdout)


class BadInput(ProjectCase):
    def test_variations_give_the_same_answer(self):
        forms = [
            lambda text: text.replace("\n", "\r\n").encode(),
            lambda text: text.replace("\n", "\r").encode(),
            lambda text: text.encode("utf-8-sig"),
            lambda text: text.replace("\n", "\r\n").encode("utf-16"),
            lambda text: text.rstrip("\n").encode(),
            lambda text: (text + "\n\n# the end\n").encode(),
        ]
        for files, gpu in [
            (projects.JAX_IN_DOCKER, "a100"),
            (projects.TORCH_IN_DOCKER, "3090"),
            (projects.COMPUTED_FLAGS, "1080ti"),
            (projects.JULIA, "2070"),
            (projects.CONDA, "3090"),
            (projects.UV, "5090"),
            (projects.LOCKED, "5090"),
            (projects.MAKEFILE, "950m"),
            (projects.CMAKE, "950m"),
        ]:
            clean = result(".", gpu, cwd=self.project(files))
            for form in forms:
                changed = {name: form(textwrap.dedent(text)[1:]) for name, text in files.items()}
                with self.subTest(files=changed):
                    self.assertEqual(result(".", gpu, cwd=self.project(changed)), clean)

    def test_names_are_normalised(self):
        self.expect({"requirements.txt": "Torch == 1.8.1"}, "3090", NO_CODE)
        self.expect({"requirements.txt": "TensorFlow_GPU==2.4.0"}, "a100", "runs")

    def test_a_syntax_error_names_file_and_line(self):
        for name, text in [
            ("requirements.txt", "numpy\ntorch = = 1"),
            ("Dockerfile", "FROM ubuntu\nRUNN true"),
            ("pyproject.toml", "[project]\ndependencies = [}"),
            ("environment.yml", "dependencies:\n  - a: b: c"),
        ]:
            run = kernfit("check", name, "--gpu=t4", cwd=self.project({name: text}))
            self.assertEqual(run.returncode, 2, run)
            self.assertIn(f"{name}:2", run.stderr)

    def test_a_bad_line_hides_no_failure_and_never_ends_in_runs(self):
        self.expect({"requirements.txt": "a b c\ntorch==1.8.1"}, "3090", NO_CODE)
        self.expect({"requirements.txt": "a b c\ntorch==2.4.1"}, "3090", "unknown unreadable")

    def test_a_comment_in_cmake_is_no_command(self):
        own = "project(a CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 75)\n"
        other = "set(CMAKE_CUDA_ARCHITECTURES 90)\n"
        for comment in (f"# {other}", f"#[[\n{other}]]", f"#[=[ ]]\n{other}]=]"):
            self.expect({"CMakeLists.txt": own + comment}, "t4", "runs")
            self.expect({"CMakeLists.txt": f"{own}{comment}\n{other}"}, "t4", NO_CODE)

    def test_a_make_variable_that_names_itself_is_read_once(self):
        text = "FLAGS := -arch=sm_90\n" + "FLAGS += $(FLAGS)\n" * 9 + "all:\n\tnvcc $(FLAGS)\n"
        self.expect({"Makefile": text}, "t4", NO_CODE)

    def test_what_one_run_sets_is_gone_in_the_next(self):
        text = """
            FROM python:3.8
            ENV TORCH=1.8.1
            RUN cd /elsewhere && export TORCH=2.4.1
            RUN pip install torch==$TORCH
            """
        self.expect({"Dockerfile": text}, "3090", NO_CODE)

    def test_a_file_over_a_limit_hides_no_failure_in_another(self):
        files = {
            "requirements.txt": "torch==1.8.1",
            "Makefile": "a:\n\tnvcc" + " -arch=sm_86" * 1001,
        }
        self.expect(files, "3090", NO_CODE)
        self.expect(files | {"requirements.txt": "torch==2.4.1"}, "3090", "unknown unreadable")

    def test_an_include_cycle_is_an_error(self):
        root = self.project({"requirements.txt": "-r more.txt", "more.txt": "-r requirements.txt"})
        run = kernfit("check", "requirements.txt", "--gpu=t4", cwd=root)
        self.assertEqual(run.returncode, 2)
        self.assertIn("more.txt:1", run.stderr)


if __name__ == "__main__":
    unittest.main()
