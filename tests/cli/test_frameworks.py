"""Frameworks, their extensions and their run-time compilers."""

import unittest

from in_venv import InVenv
from stand_ins import compiler, link, skip_unless_amd64, write
from support import outcome, result

OLD_SYMBOL = "_ZN3c104cuda9SetDeviceEi"
NEW_SYMBOL = "_ZN3c104cuda9SetDeviceEab"


class WithFindings(InVenv):
    def outcome(self, gpu, *arguments, **env):
        return outcome(self.venv.prefix, gpu, *arguments, env=env)

    def finding(self, gpu, *arguments, **env):
        return result(self.venv.prefix, gpu, *arguments, env=env)["findings"][0]

    def command(self, gpu, *arguments):
        fixes = [fix for fix in self.finding(gpu, *arguments)["fixes"] if "\n" in fix]
        return fixes[-1].split("\n", 1)[1]


class PyTorch(WithFindings):
    def test_a_cuda_13_build_on_an_old_gpu_and_on_an_old_driver(self):
        self.venv.torch("2.16.0", "13.2", code="sm80 cuda13")
        self.venv.extension("torchvision", "0.29.2", code="sm80 cuda13", needs=["libc10.so"])
        self.assertEqual(self.outcome("rtx 4090"), "runs")
        self.assertEqual(self.outcome("1080ti"), "fails no-code-for-gpu")
        self.assertEqual(self.command("1080ti"), "pip install torch==2.7.1 torchvision==0.22.1")
        self.assertEqual(self.outcome("rtx 4090", "--driver", "535"), "fails driver-too-old")
        self.assertEqual(
            self.command("rtx 4090", "--driver", "535"),
            "pip install torch==2.10.0 torchvision==0.25.0",
        )

    def test_an_extension_for_another_release(self):
        self.venv.torch(defines=[NEW_SYMBOL])
        module = {"code": "sm70 cuda12", "needs": ["libc10.so"]}
        self.venv.extension("torchvision", "0.18.1", imports=[NEW_SYMBOL, "PyErr_Clear"], **module)
        self.assertEqual(self.outcome("v100"), "runs")

        self.venv.extension("torchvision", "0.18.1", imports=[OLD_SYMBOL], **module)
        finding = self.finding("v100")
        self.assertEqual(
            [finding[key] for key in ("cause", "verdict", "component")],
            ["abi-mismatch", "fails", "torchvision"],
        )
        self.assertIn("needs: c10::cuda::SetDevice(int)", finding["evidence"])
        self.assertEqual(
            self.command("v100"), "pip install --force-reinstall --no-deps torchvision==0.19.1"
        )

    def test_an_extension_without_gpu_code_or_for_a_library_that_is_gone(self):
        self.venv.torch()
        for module in ({"imports": [OLD_SYMBOL]}, {"needs": ["libc10.so", "libtorch_cuda_cu.so"]}):
            self.venv.extension("ops", **({"needs": ["libc10.so"]} | module))
            self.assertEqual(self.outcome("v100"), "fails abi-mismatch")

    def test_a_cuda_library_whose_symbols_are_unknown_hides_no_mismatch(self):
        sparse = self.venv.nvidia("nvidia-cusparselt-cu12", "0.7", "lt/lib/libcusparseLt.so.0")
        self.venv.torch(needs=[sparse], rpath=str(sparse.parent))
        self.venv.extension("ops", needs=["libc10.so"], imports=[OLD_SYMBOL])
        # Without a table of sections, its symbols are not found.
        data = sparse.read_bytes()
        sparse.write_bytes(data[:40] + bytes(8) + data[48:])
        self.assertEqual(self.outcome("v100"), "fails abi-mismatch")

    def test_a_pin_alone_is_a_doubt_and_only_for_another_minor(self):
        self.venv.torch()
        for pin, expected in (
            ("==2.4.0", "runs"),
            (">=2.1", "runs"),
            ("==2.3.1", "unknown abi-mismatch"),
        ):
            self.venv.extension(
                "ops", code="sm70 cuda12", needs=["libc10.so"], requires=["torch" + pin]
            )
            self.assertEqual(self.outcome("v100"), expected)

    def test_a_pin_for_another_platform_is_none(self):
        self.venv.torch()
        for marker in ('sys_platform == "darwin"', 'python_version < "3.9"'):
            pins = [f"torch<2.3; {marker}", 'torch>=2.4; sys_platform == "linux"']
            self.venv.extension("ops", code="sm70 cuda12", needs=["libc10.so"], requires=pins)
            self.assertEqual(self.outcome("v100"), "runs")

    def test_an_extension_for_another_cuda_major(self):
        self.venv.torch(code="sm80 cuda12")
        module = {"code": "sm80 cuda13", "needs": ["libc10.so"]}
        self.venv.extension("ops", **module)
        self.assertEqual(
            [self.finding("a100")[key] for key in ("cause", "verdict")],
            ["toolkit-mismatch", "runs"],
        )
        self.venv.extension("ops", code="sm80 cuda13", needs=["libc10.so", "libcublas.so.3"])
        self.assertEqual(self.outcome("a100"), "fails toolkit-mismatch")
        self.venv.extension("torchvision", "0.19.1", **module)
        self.assertEqual(self.outcome("a100", "--only", "torchvision"), "fails toolkit-mismatch")

    def test_an_extension_without_its_framework(self):
        self.venv.extension("ops", code="sm70 cuda12", needs=["libc10.so"])
        self.assertEqual(
            self.finding("v100")["fixes"], ["install the PyTorch that it was built for"]
        )

    def test_features(self):
        self.venv.torch()
        self.assertEqual(
            [self.finding("t4")[key] for key in ("cause", "verdict")],
            ["feature-needs-newer-gpu", "runs"],
        )
        self.venv.extension("flash-attn", "2.6.3", code="sm80 cuda12", needs=["libc10.so"])
        found = result(self.venv.prefix, "t4")
        failures = [
            finding["cause"] for finding in found["findings"] if finding["verdict"] == "fails"
        ]
        self.assertEqual(failures, ["feature-needs-newer-gpu"])


class CpuBuilds(WithFindings):
    def test_alone_it_fails(self):
        self.venv.torch("2.4.1+cpu", None)
        self.venv.extension("torchvision", "0.19.1+cpu", needs=["libc10.so"])
        findings = result(self.venv.prefix, "a100")["findings"]
        self.assertEqual(
            [(f["cause"], f["verdict"]) for f in findings], [("cpu-only-build", "fails")]
        )
        self.assertEqual(
            self.command("a100"), "pip install --force-reinstall torch==2.4.1 torchvision==0.19.1"
        )

    def test_its_cuda_extension_does_not_excuse_it(self):
        self.venv.torch("2.4.1+cpu", None)
        self.venv.extension("ops", code="sm80 cuda12", needs=["libc10.so", "libc10_cuda.so"])
        findings = result(self.venv.prefix, "a100")["findings"]
        self.assertEqual(
            {(f["cause"], f["verdict"]) for f in findings}, {("cpu-only-build", "fails")}
        )

    def test_beside_a_framework_that_uses_the_gpu_it_is_a_note(self):
        self.venv.jax(ptxas=None)
        self.assertEqual(
            self.command("v100"), "pip install 'jax[cuda12]' 'nvidia-cudnn-cu12>=9,<9.11'"
        )
        self.assertEqual(self.command("a100"), "pip install 'jax[cuda13]'")
        self.venv.torch(code="sm80 cuda12")
        found = result(self.venv.prefix, "a100")
        self.assertEqual(
            (found["verdict"], found["findings"][0]["cause"]), ("runs", "cpu-only-build")
        )

    def test_a_cpu_libtorch_has_no_gpu_code(self):
        self.assertEqual(outcome(link(self.folder / "libtorch.so"), "a100"), "no-gpu-code")

    def test_llama_cpp(self):
        library = link(self.venv.site / "llama_cpp/lib/libllama.so")
        self.venv.install("llama-cpp-python", "0.3.1", library)
        self.assertIn(
            "CMAKE_ARGS='-DGGML_CUDA=on -DCMAKE_CUDA_ARCHITECTURES=80' pip", self.command("a100")
        )
        link(library.with_name("libggml-cuda.so"), code="sm80 cuda12")
        self.assertEqual(self.outcome("a100"), "runs")


class Choices(WithFindings):
    def test_bitsandbytes_loads_the_library_for_pytorchs_cuda(self):
        folder = self.venv.site / "bitsandbytes"
        files = [
            link(
                folder / "libbitsandbytes_cuda118.so", code="sm70 cuda12", needs=["libcublas.so.3"]
            ),
            link(folder / "libbitsandbytes_cuda121.so", code="sm80 cuda12"),
            link(folder / "libbitsandbytes_cuda130.so", code="sm80 cuda13"),
        ]
        info = self.venv.install("bitsandbytes", "0.45.0", *files)
        self.venv.torch(cuda="12.1", code="sm80 cuda12")
        self.assertEqual(self.outcome("a100", "--driver", "535"), "runs")
        self.assertEqual(
            self.outcome("a100", "--driver", "535", BNB_CUDA_VERSION="130"), "fails driver-too-old"
        )
        self.venv.torch(cuda="12.4", code="sm80 cuda12")
        self.assertEqual(self.outcome("a100"), "fails toolkit-mismatch")
        write(info / "METADATA", "Name: bitsandbytes\nVersion: 0.50.2\n")
        self.assertEqual(self.outcome("a100", "--driver", "535"), "runs")

    def test_onnx_runtimes_providers(self):
        folder = self.venv.site / "onnxruntime/capi"
        blas = self.venv.nvidia("nvidia-cublas-cu12", "3.0", "cublas/lib/libcublas.so.3")
        cuda = link(folder / "libonnxruntime_providers_cuda.so", code="sm80 cuda12", needs=[blas])
        tensorrt = link(folder / "libonnxruntime_providers_tensorrt.so", needs=["libnvinfer.so.3"])
        self.venv.install(
            "onnxruntime-gpu", "1.22.0", cuda, tensorrt, write(folder / "a.py", "CDLL")
        )
        self.assertEqual(self.outcome("a100", LD_LIBRARY_PATH=str(blas.parent)), "runs")
        self.assertEqual(self.outcome("a100"), "unknown library-missing")
        self.assertIn("preload_dlls", self.finding("a100")["fixes"][0])

    def test_what_tensorflow_opens_by_name(self):
        folder = self.venv.site / "tensorflow"
        framework = link(folder / "libtensorflow_framework.so.2", runpath="$ORIGIN/../cuda")
        module = link(
            folder / "python/_pywrap.so",
            code="sm70 cuda12",
            needs=[framework],
            runpath="$ORIGIN/..",
        )
        config = folder / "include/external/local_config_cuda/cuda/cuda/cuda_config.h"
        write(config, '#define TF_CUDA_VERSION "10.1"\n')
        self.venv.install("tensorflow", "2.3.0", framework, module)
        self.assertEqual(
            self.finding("v100")["summary"], "tensorflow 2.3.0 cannot find libcudart.so.10.1"
        )
        for name in ("cublas", "cufft", "curand", "cusolver", "cusparse"):
            link(self.venv.site / f"cuda/lib{name}.so.10")
        link(self.venv.site / "cuda/libcudart.so.10.1")
        link(self.venv.site / "cuda/libcudnn.so.7")
        self.assertEqual(self.outcome("v100"), "runs")


class Compilers(WithFindings):
    def test_a_ptxas_older_than_the_gpu(self):
        self.venv.jax(ptxas="12.1")
        self.assertEqual(self.outcome("a100"), "runs")
        finding = self.finding("rtx 5090")
        self.assertEqual(
            [finding[key] for key in ("cause", "verdict")], ["compiler-too-old", "fails"]
        )
        self.assertEqual(finding["summary"], "ptxas 12.1 is older than this GPU")
        self.assertEqual(finding["where"], str(self.venv.site / "nvidia/cuda_nvcc/bin/ptxas"))
        self.assertEqual(
            self.command("rtx 5090"), "pip install 'nvidia-cuda-nvcc-cu12>=12.8,<12.10'"
        )

    def test_the_first_ptxas_in_the_frameworks_own_order(self):
        self.venv.jax(ptxas="12.9")
        root = compiler(self.folder / "cuda/bin/ptxas", "13.0").parents[1]
        self.assertEqual(self.outcome("a100", "--driver", "535", PATH=f"{root}/bin"), "runs")
        self.assertEqual(
            self.outcome("a100", "--driver", "535", CUDA_ROOT=str(root)), "fails driver-too-old"
        )
        causes = [
            f["cause"]
            for f in result(self.venv.prefix, "v100", env={"CUDA_ROOT": str(root)})["findings"]
        ]
        self.assertIn("compiler-dropped-arch", causes)

    def test_packages_on_pythonpath(self):
        self.venv.jax(ptxas="12.1")
        moved = self.venv.site.rename(self.folder / "deps")
        self.assertEqual(self.outcome("rtx 5090", PYTHONPATH=str(moved)), "fails compiler-too-old")

    def test_a_later_jax_prefers_nvjitlink(self):
        self.venv.jax("0.12.1", ptxas="12.1")
        library = self.venv.site / "nvidia/nvjitlink/lib/libnvJitLink.so.12"
        for release, blamed in (("12.4", "ptxas 12.1"), ("12.6", "nvJitLink 12.6")):
            compiler(library, release)
            self.assertEqual(
                self.finding("rtx 5090")["summary"], f"{blamed} is older than this GPU"
            )
        compiler(library, "12.9")
        self.assertEqual(self.outcome("rtx 5090"), "jit")

    def test_a_compiler_that_the_loader_finds_by_a_pattern(self):
        self.venv.extension("numba-cuda", "0.30.4")
        folder = compiler(self.folder / "lib/libnvvm.so.9", "12.2").parent
        used = result(self.venv.prefix, "a100", env={"LD_LIBRARY_PATH": str(folder)})["compilers"]
        self.assertIn(("NVVM", "12.2"), [(each["name"], each["version"]) for each in used])

    def test_a_flag_in_a_variable(self):
        self.venv.jax("0.1.49")
        root = compiler(self.folder / "cuda/bin/ptxas", "10.1").parents[1]
        flags = f"--xla_dump_to=/x --xla_gpu_cuda_data_dir={root}"
        self.assertEqual(
            self.finding("a100", XLA_FLAGS=flags)["summary"], "ptxas 10.1 is older than this GPU"
        )

    def test_a_ptxas_that_does_not_tell_its_release(self):
        self.venv.jax()
        write(self.venv.site / "nvidia/cuda_nvcc/bin/ptxas", "#!/bin/sh\n")
        self.assertEqual(self.outcome("a100"), "unknown compiler-too-old")

    def test_triton(self):
        self.venv.torch(code="sm70 cuda12")
        self.venv.install(
            "triton", "3.0.0", compiler(self.venv.site / "triton/backends/nvidia/bin/ptxas", "12.4")
        )
        self.assertEqual(self.outcome("v100"), "runs")
        self.assertEqual(self.outcome("rtx 5090"), "partial compiler-too-old")
        newer = str(compiler(self.folder / "ptxas", "12.8"))
        self.assertEqual(self.outcome("rtx 5090", TRITON_PTXAS_PATH=newer), "jit")
        triton = result(self.venv.prefix, "1080ti")["parts"][1]
        self.assertEqual((triton["name"], triton["counts"]), ("triton", False))
        self.assertEqual(
            self.outcome("1080ti", "--only", "triton"), "fails feature-needs-newer-gpu"
        )

    def test_cupys_nvrtc(self):
        self.venv.extension("cupy-cuda12x", "14.0.0", code="sm80 cuda12")
        nvrtc = compiler(self.venv.site / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "12.4")
        self.venv.install("nvidia-cuda-nvrtc-cu12", "12.4.127", nvrtc)
        used = result(self.venv.prefix, "a100")["compilers"]
        self.assertEqual(
            [(each["name"], each["version"], each["path"]) for each in used],
            [("NVRTC", "12.4", str(nvrtc))],
        )
        self.assertEqual(self.outcome("rtx 5090"), "fails compiler-too-old")

    def test_numba_is_not_taken_to_want_the_gpu(self):
        self.venv.extension("numba", "0.60.0")
        compiler(self.folder / "cuda/nvvm/lib64/libnvvm.so.4", "13.0")
        self.assertEqual(self.outcome("1080ti", CUDA_HOME=str(self.folder / "cuda")), "no-gpu-code")


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
