"""Tries kernfit on NVIDIA's real libraries, which tools/fetch_real.sh downloads."""

import os
import re
import shutil
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

from support import KERNFIT, ROOT, TestCase, kernfit, outcome, report, result

REAL = Path(os.environ["KERNFIT_REAL"])
CUDA13 = REAL / "cuda13"
LIBRARIES = ["cublas", "cublasLt", "cufft", "cufftw", "cusolver", "cusparse", "curand", "nccl"]
NO_CODE = "fails no-code-for-gpu"


def library(name, folder=CUDA13):
    return min(folder.rglob(f"lib{name}.so.*"))


def cuobjdump_counts(path):
    command = [REAL / "cuobjdump/bin/cuobjdump", "-lelf", "-lptx", path]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    found = re.findall(r"^(ELF|PTX) file.*\.sm_(\d+)[af]?\.(?:cubin|ptx)$", listing, re.MULTILINE)
    assert len(found) == len(re.findall("^(ELF|PTX) file", listing, re.MULTILINE))
    return Counter(("cubin" if kind == "ELF" else "ptx", arch) for kind, arch in found)


def our_counts(path):
    counts = {}
    for row in report("inspect", path)["files"][0]["images"]:
        if row["kind"] in ("cubin", "ptx"):
            key = row["kind"], re.search(r"\d+", row["arch"])[0]
            counts.setdefault(row["section"], Counter())[key] += row["count"]
    # cuobjdump lists the linked code, and the relocatable code only where there is none.
    sections = (".nv_fatbin", "__nv_relfatbin")
    return next((counts[name] for name in sections if name in counts), Counter())


class Counts(unittest.TestCase):
    def test_match_cuobjdump_for_each_kind_and_architecture(self):
        files = {path.resolve() for path in CUDA13.glob("lib*")}
        files |= set(REAL.glob("arm64/**/libcurand.so.*"))
        total = 0
        for path in sorted(files):
            with self.subTest(path.name):
                expected = cuobjdump_counts(path)
                self.assertEqual(our_counts(path), expected)
                total += expected.total()
        print(f"{len(files)} files, {total} images ", end="", file=sys.stderr)
        self.assertGreater(total, 10_000)

    def test_every_image_of_the_old_packages_opens(self):
        expected = {
            "cuda8": "8.0",
            "cuda9": "9.2",
            "cuda10": "10.1",
            "cudnn7": "10.1",
            "torch1": "10.2",
        }
        for name, toolkit in expected.items():
            with self.subTest(name):
                found = report("inspect", "--kernels", REAL / name)
                self.assertEqual(found["unreadable"], [])
                rows = [row for file in found["files"] for row in file["images"]]
                self.assertEqual(
                    Counter(row["toolkit"] for row in rows).most_common()[0][0], toolkit
                )
                self.assertGreater(sum(len(file["kernels"]) for file in found["files"]), 1000)


class Verdicts(unittest.TestCase):
    def test_cuda_13_gives_no_false_alarm(self):
        subjects = [library(name) for name in LIBRARIES] + sorted(CUDA13.glob("libcudnn*.so.9"))
        for subject in [*subjects, CUDA13]:
            for gpu in ("t4", "a100", "rtx 4090", "h100", "b200", "rtx 5090"):
                for driver in ([], ["--driver", "580"]):
                    with self.subTest(subject=subject.name, gpu=gpu, driver=driver):
                        expected = "no-gpu-code" if "cufftw" in subject.name else "runs"
                        self.assertEqual(outcome(subject, gpu, *driver), expected)

    def test_cuda_13_fails_on_a_v100(self):
        subjects = [library(name) for name in ("cublasLt", "cufft", "cusparse")]
        for subject in subjects + sorted(CUDA13.glob("libcudnn*.so.9")):
            with self.subTest(subject.name):
                self.assertEqual(outcome(subject, "v100"), NO_CODE)

    def test_cuda_13_fails_on_driver_535(self):
        for name in LIBRARIES:
            with self.subTest(name):
                found = outcome(library(name), "a100", "--driver", "535")
                self.assertEqual(found, "fails driver-too-old")

    def test_cudnn_7_fails_on_an_a100_despite_its_ptx(self):
        self.assertEqual(outcome(REAL / "cudnn7", "a100"), NO_CODE)
        self.assertEqual(outcome(REAL / "cudnn7", "v100"), "runs")

    def test_old_packages_run_where_they_were_made_for(self):
        torch = "torch1/lib/python3.7/site-packages/torch"
        for name, driver in (("cuda9", "396"), ("cuda10", "418"), (torch, "440")):
            with self.subTest(name):
                found = result(REAL / name, "v100")
                self.assertEqual((found["verdict"], found["oldest_driver"]), ("runs", driver))

    def test_a_pytorch_installed_without_its_dependencies(self):
        self.assertEqual(outcome(REAL / "torch1", "v100"), "fails library-missing")

    def test_windows_and_arm(self):
        self.assertEqual(outcome(REAL / "windows", "rtx 3090", "--driver", "537.13"), "runs")
        self.assertEqual(outcome(REAL / "arm64", "gh200", "--driver", "535"), "runs")


class Tools(TestCase):
    def test_the_load_rule_agrees_with_other_releases(self):
        for release in ("12.9", "13.2"):
            with self.subTest(release):
                env = os.environ | {"CUDA_BIN": str(REAL / f"tools{release}/bin")}
                script = ROOT / "tests/cli/test_load_rule.py"
                run = subprocess.run([sys.executable, "-B", script], env=env, check=False)
                self.assertEqual(run.returncode, 0)

    def test_it_works_in_a_root_with_glibc_2_17(self):
        root = self.folder
        shutil.copytree(next(REAL.glob("glibc2.17/**/ld-2.17.so")).parent, root / "lib64", True)
        shutil.copytree(ROOT / "examples", root / "examples")
        shutil.copy(KERNFIT, root)
        shutil.copy(Path(KERNFIT).parent / "tests/libstand_in_driver.so", root / "lib64/stand_in")
        for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
            shutil.copy(root / "lib64/stand_in", root / "lib64" / name)
        env = {"STAND_IN_GPUS": "NVIDIA GeForce RTX 3090,8,6,5", "STAND_IN_DRIVER": "535.104.05"}

        enter = root / "enter"
        enter.write_text(f'#!/bin/sh\nexec unshare --map-root-user --root={root} /kernfit "$@"')
        enter.chmod(0o755)

        def inside(*arguments):
            return report(*arguments, program=enter, env=env)

        # Only NVML tells the driver's version here.
        (found,) = inside("check", "/examples/project")["results"]
        self.assertEqual(found["target"]["driver"], "535.104.05")
        self.assertEqual(found["target"]["capability"], "8.6")
        self.assertEqual(found["findings"][0]["cause"], "no-code-for-gpu")
        explained = inside("explain", "/examples/crash.log")
        self.assertEqual(explained["findings"][0]["cause"], "no-code-for-gpu")
        self.assertIn("+++ b/Dockerfile", inside("fix", "/examples/project")["diff"])

    @unittest.skipIf(Path("/proc/driver/nvidia").exists(), "this machine has a driver")
    def test_a_real_libcuda_without_a_gpu_is_no_driver(self):
        env = {"LD_LIBRARY_PATH": str(REAL / "compat/cuda-compat")}
        # Run by root, libcuda would leave a device file behind.
        found = report("host", env=env, **self.unprivileged())
        self.assertRegex(found["libcuda"], r"libcuda\.so\.595\.")
        self.assertEqual([finding["cause"] for finding in found["findings"]], ["no-driver"])

    @unittest.skipUnless((CUDA13 / "stubs/libcuda.so").exists(), "no toolkit is installed")
    def test_the_toolkits_stub_is_known(self):
        shutil.copy(CUDA13 / "stubs/libcuda.so", self.folder / "libcuda.so.1")
        run = kernfit("host", env={"LD_LIBRARY_PATH": str(self.folder)})
        self.assertIn("the libcuda that loads is a stub", run.stdout)


if __name__ == "__main__":
    unittest.main()
