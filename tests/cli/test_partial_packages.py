"""Packages of which a part fails: a fallback, a library that some functions open, or NVRTC."""

import unittest

from images import Image, members_of
from in_venv import InVenv
from stand_ins import compiler, link, skip_unless_amd64, write
from support import outcome, result

MISSING = "partial library-missing"
OLD_NVRTC = "partial compiler-too-old"


class InImage(InVenv):
    """An image keeps this machine's CUDA libraries out of it."""

    def subject(self):
        return self.project(
            Image(members_of(self.venv.prefix, self.venv.prefix.as_posix()[1:])).files()
        )

    def outcome(self, gpu, *arguments):
        return outcome(self.subject(), gpu, *arguments)

    def finding(self, gpu, *arguments):
        return result(self.subject(), gpu, *arguments)["findings"][0]


class Libraries(InImage):
    def test_onnx_runtime_opens_cudnn(self):
        folder = self.venv.site / "onnxruntime/capi"
        provider = folder / "libonnxruntime_providers_cuda.so"
        link(provider, code="sm80 cuda13", runpath="$ORIGIN")
        self.venv.install("onnxruntime-gpu", "1.32.0", provider, link(folder / "libcufft.so.12"))
        self.assertEqual(self.outcome("a100"), MISSING)
        install, variable = self.finding("a100")["fixes"][0].splitlines()
        self.assertEqual(install, "pip install 'onnxruntime-gpu[cudnn]==1.32.0'")
        self.assertIn(f"LD_LIBRARY_PATH={self.venv.site}/nvidia/cudnn/lib$", variable)
        self.venv.nvidia("nvidia-cudnn-cu13", "9.19.0", "cudnn/lib/libcudnn.so.9")
        self.assertEqual(self.outcome("a100"), "unknown library-missing")
        link(folder / "libcudnn.so.9")
        self.assertEqual(self.outcome("a100"), "runs")

    def test_a_release_that_links_cudnn_fails_without_it(self):
        provider = self.venv.site / "onnxruntime/capi/libonnxruntime_providers_cuda.so"
        link(provider, code="sm80 cuda12", needs=["libcudnn.so.9"])
        self.venv.install("onnxruntime-gpu", "1.24.0", provider)
        self.assertEqual(self.outcome("a100"), "fails library-missing")

    def test_cupy_with_nvrtc_alone(self):
        self.venv.extension("cupy-cuda12x", "14.3.0", code="sm80 cuda12")
        nvrtc = compiler(self.venv.site / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "12.9")
        self.venv.install("nvidia-cuda-nvrtc-cu12", "12.9.86", nvrtc)
        self.assertEqual(self.outcome("a100"), MISSING)
        self.assertEqual(self.finding("a100")["fixes"], ["pip install 'cupy-cuda12x[ctk]==14.3.0'"])
        numbers = {"cublas": 12, "cufft": 11, "curand": 10, "cusparse": 12, "cusolver": 11}
        for name, number in numbers.items():
            self.venv.nvidia(f"nvidia-{name}-cu12", "12.9", f"{name}/lib/lib{name}.so.{number}")
        self.assertEqual(self.outcome("a100"), "runs")

    def test_xformers_with_an_empty_mslk(self):
        self.venv.torch("2.16.0", "13.2", code="sm80 cuda13")
        self.venv.install("xformers", "0.0.36", write(self.venv.site / "xformers/__init__.py"))
        self.venv.install("mslk", "0.0.0")
        self.assertEqual(self.outcome("a100"), MISSING)
        self.assertRegex(self.finding("a100")["fixes"][0], r" mslk --index-url \S+/cu132$")
        write(self.venv.site / "mslk/attention/fmha/__init__.py")
        self.assertEqual(self.outcome("a100"), "runs")


class Files(InImage):
    def test_vllm_falls_back_on_flash_attention_2_only_on_some_gpus(self):
        own = link(self.venv.site / "vllm/_C.abi3.so")
        fallback = self.venv.site / "vllm/vllm_flash_attn/_vllm_fa2_C.abi3.so"
        self.venv.install("vllm", "0.36.0", own, link(fallback, code="sm80 cuda12"))
        for gpu in ("h100", "b200"):
            self.assertEqual(self.outcome(gpu, "--driver=570"), "partial ptx-too-new")
        self.assertEqual(self.outcome("rtx 5090", "--driver=570"), "fails ptx-too-new")
        self.assertIn("--attention-backend", self.finding("rtx 5090", "--driver=570")["fixes"][0])

    def test_a_wider_file_does_not_excuse_the_one_that_it_links(self):
        self.venv.torch("2.10.0", "13.0", code="sm80 cuda13")
        main = self.venv.site / "torch/lib/libtorch_cuda.so"
        link(main.with_name("libtorch_cuda_linalg.so"), code="all cuda13", needs=[main])
        finding = self.finding("t4")
        self.assertEqual(finding["verdict"], "fails")
        self.assertTrue(finding["where"].endswith("/libtorch_cuda.so"), finding["where"])

    def test_a_pinned_library_is_not_to_be_replaced(self):
        path = "cufft/lib/libcufft.so.11"
        cufft = self.venv.nvidia("nvidia-cufft-cu12", "11.3.3", path, code="sm80 cuda12")
        for wanted, words in (("==11.3.3", "release of torch"), (">=11", "release of cuFFT")):
            self.venv.torch(
                "2.16.0",
                "13.2",
                code="all cuda13",
                needs=[cufft],
                rpath="$ORIGIN/../../nvidia/cufft/lib",
                requires=["nvidia-cufft-cu12" + wanted],
            )
            self.assertIn(words, self.finding("rtx 5090")["fixes"][0])


class Nvrtc(InImage):
    def torch(self, version, cuda, number):
        """As in the wheels, whose NVRTC has a hash in its name."""
        self.venv.torch(version, cuda, code="sm80 cuda12")
        compiler(self.venv.site / f"torch/lib/libnvrtc-1ea278b5.so.{number}", cuda)

    def declared(self, requirement, gpu):
        index = "--extra-index-url https://wheels.example/whl/" + requirement.split("+")[1]
        project = self.project({"requirements.txt": f"{index}\n{requirement}\n"})
        return outcome(project, gpu, "--driver=535")

    def test_installed_before_1_13(self):
        self.torch("1.9.1", "11.1", "11.1")
        self.assertEqual(self.outcome("rtx 4090"), OLD_NVRTC)
        self.assertEqual(self.outcome("rtx 3090"), "runs")

    def test_installed_from_1_13(self):
        self.torch("1.13.0", "11.7", "11.2")
        self.assertEqual(self.outcome("rtx 4090"), "runs")

    def test_declared(self):
        for requirement, gpu, wanted in [
            ("torch==1.7.0+cu110", "rtx 3090", OLD_NVRTC),
            ("torch==1.7.1+cu110", "rtx 4090", "runs"),
            ("torch==1.8.1+cu111", "rtx 4090", OLD_NVRTC),
            ("torch==1.12.1+cu116", "rtx 4090", OLD_NVRTC),
            ("torch==1.12.1+cu116", "a100", "runs"),
            ("torch==1.13.0+cu117", "rtx 4090", "runs"),
        ]:
            with self.subTest(requirement=requirement, gpu=gpu):
                self.assertEqual(self.declared(requirement, gpu), wanted)

    def test_it_is_no_news_beside_missing_code(self):
        project = self.project({"requirements.txt": "torch==2.4.1\n"})
        causes = [each["cause"] for each in result(project, "rtx 5090")["findings"]]
        self.assertEqual(causes, ["no-code-for-gpu"])

    def test_nvidias_fork_gets_a_note(self):
        project = self.project({"Dockerfile": "FROM nvcr.io/nvidia/pytorch:21.08-py3\n"})
        found = result(project, "rtx 4090")
        self.assertEqual(found["verdict"], "runs")
        self.assertIn("compiler-too-old", [each["cause"] for each in found["findings"]])


class Features(InVenv):
    def test_unpinned_flash_attention_needs_ampere(self):
        project = self.project({"requirements.txt": "torch==2.4.1\nflash-attn\n"})
        self.assertEqual(outcome(project, "t4", "--driver=550"), "fails feature-needs-newer-gpu")


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
