"""Which environment is meant, which packages it has, and which of their files count."""

import json
import shutil
import unittest

from stand_ins import Venv, conda_record, link, pack_zip, record, skip_unless_amd64, write
from support import TestCase, kernfit, outcome, report, result

MODULE = "_C.cpython-311-x86_64-linux-gnu.so"


def parts(found):
    return {part["name"]: part["verdict"] for part in found["parts"] if part["counts"]}


class InVenv(TestCase):
    def setUp(self):
        super().setUp()
        self.venv = Venv(self.folder / "env")

    def parts(self, gpu, *arguments, **options):
        return parts(result(self.venv.prefix, gpu, *arguments, **options))


class Finding(InVenv):
    def test_kernfit_alone_names_the_package_and_the_command(self):
        self.venv.torch(code="sm70 cuda12")
        self.venv.extension("fastops", "0.3.1", code="sm80 cuda12", needs=["libc10.so"])
        env = self.stand_in_machine("Tesla T4,7,5,2") | {"VIRTUAL_ENV": str(self.venv.prefix)}
        run = kernfit(env=env, cwd=self.folder)
        self.assertEqual(
            run.stdout,
            f"""\
FAILS on Tesla T4 (sm_75), driver 535.104.05: 1 of 2 GPU packages fails
Environment: env

fastops 0.3.1 has no code for this GPU                         [no-code-for-gpu]
  file     env/lib/python3.11/site-packages/fastops/{MODULE}
  holds    sm_80 machine code and compute_80 PTX
  why      all of that is for newer GPUs, and code never runs on an older one
  you see  "no kernel image is available", "invalid device function" or "invalid device symbol"
  fix      rebuild it for this GPU:
           TORCH_CUDA_ARCH_LIST=7.5 pip install --no-cache-dir --no-build-isolation \\
               --force-reinstall --no-deps --no-binary fastops fastops==0.3.1

Fine: torch 2.4.1
""",
        )
        self.assertEqual(run.returncode, 1)

    def test_every_way_of_naming_it(self):
        self.venv.extension("fastops", code="sm80 cuda12")
        prefix, python = str(self.venv.prefix), str(self.venv.python)
        shutil.copytree(prefix, self.folder / "project/.venv", symlinks=True)
        pyenv = self.folder / "pyenv"
        write(pyenv / "shims/python", "#!/bin/sh")
        write(pyenv / "version", "mine\n")
        (pyenv / "versions").mkdir()
        (pyenv / "versions/mine").symlink_to(prefix)
        ways = [
            ([prefix + "/"], {}),
            ([python], {}),
            ([self.venv.site], {}),
            (["--python", python], {}),
            (["--python", prefix], {}),
            (["--python", "python"], {"env": {"PATH": f"{prefix}/bin"}}),
            ([], {"env": {"PATH": f"/nowhere:{prefix}/bin"}}),
            ([], {"env": {"PATH": f"{pyenv}/shims"}}),
            ([], {"env": {"CONDA_PREFIX": prefix}}),
            ([], {"env": {"VIRTUAL_ENV": prefix, "CONDA_PREFIX": "/nowhere"}}),
            ([], {"cwd": self.folder / "project"}),
        ]
        for arguments, options in ways:
            with self.subTest(arguments=arguments, options=options):
                found = report("--gpu", "t4", *arguments, **options)["results"][0]
                self.assertEqual(parts(found), {"fastops": "fails"})

    def test_a_name_that_leads_nowhere(self):
        cases = [
            (["--python", "/no/python"], {}, "--python /no/python: no such file or folder"),
            (["--python", self.venv.site], {}, "not a Python or its environment"),
            ([], {"VIRTUAL_ENV": "/gone"}, "VIRTUAL_ENV=/gone: no such file or folder"),
            ([], {"PATH": "/nowhere"}, "no Python environment is active"),
        ]
        for arguments, env, message in cases:
            run = kernfit("check", "--gpu", "t4", *arguments, env=env)
            self.assertEqual(run.returncode, 2)
            self.assertIn(message, run.stderr)

    def test_only(self):
        self.venv.torch(code="sm70 cuda12")
        self.venv.extension("Fast_Ops", code="sm70 cuda12", needs=["libc10.so"])
        self.venv.extension("other", code="sm80 cuda12")
        self.assertEqual(
            self.parts("t4", "--only", "fast-ops"), {"torch": "runs", "Fast_Ops": "runs"}
        )
        self.assertEqual(self.parts("t4", "--only", "PyTorch"), {"torch": "runs"})
        run = kernfit("check", self.venv.prefix, "--gpu", "t4", "--only", "fastop")
        self.assertEqual(run.returncode, 2)
        self.assertIn("--only fastop: no such package or file; there are Fast_Ops", run.stderr)

    def test_the_report_says_when_a_fix_would_go_to_another_environment(self):
        self.venv.extension("fastops", code="sm80 cuda12")
        run = kernfit("check", "env", "--gpu", "t4", cwd=self.folder, env={"VIRTUAL_ENV": "/other"})
        self.assertIn("\nEnvironment: env (activate it before you run a fix)\n", run.stdout)

    def test_two_environments_do_not_mix(self):
        self.venv.torch("2.4.1+cpu", None)
        other = Venv(self.folder / "other")
        other.torch("2.9.0", defines=["_ZN3c103newEv"])
        other.extension("ops", needs=["libc10.so"], imports=["_ZN3c103newEv"], code="sm70 cuda12")
        findings = result(self.venv.prefix, "v100", other.prefix)["findings"]
        self.assertEqual(
            [f["cause"] for f in findings if f["verdict"] != "runs"], ["cpu-only-build"]
        )

    def test_a_folder_that_only_resembles_an_environment_keeps_its_binaries(self):
        for number, name in enumerate(
            ("lib/python3.11/site-packages", ".", "artifacts/" + "a" * 40)
        ):
            prefix = self.folder / str(number)
            link(prefix / "bin/app", program=True, code="sm80 cuda12")
            record(
                prefix / name,
                "ops",
                "1",
                [link(prefix / name / "ops" / MODULE, code="sm70 cuda12")],
            )
            for subject in (prefix, pack_zip(prefix, self.folder / "x.zip")):
                (finding,) = result(subject, "t4")["findings"]
                self.assertEqual((finding["verdict"], finding["where"][-8:]), ("fails", "/bin/app"))

    def test_inspect_lists_what_nothing_loads_too(self):
        self.venv.extension("fastops", code="sm80 cuda12")
        link(self.venv.site / "fastops/libspare.so", code="sm70 cuda12")
        for arguments in ([self.venv.prefix], ["--python", self.venv.python]):
            self.assertEqual(len(report("inspect", *arguments)["files"]), 2)


class Installs(InVenv):
    def test_the_user_site_hides_the_environments_package(self):
        conda = self.folder / "conda"
        link(conda / "bin/python3.11", program=True)
        (conda / "bin/python").symlink_to("python3.11")
        (conda / "conda-meta").mkdir()
        for base, version, code in ((conda, "2", "sm70"), (self.folder / ".local", "1", "sm80")):
            site = base / "lib/python3.11/site-packages"
            record(site, "ops", version, [link(site / "ops" / MODULE, code=f"{code} cuda12")])
        home = {"HOME": str(self.folder)}
        self.assertEqual(
            result(conda, "t4", env=home)["findings"][0]["summary"],
            "ops 1 has no code for this GPU",
        )
        self.assertEqual(outcome(conda, "t4", env=home | {"PYTHONNOUSERSITE": "1"}), "runs")
        self.assertEqual(outcome(self.venv.prefix, "t4", env=home), "no-gpu-code")

    def test_a_venv_may_see_its_bases_packages(self):
        for system in (True, False):
            venv = Venv(self.folder / str(system), system=system)
            link(venv.prefix / "base/lib/python3.11/site-packages/ops" / MODULE, code="sm80 cuda12")
            self.assertEqual(outcome(venv.prefix, "a100"), "runs" if system else "no-gpu-code")

    def test_editable_installs(self):
        source = self.folder / "my checkout"
        link(source / "ops" / MODULE, code="sm80 cuda12")
        link(source / "ops/_C.cpython-38-x86_64-linux-gnu.so", code="sm80 cuda13")
        link(source / "build/lib/ops" / MODULE, code="sm80 cuda13")
        write(source / "ops/__init__.py")
        origin = json.dumps({"url": source.as_uri(), "dir_info": {"editable": True}})
        hooks = {
            "__editable__.ops-1.0.pth": f"# made by pip\n{source}\n",
            "__editable___ops_1_0_finder.py": f"MAPPING: dict = {{'ops': '{source}/ops'}}\n",
        }
        for name, text in hooks.items():
            hook = write(self.venv.site / name, text)
            write(self.venv.install("ops", "1.0", hook, installer="uv") / "direct_url.json", origin)
            self.assertEqual(self.parts("a100", "--driver", "535"), {"ops": "runs"})
            fix = result(self.venv.prefix, "t4")["findings"][0]["fixes"][0]
            self.assertIn("CUDAARCHS=75 uv pip install", fix)
            self.assertTrue(fix.endswith(f"-e '{source}'"))
            hook.unlink()

    def test_editable_namespaces_and_meson_builds(self):
        link(self.folder / "src/ns/pkg/_C.so", code="sm80 cuda12")
        self.venv.install("spaced", "1", write(self.venv.site / "spaced.pth", f"{self.folder}/src"))
        built = link(self.folder / "build/cp311/_C.so", code="sm80 cuda12").parent
        hook = write(
            self.venv.site / "_m_editable_loader.py", f"install(\n    'm',\n    '{built}',\n)"
        )
        self.venv.install("m", "1", hook)
        self.assertEqual(self.parts("t4"), {"spaced": "fails", "m": "fails"})

    def test_the_metadata_of_an_earlier_version_is_passed_over(self):
        for version in ("9.0", "1.0"):
            self.venv.extension(
                "ops", version, code="sm80 cuda12", text="x" * 9000 * int(version[0])
            )
        self.assertEqual(
            [part["package"]["version"] for part in result(self.venv.prefix, "t4")["parts"]],
            ["1.0"],
        )

    def test_a_module_that_is_gone(self):
        module = self.venv.extension("ops", "1.0+cu121", code="sm80 cuda12")
        for make in (lambda: None, lambda: module.symlink_to("/a/removed/cache")):
            module.unlink(missing_ok=True)
            make()
            (finding,) = result(self.venv.prefix, "a100")["findings"]
            self.assertEqual((finding["verdict"], finding["where"]), ("unknown", str(module)))
            self.assertIn("--no-deps ops==1.0+cu121  # from the index", finding["fixes"][0])

    def test_eggs(self):
        for name in ("apex-0.1-py3.11.egg", "zipped"):
            egg = self.venv.site / name if name.endswith(".egg") else self.folder / name
            link(egg / f"{name[:3]}_C.so", code="sm80 cuda12")
            write(egg / "EGG-INFO/PKG-INFO", f"Name: {name.split('-')[0]}\nVersion: 0.1\n")
        pack_zip(self.folder / "zipped", self.venv.site / "zipped-0.1-py3.11.egg")
        link(self.folder / "src/dev/_C.so", code="sm80 cuda12")
        write(self.folder / "src/dev/__init__.py")
        write(self.folder / "src/dev.egg-info/PKG-INFO", "Name: dev\nVersion: 2\n")
        write(self.venv.site / "dev.egg-link", f"{self.folder}/src\n.")
        write(
            self.venv.site / "easy-install.pth", "./apex-0.1-py3.11.egg\n./zipped-0.1-py3.11.egg\n"
        )
        self.assertEqual(self.parts("t4"), {"apex": "fails", "zipped": "fails", "dev": "fails"})

    def test_files_that_no_record_lists(self):
        self.venv.install("ops", "1.0", write(self.venv.site / "ops/__init__.py"))
        link(self.venv.site / "ops/built_later.so", code="sm80 cuda12")
        link(self.venv.site / "copied.so", code="sm80 cuda12")
        link(self.venv.site / "~ps/left_behind.so", code="sm80 cuda12")
        self.assertEqual(self.parts("t4"), {"ops": "fails", "copied": "fails"})

    def test_conda_packages_own_their_libraries_and_programs(self):
        prefix = self.folder / "conda"
        link(prefix / "bin/python3.11", program=True, rpath="$ORIGIN/../lib")
        (prefix / "bin/python").symlink_to("python3.11")
        kernels = link(prefix / "lib/libkernels.so.1", code="sm80 cuda12")
        module = link(prefix / "lib/python3.11/site-packages/ops" / MODULE, needs=[kernels])
        conda_record(prefix, "libkernels", "1.2", kernels)
        conda_record(prefix, "py-ops", "1.2", module)
        conda_record(
            prefix, "libcufft", "11.0", link(prefix / "lib/libcufft.so.11", code="sm80 cuda13")
        )
        program = link(prefix / "bin/llama-cli", program=True, code="sm70 cuda12")
        conda_record(prefix, "llama.cpp", "7", program, depends=["cuda-version >=12"])
        found = result(prefix, "t4")
        self.assertEqual(
            parts(found), {"py-ops": "no-gpu-code", "libkernels": "fails", "llama.cpp": "runs"}
        )
        self.assertEqual(
            found["findings"][0]["fixes"], ["install a build of libkernels that includes sm_75"]
        )
        self.assertEqual(
            found["parts"][-1]["package"],
            {"name": "libcufft", "version": "11.0", "installer": "conda"},
        )

    def test_a_windows_environment(self):
        site = self.folder / "win/Lib/site-packages"
        module = self.copy("windows.dll", site / "ops/_C.cp311-win_amd64.pyd")
        record(site, "ops", "1.0", [module])
        found = result(self.folder / "win", "a100", "--driver", "537.13")
        self.assertEqual(
            (parts(found), found["target"]["platform"]), ({"ops": "runs"}, "windows/amd64")
        )
        self.assertEqual(outcome(self.folder / "win", "t4"), "fails no-code-for-gpu")

    def test_windows_is_not_sent_to_the_default_wheel_of_pytorch(self):
        site = self.folder / "win/Lib/site-packages"
        module = self.copy("windows.dll", site / "torch/_C.cp311-win_amd64.pyd")
        data = module.read_bytes().replace(b"\x50\xed\x55\xba", bytes(4))
        module.write_bytes(data.replace(b".nv_fatb", b".nothing").replace(b"cudart", b"kernel"))
        record(site, "torch", "2.4.1", [module])
        found = result(self.folder / "win", "a100")
        self.assertEqual(found["target"]["platform"], "windows/amd64")
        self.assertIn("its makers' own package index", found["findings"][0]["fixes"][0])

    def test_broken_metadata_is_named_and_the_files_are_still_judged(self):
        self.venv.extension("ops", code="sm80 cuda12")
        for name in ("METADATA", "RECORD", "direct_url.json"):
            path = self.venv.site / "ops-1.0.dist-info" / name
            write(path, "\0garbage")
            found = result(self.venv.prefix, "a100")
            self.assertEqual(found["verdict"], "unknown")
            self.assertIn(str(path), [finding["where"] for finding in found["findings"]])
            self.assertEqual(
                result(self.venv.prefix, "t4")["findings"][0]["summary"],
                "ops 1.0 has no code for this GPU",
            )

    def test_broken_metadata_of_a_package_without_compiled_code_is_a_note(self):
        self.venv.extension("ops", code="sm80 cuda12")
        (self.venv.install("six", "1.0") / "METADATA").unlink()
        found = result(self.venv.prefix, "a100")
        self.assertEqual((found["verdict"], found["findings"][0]["cause"]), ("runs", "unreadable"))

    def test_metadata_as_windows_writes_it(self):
        self.venv.extension("ops", code="sm80 cuda12")
        expected = result(self.venv.prefix, "t4")
        files = [self.venv.prefix / "pyvenv.cfg", *(self.venv.site / "ops-1.0.dist-info").iterdir()]
        texts = {path: path.read_text() for path in files}
        for encoding in ("utf-8-sig", "utf-16"):
            for path, text in texts.items():
                path.write_text(text, encoding=encoding, newline="\r\n")
            self.assertEqual(result(self.venv.prefix, "t4"), expected)

    def test_a_damaged_module_is_never_fine(self):
        module = self.venv.extension("ops", code="sm80 cuda12")
        module.write_bytes(module.read_bytes()[:5000])
        self.assertEqual(outcome(self.venv.prefix, "a100"), "unknown unreadable")
        fixes = result(self.venv.prefix, "a100")["findings"][0]["fixes"]
        self.assertEqual(fixes, ["pip install --force-reinstall --no-deps ops==1.0"])

    def test_a_name_stays_one_word_in_a_command(self):
        self.venv.extension("ops;rm $x", code="sm80 cuda12")
        self.assertIn("'ops;rm $x==1.0'", result(self.venv.prefix, "t4")["findings"][0]["fixes"][0])


class WhatCounts(InVenv):
    def test_libraries_that_nothing_loads_do_not(self):
        self.venv.extension("ops", code="sm70 cuda12")
        link(self.venv.site / "ops/libspare.so", code="sm80 cuda13")
        self.venv.nvidia("nvidia-cublas", "13.0", "cu13/lib/libcublas.so.13", code="sm80 cuda13")
        found = result(self.venv.prefix, "t4")
        self.assertEqual((found["verdict"], found["findings"]), ("runs", []))
        self.assertEqual(
            [found["parts"][1][key] for key in ("verdict", "counts")], ["fails", False]
        )
        self.assertEqual(self.parts("t4", "--only", "nvidia-cublas"), {"nvidia-cublas": "fails"})

    def test_a_library_that_the_python_code_names_does(self):
        self.venv.extension("ops", code="sm70 cuda12", source="CDLL(here / 'libextra.so')")
        link(self.venv.site / "ops/libextra.so", code="sm80 cuda12")
        self.assertEqual(self.parts("t4"), {"ops": "fails"})

    def test_a_packages_only_gpu_code_does(self):
        self.venv.install(
            "boost", "1", link(self.venv.site / "boost/lib/libboost.so", code="sm80 cuda12")
        )
        self.assertEqual(self.parts("t4"), {"boost": "fails"})

    def test_a_plug_in_that_lacks_its_libraries_does_not(self):
        self.venv.extension("viewer")
        link(
            self.venv.site / "viewer/libgpu_plugin.so", code="sm80 cuda12", needs=["libcudnn.so.3"]
        )
        self.assertEqual(outcome(self.venv.prefix, "t4"), "no-gpu-code")

    def test_a_plug_in_of_a_dependency_may_be_for_other_gpus(self):
        self.venv.extension("collectives")
        link(self.venv.site / "collectives/lib/libep.so", code="sm80 cuda12")
        self.assertEqual(self.parts("t4"), {"collectives": "fails"})
        self.venv.extension("server", code="sm70 cuda12", requires=["collectives>=1"])
        self.assertEqual(self.parts("t4"), {"server": "runs"})

    def test_helpers_for_each_release_of_a_framework_do_not(self):
        self.venv.torch()
        module = {"needs": ["libc10.so", "libcudart.so.3"], "imports": ["_ZN3c103oldEv"]}
        helper = link(self.venv.site / "addon/libaddon_torch23.so", **module)
        self.venv.install("addon", "1", helper)
        self.assertEqual(outcome(self.venv.prefix, "v100"), "runs")

    def test_the_best_of_alternatives_that_can_load(self):
        folder = self.venv.site / "ops"
        self.venv.install(
            "ops",
            "1",
            link(folder / "cuda_v11/_C.so", code="sm70 cuda12", needs=["libcublas.so.3"]),
            link(folder / "cuda_v12/_C.so", code="sm80 cuda12"),
            link(folder / "cuda_v13/_C.so", code="sm80 cuda13"),
        )
        self.assertEqual(outcome(self.venv.prefix, "a100", "--driver", "535"), "runs")
        self.assertEqual(outcome(self.venv.prefix, "t4"), "fails no-code-for-gpu")

    def test_a_library_in_a_wheel_that_the_loader_does_not_reach(self):
        blas = self.venv.nvidia("nvidia-cublas-cu12", "3.0", "cublas/lib/libcublas.so.3")
        self.venv.extension("ops", code="sm70 cuda12", needs=[blas])
        finding = result(self.venv.prefix, "t4")["findings"][0]
        self.assertEqual((finding["cause"], finding["verdict"]), ("library-missing", "fails"))
        self.assertTrue(finding["fixes"][0].startswith(f"export LD_LIBRARY_PATH={blas.parent}$"))
        self.assertEqual(
            outcome(self.venv.prefix, "t4", env={"LD_LIBRARY_PATH": str(blas.parent)}), "runs"
        )

        self.venv.torch(needs=[blas], rpath="$ORIGIN/../../nvidia/cublas/lib")
        found = result(self.venv.prefix, "t4", "--strict")
        self.assertEqual(found["verdict"], "runs")
        self.assertIn(
            "ops 1.0 works only if torch is imported first",
            [f["summary"] for f in found["findings"]],
        )

        write(self.venv.site / "ops/__init__.py", "import ctypes\nctypes.CDLL(find('cublas'))")
        self.assertEqual(result(self.venv.prefix, "v100", "--only", "ops")["findings"], [])

    def test_a_system_toolkit_that_the_wheels_never_use(self):
        blas = self.venv.nvidia(
            "nvidia-cublas-cu12", "12.1", "cublas/lib/libcublas.so.12", code="sm70 cuda12"
        )
        self.venv.torch(needs=[blas], rpath="$ORIGIN/../../nvidia/cublas/lib")
        toolkit = link(self.folder / "cuda/lib64/libcublas.so.12", code="sm80 cuda13").parent
        self.assertEqual(
            outcome(self.venv.prefix, "t4", env={"LD_LIBRARY_PATH": str(toolkit)}), "runs"
        )

    def test_an_accessory_that_is_for_newer_gpus(self):
        path = "cusparselt/lib/libcusparseLt.so.0"
        library = self.venv.nvidia("nvidia-cusparselt-cu12", "0.7", path, code="sm80 cuda12")
        self.venv.torch(needs=[library], rpath="$ORIGIN/../../nvidia/cusparselt/lib")
        self.assertEqual(self.parts("t4"), {"torch": "runs"})


class Julia(TestCase):
    def depot(self, installed):
        entries = ""
        for digit, cuda in (("1", "12.9"), ("2", "13.0")):
            entries += (
                f'[[CUDA_Runtime]]\ncuda = "{cuda}"\ngit-tree-sha1 = "{digit * 40}"\nlazy = true\n'
            )
            if cuda in installed:
                link(
                    self.folder / "artifacts" / (digit * 40) / "lib/libcufft.so.11",
                    code=installed[cuda],
                )
        package = self.folder / "packages/CUDA_Runtime_jll/aB3dE"
        write(package / "Project.toml", 'name = "CUDA_Runtime_jll"\nversion = "0.19.1+0"\n')
        return write(package / "Artifacts.toml", entries)

    def test_the_newest_toolkit_that_the_driver_allows_counts(self):
        self.depot({"12.9": "sm70 cuda12", "13.0": "sm80 cuda13"})
        self.assertEqual(outcome(self.folder, "v100", "--driver", "535"), "runs")
        finding = result(self.folder, "v100", "--driver", "580")["findings"][0]
        self.assertEqual(finding["summary"], "CUDA_Runtime_jll 0.19.1+0 has no code for this GPU")

    def test_a_toolkit_that_it_would_download(self):
        self.depot({"13.0": "sm80 cuda13"})
        found = result(self.folder, "a100", "--driver", "535")
        self.assertEqual(found["verdict"], "runs")
        self.assertIn("has yet to download its CUDA 12.9", found["findings"][0]["summary"])
        self.assertEqual(outcome(self.folder, "a100", "--driver", "470"), "fails driver-too-old")

    def test_the_names_that_cuda_jl_1_gave_its_artifacts(self):
        text = "".join(f'[[CUDA{n}]]\ngit-tree-sha1 = "{n[-1] * 40}"\n' for n in ("102", "110"))
        write(self.folder / "packages/CUDA/dZvbp/Artifacts.toml", text)
        found = result(self.folder, "rtx 2070 super", "--driver", "455")
        self.assertEqual(found["verdict"], "runs")
        self.assertIn("CUDA 11.0", found["findings"][0]["summary"])

    def test_broken_metadata(self):
        path = self.depot({"12.9": "sm70 cuda12"})
        write(path, "[[CUDA_Runtime]]\ncuda = ")
        finding = result(self.folder, "v100")["findings"][0]
        self.assertEqual((finding["verdict"], finding["where"]), ("unknown", str(path)))
        self.assertIn("line 2", finding["evidence"][0])


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
