"""Real packages whose GPU use is no fatbin, or of which only a part fails."""

import os
import re
import subprocess
import unittest
from pathlib import Path

from images import Image, members_of
from support import TestCase, outcome, result

REAL = Path(os.environ["KERNFIT_REAL"]).resolve()


def on(name, gpu, driver, *arguments):
    return outcome(REAL / name, gpu, "--driver", driver, *arguments)


def findings(name, gpu, driver):
    return result(REAL / name, gpu, "--driver", driver)["findings"]


def python(name, code):
    command = [REAL / name / "bin/python", "-B", "-c", code]
    return subprocess.run(command, env={}, capture_output=True, text=True, check=False)


class WithoutFatbins(TestCase):
    def test_taichi(self):
        self.assertEqual(on("taichi-env", "rtx 4090", "550"), "runs")
        self.assertEqual(on("taichi-env", "1080ti", "390"), "fails driver-too-old")

    def test_numba(self):
        self.assertEqual(on("numba-env", "rtx 4090", "550", "--only=numba"), "unknown not-checked")
        self.assertEqual(on("numba-env", "rtx 4090", "550"), "no-gpu-code")
        (note,) = findings("numba-env", "rtx 4090", "550")
        self.assertEqual((note["component"], note["verdict"]), ("numba", "runs"))

    def test_ffmpeg(self):
        for subject in ("ffmpeg", "ffmpeg/bin/ffmpeg", "ffmpeg/lib/libavcodec.so"):
            with self.subTest(subject=subject):
                self.assertEqual(on(subject, "rtx 4090", "550"), "partial driver-too-old")
                self.assertIn("driver 570.0", findings(subject, "rtx 4090", "550")[0]["summary"])
                self.assertEqual(on(subject, "rtx 4090", "570"), "runs")

    def test_healthy_environments_with_numba_and_opencv(self):
        for name in ("torch", "jax", "tensorflow"):
            for gpu in ("a100", "rtx 4090"):
                with self.subTest(name=name, gpu=gpu):
                    self.assertEqual(on(f"{name}-numba-env", gpu, "580"), "runs")


class InPart(TestCase):
    def test_tensorflows_ptx_for_hopper_alone(self):
        self.assertEqual(on("tensorflow2.20-env", "rtx 5090", "580"), "fails no-code-for-gpu")
        self.assertEqual(on("tensorflow2.20-env", "h100", "580"), "jit")
        self.assertEqual(on("tensorflow-numba-env", "rtx 5090", "580"), "jit")

    def test_vllm(self):
        self.assertEqual(on("vllm-env", "h100", "580"), "partial ptx-too-new")
        self.assertEqual(on("vllm-env", "b200", "580"), "partial ptx-too-new")
        first = findings("vllm-env", "rtx 5090", "580")[0]
        self.assertEqual((first["verdict"], first["cause"]), ("fails", "ptx-too-new"))
        self.assertIn("--attention-backend", first["fixes"][0])

    def test_onnx_runtime_without_cudnn(self):
        """In an image, since this machine may have a cuDNN. Its cuBLAS is a torch's."""
        members = members_of(REAL / "onnxruntime-env", "opt/env")
        for library in REAL.glob("torch-env/lib/*/site-packages/nvidia/cu13/lib/libcublas*.so.13"):
            members[f"usr/lib64/{library.name}"] = library
        folder = next(Path(name).parent for name in members if name.endswith("libcudart.so.13"))
        image = Image(members, env=[f"LD_LIBRARY_PATH=/{folder}"], compression="")
        found = result(self.project(image.files()), "rtx 4090", "--driver=580")
        self.assertEqual(found["verdict"], "partial")
        self.assertIn("cannot find libcudnn.so.9", found["findings"][0]["summary"])

    def test_xformers_with_an_empty_mslk(self):
        self.assertEqual(on("xformers-env", "rtx 4090", "580"), "partial library-missing")
        real = python("xformers-env", "from xformers.ops import memory_efficient_attention")
        self.assertIn("mslk could not be imported", real.stderr)

    def test_cupy_with_nvrtc_alone(self):
        real = python("cupy-env", "import cupy.cuda.cufft")
        if real.returncode == 0:
            self.skipTest("this machine has the libraries of CUDA 12")
        first = findings("cupy-env", "rtx 4090", "580")[0]
        self.assertEqual((first["verdict"], first["cause"]), ("partial", "library-missing"))
        self.assertIn(re.search(r"libcufft\.so\.\d+", real.stderr)[0], str(first))
        self.assertIn("cupy-cuda12x[ctk]", first["fixes"][0])

    def test_torch_2_10(self):
        first = findings("torch2.10-env", "1080ti", "535")[0]
        self.assertEqual(Path(first["where"]).name, "libtorch_cuda.so")
        first = findings("torch2.10-env", "rtx 5090", "580")[0]
        self.assertEqual(first["component"], "nvidia-cufft-cu12")
        self.assertRegex(" ".join(first["fixes"]), r"^install a release of torch")


if __name__ == "__main__":
    unittest.main()
