"""The model of the loader, beside the real one."""

import os
import random
import shutil
import subprocess
import unittest
from pathlib import Path

from images import Image
from stand_ins import Venv, link, skip_unless_amd64
from support import BIN, TestCase, kernfit, outcome, result

# No system has these releases.
NAMES = ["libcublas.so.3", "libcusparse.so.3", "libnvJitLink.so.3", "libcufft.so.3"]


def predicted(subject, **options):
    return {
        os.path.realpath(each["path"]) for each in result(subject, "a100", **options)["libraries"]
    }


class BesideTheRealLoader(TestCase):
    def random_paths(self, rng, folders):
        chosen = rng.sample(folders, rng.randint(0, 2))
        spelled = [
            rng.choice([str(f), f"$ORIGIN/../{f.name}", f"${{ORIGIN}}/../{f.name}/"])
            for f in chosen
        ]
        return {rng.choice(["rpath", "runpath"]): ":".join(spelled)}

    def test_random_layouts_load_the_predicted_copies(self):
        rng = random.Random(20261225)
        stubs = {name: link(self.folder / "stubs" / name) for name in NAMES}
        started = []
        for trial in range(30):
            folders = [self.folder / str(trial) / name for name in "abc"]
            for index, name in enumerate(NAMES):
                needs = [stubs[later] for later in NAMES[index + 1 :] if rng.random() < 0.5]
                for folder in rng.sample(folders, rng.randint(2, 3)):
                    link(folder / name, needs=needs, **self.random_paths(rng, folders))
            program = link(
                self.folder / str(trial) / "bin/app",
                program=True,
                needs=[stubs[name] for name in rng.sample(NAMES, 2)],
                **self.random_paths(rng, folders),
            )
            env = {"LD_LIBRARY_PATH": ":".join(map(str, rng.sample(folders, rng.randint(0, 1))))}
            if rng.random() < 0.3:
                env["LD_PRELOAD"] = str(next(folders[0].parent.glob(f"*/{NAMES[-1]}")))

            with self.subTest(trial=trial):
                run = subprocess.run(
                    [program], env=env, capture_output=True, text=True, check=False
                )
                started.append(run.returncode == 0)
                if run.returncode == 0:
                    mapped = {line.split()[-1] for line in run.stdout.splitlines()}
                    real = {path for path in mapped if Path(path).name in NAMES}
                    self.assertEqual(predicted(program, env=env), real)
                else:
                    finding = result(program, "a100", env=env)["findings"][0]
                    self.assertEqual(finding["cause"], "library-missing")
                    self.assertIn(finding["summary"].split()[-1] + ": cannot open", run.stderr)
        self.assertGreaterEqual(started.count(True), 10)
        self.assertGreaterEqual(started.count(False), 3)

    def test_glibc_hwcaps_folders(self):
        name = NAMES[0]
        folder = self.folder / "lib"
        program = link(self.folder / "app", program=True, needs=[name], runpath="$ORIGIN/lib")
        chosen = set()
        for below in (".", *(f"glibc-hwcaps/x86-64-v{level}" for level in (2, 3, 4, 9))):
            link(folder / below / name)
            maps = subprocess.run([program], capture_output=True, text=True, check=True).stdout
            real = {line.split()[-1] for line in maps.splitlines() if line.endswith(name)}
            self.assertEqual(predicted(program), real, below)
            chosen |= real
        self.assertGreater(len(chosen), 1)

    def test_nodefaultlib_rules_out_the_systems_folders(self):
        name = NAMES[0]
        library = link(self.folder / name)
        source = self.folder / "main.c"
        source.write_text("int main(void) {}")
        for flags, wanted in [([], False), (["-Wl,-z,nodefaultlib"], True)]:
            command = ["gcc", source, "-Wl,--no-as-needed", library, *flags, "-o", "app"]
            subprocess.run(command, cwd=self.folder, check=True)
            members = {"app": self.folder / "app", f"usr/lib/x86_64-linux-gnu/{name}": library}
            image = self.project(Image(members, entry=["/app"]).files())
            found = result(image, "a100")
            self.assertEqual("library-missing" in str(found["findings"]), wanted)
            # The real loader then misses even libc.
            run = subprocess.run(
                [self.folder / "app"],
                env={"LD_LIBRARY_PATH": str(self.folder)},
                capture_output=True,
                check=False,
            )
            self.assertEqual(run.returncode != 0, wanted)

    def test_symbol_versions_are_matched_as_the_real_loader_matches_them(self):
        name, symbol = "libnvJitLink.so.3", "__nvJitLinkComplete_3_4"
        built_with = link(self.folder / "new" / name, defines=[symbol], version="V1")
        program = link(self.folder / "app", program=True, needs=[built_with], imports=[symbol])
        copies = [
            {"defines": [symbol], "version": "V1"},
            {"defines": [symbol], "version": "V2"},
            {"defines": ["__nvJitLinkComplete_3_1"], "version": "V1"},
        ]
        for number, copy in enumerate(copies):
            env = {"LD_LIBRARY_PATH": str(link(self.folder / str(number) / name, **copy).parent)}
            run = subprocess.run([program], env=env, capture_output=True, check=False)
            with self.subTest(copy=copy):
                self.assertEqual(run.returncode == 0, number == 0)
                expected = "no-gpu-code" if run.returncode == 0 else "fails library-conflict"
                self.assertEqual(outcome(program, "a100", env=env), expected)

    def test_the_systems_own_libraries_are_found(self):
        program = link(
            self.folder / "app", program=True, code="sm80 cuda12", needs=["libstdc++.so.6"]
        )
        self.assertEqual(result(program, "a100")["findings"], [])


class Programs(TestCase):
    def test_a_program_is_judged_with_the_libraries_that_it_loads(self):
        kernels = link(self.folder / "lib/libggml-cuda.so", code="sm80 cuda12")
        program = link(
            self.folder / "bin/server", program=True, needs=[kernels], runpath="$ORIGIN/../lib"
        )
        self.assertEqual(outcome(program, "a100"), "runs")
        self.assertEqual(result(program, "t4")["findings"][0]["where"], str(kernels))
        kernels.unlink()
        self.assertEqual(outcome(program, "a100"), "unknown not-checked")

    def test_a_missing_library_comes_with_every_place_in_order(self):
        link(self.folder / "bin/app", program=True, needs=["libcudnn.so.3"], runpath="/opt/none")
        other = self.folder / "arm/libcudnn.so.3"
        other.parent.mkdir()
        shutil.copy(BIN / "arm64.so", other)
        env = {"LD_LIBRARY_PATH": "arm"}
        evidence = result("bin/app", "a100", env=env, cwd=self.folder)["findings"][0]["evidence"]
        self.assertEqual(
            evidence[:3],
            [
                "not in: arm (LD_LIBRARY_PATH; has one for another processor)",
                "not in: /opt/none (RUNPATH of app)",
                "not in: /etc/ld.so.cache",
            ],
        )

    def test_a_lone_library_is_not_blamed_for_what_it_links(self):
        library = link(self.folder / "libx.so", code="sm80 cuda12", needs=["libcudnn.so.3"])
        found = result(library, "a100")
        self.assertEqual(found["verdict"], "runs")
        self.assertEqual(found["findings"][0]["evidence"], ["so: check these too: libcudnn.so.3"])

    def test_nothing_is_blamed_for_lacking_the_drivers_libraries(self):
        needs = ["libcuda.so.1", "libnvidia-ml.so.1"]
        program = link(self.folder / "app", program=True, code="sm80 cuda12", needs=needs)
        self.assertEqual(result(program, "a100")["findings"], [])


class Conflicts(TestCase):
    def setUp(self):
        super().setUp()
        self.venv = Venv(self.folder / "env")

    def first_finding(self, **env):
        return result(self.venv.prefix, "v100", env=env)["findings"][0]

    def cudnn(self, folder, version, *, suffix="9", **paths):
        marker = "cudnn_version_" + version.replace(".", "_")
        link(folder / f"libcudnn_heuristic.so.{suffix}", soname="libcudnn_heuristic.so.9")
        graph = {"soname": "libcudnn_graph.so.9", "defines": [marker], "runpath": "$ORIGIN"}
        link(folder / f"libcudnn_graph.so.{suffix}", text="libcudnn_heuristic.so", **graph)
        if suffix != "9":
            (folder / "libcudnn_graph.so.9").symlink_to(f"libcudnn_graph.so.{suffix}")
        return link(
            folder / "libcudnn.so.9", text="libcudnn_graph.so", **(paths or {"runpath": "$ORIGIN"})
        )

    def torch_with_cudnn(self, kind, **more):
        folder = self.venv.site / "nvidia/cudnn/lib"
        library = self.cudnn(folder, "9.5.1", **more)
        self.venv.install("nvidia-cudnn-cu12", "9.5.1.17", *folder.iterdir())
        self.venv.torch(needs=[library], **{kind: "$ORIGIN/../../nvidia/cudnn/lib"})

    def with_other_cudnn(self, version):
        return {"LD_LIBRARY_PATH": str(self.cudnn(self.folder / version, version).parent)}

    def test_a_downgraded_nvjitlink(self):
        symbol, path = "__nvJitLinkComplete_12_4", "nvjitlink/lib/libnvJitLink.so.12"
        new = link(self.venv.site / "nvidia" / path, defines=[symbol], version="libnvJitLink.so.12")
        sparse = self.venv.nvidia(
            "nvidia-cusparse-cu12",
            "12.3.1",
            "cusparse/lib/libcusparse.so.12",
            needs=[new],
            imports=[symbol],
            runpath="$ORIGIN/../../nvjitlink/lib",
        )
        self.venv.torch(needs=[sparse], rpath="$ORIGIN/../../nvidia/cusparse/lib")
        self.assertEqual(outcome(self.venv.prefix, "v100"), "runs")

        old = {"defines": ["__nvJitLinkComplete_12_1"], "version": "libnvJitLink.so.12"}
        self.venv.nvidia("nvidia-nvjitlink-cu12", "12.1.105", path, **old)
        finding = self.first_finding()
        self.assertEqual(
            finding["summary"], "nvidia-nvjitlink-cu12 12.1.105 does not fit torch 2.4.1"
        )
        self.assertEqual((finding["cause"], finding["verdict"]), ("library-conflict", "fails"))
        self.assertTrue(finding["fixes"][0].endswith("\npip install 'nvidia-nvjitlink-cu12>=12.4'"))

    def test_a_symbol_without_a_version_and_the_release_that_was_pinned(self):
        nccl = self.venv.nvidia("nvidia-nccl-cu12", "2.18.1", "nccl/lib/libnccl.so.2")
        self.venv.torch(
            needs=[nccl],
            imports=["ncclCommRegister", "PyErr_Clear"],
            rpath="$ORIGIN/../../nvidia/nccl/lib",
            requires=['nvidia-nccl-cu12 (==2.20.5) ; platform_system == "Linux"'],
        )
        finding = self.first_finding()
        self.assertIn("lacks: ncclCommRegister", finding["evidence"])
        self.assertTrue(finding["fixes"][0].endswith("\npip install nvidia-nccl-cu12==2.20.5"))

    def test_an_older_cudnn_shadows_the_bundled_one(self):
        self.torch_with_cudnn("runpath")
        finding = self.first_finding(**self.with_other_cudnn("9.1.0"))
        self.assertEqual(finding["summary"], "an older cuDNN shadows that of torch 2.4.1")
        self.assertTrue(finding["fixes"][0].endswith("\nunset LD_LIBRARY_PATH"))

    def test_a_whole_newer_cudnn_is_no_fault_even_behind_the_bundled_dispatcher(self):
        for kind in ("runpath", "rpath"):
            self.torch_with_cudnn(kind)
            self.assertEqual(
                outcome(self.venv.prefix, "v100", env=self.with_other_cudnn("9.8.0")), "runs"
            )

    def test_parts_of_two_cudnns(self):
        self.torch_with_cudnn("rpath", rpath="$ORIGIN")
        finding = self.first_finding(**self.with_other_cudnn("9.8.0"))
        self.assertEqual(finding["summary"], "torch 2.4.1 loads parts of two cuDNN releases")
        self.assertTrue(finding["where"].endswith("9.8.0/libcudnn_heuristic.so.9"))

    def test_cudnn_finds_its_own_parts_where_their_names_have_its_version(self):
        self.torch_with_cudnn("rpath", suffix="9.5.1")
        self.assertEqual(
            outcome(self.venv.prefix, "v100", env=self.with_other_cudnn("9.1.0")), "runs"
        )

    def test_cublas_and_cublaslt_from_different_installs(self):
        lib = self.venv.site / "nvidia/cublas/lib"
        light = link(lib / "libcublasLt.so.12")
        blas = link(lib / "libcublas.so.12", needs=[light], runpath="$ORIGIN")
        self.venv.install("nvidia-cublas-cu12", "12.1.3.1", light, blas)
        self.venv.torch(needs=[blas], rpath="$ORIGIN/../../nvidia/cublas/lib")
        for version, expected in (("12.1.3.1", "runs"), ("12.8.4.1", "fails library-conflict")):
            other = link(self.folder / version / f"libcublasLt.so.{version}", soname=light.name)
            other.with_name(light.name).symlink_to(other)
            env = {"LD_LIBRARY_PATH": str(other.parent)}
            self.assertEqual(outcome(self.venv.prefix, "v100", env=env), expected)

    def test_wheels_for_two_cuda_majors_overwrite_each_other(self):
        def install(major):
            text = "x" * 1000 * major
            return self.venv.nvidia(
                f"nvidia-nccl-cu{major}", "2.20.5", "nccl/lib/libnccl.so.2", text=text
            )

        install(11)
        self.venv.torch(needs=[install(12)], rpath="$ORIGIN/../../nvidia/nccl/lib")
        self.assertEqual(outcome(self.venv.prefix, "v100"), "runs")
        library = install(11)
        self.assertEqual(
            self.first_finding()["fixes"][0],
            "pip uninstall -y nvidia-nccl-cu11\n"
            "pip install --force-reinstall --no-deps nvidia-nccl-cu12==2.20.5",
        )
        # Removing either takes the file that they shared.
        shutil.rmtree(self.venv.site / "nvidia_nccl_cu11-2.20.5.dist-info")
        library.rename(library.with_name("gone"))
        self.venv.nvidia("nvidia-nccl-cu12", "2.20.5", "nccl/lib/libnccl.so.1").unlink()
        self.venv.torch(needs=["libnccl.so.1"])
        finding = self.first_finding()
        self.assertEqual(finding["cause"], "library-missing")
        self.assertEqual(
            finding["fixes"], ["pip install --force-reinstall --no-deps nvidia-nccl-cu12==2.20.5"]
        )

    def test_verbose_says_which_copy_loads_and_why(self):
        self.torch_with_cudnn("rpath")
        text = kernfit("check", "env", "--gpu", "v100", "-v", cwd=self.folder).stdout
        self.assertRegex(
            text, r"libcudnn.so.9 +env/\S+/cudnn/lib/libcudnn.so.9 +RPATH of libtorch_cuda.so\n"
        )


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
