"""A fix must be one that its reader can follow, and must agree with the fixes beside it."""

import unittest

from images import Image
from in_venv import InVenv
from stand_ins import Venv, compiler, conda_record, link, record, skip_unless_amd64, write
from support import BIN, TestCase, kernfit, outcome, report, result

IF_ANY = ", if there is one"


def fixes(subject, gpu, *arguments):
    """The first line of each fix, by cause."""
    return {
        finding["cause"]: [fix.splitlines()[0] for fix in finding["fixes"]]
        for finding in result(subject, gpu, *arguments)["findings"]
    }


class Ranges(TestCase):
    def test_two_findings_name_the_same_toolkits(self):
        for gpu, driver, toolkits in (
            ("k80", "470", "6.5 to 11.8"),
            ("1080ti", "470", "8.0 to 11.8"),
            ("1080ti", "565", "8.0 to 12.9"),
        ):
            with self.subTest(gpu=gpu, driver=driver):
                self.assertEqual(
                    fixes(BIN / "sm80.so", gpu, "--driver", driver),
                    {
                        "no-code-for-gpu": [
                            f"rebuild it for this GPU, with CUDA {toolkits} (CUDA 13.0 cannot):"
                        ],
                        "driver-too-old": [f"rebuild it with CUDA {toolkits}"],
                    },
                )

    def test_ptx_needs_a_toolkit_that_the_driver_implements_in_full(self):
        library = link(self.folder / "libops.so", code="sm70 cuda12")
        for gpu, toolkits in (("v100", "9.0 to 11.8"), ("a100", "11.0 to 11.4")):
            self.assertEqual(
                fixes(library, gpu, "--driver", "470")["driver-too-old"][-1],
                "rebuild it with CUDA " + toolkits,
            )

    def test_no_deleted_image_is_proposed(self):
        image = self.project(Image({"a": b""}, env=["NVIDIA_REQUIRE_CUDA=cuda>=12.8"]).files())
        for driver, wanted in (("470", ["build on an image for CUDA 11.0 to 11.4"]), ("440", [])):
            found = fixes(image, "1080ti", "--driver", driver)["driver-too-old"]
            self.assertEqual([fix for fix in found if "an image" in fix], wanted)

    def test_a_newer_toolkit_must_suit_the_driver(self):
        cubin = BIN / "sm90a_cuda12.cubin"
        for driver, toolkits in ((["--driver", "cuda13.2"], "13.0 to 13.2"), ([], "13.0 or later")):
            with self.subTest(driver=driver):
                self.assertEqual(
                    fixes(cubin, "11.0", *driver)["no-code-for-gpu"],
                    [f"rebuild it for this GPU, with CUDA {toolkits}:"],
                )

    def test_one_upgrade_serves_the_gpu_and_the_software(self):
        found = fixes(BIN / "sm86_with_all_major.so", "5090", "--driver", "535")
        self.assertEqual(found["driver-lacks-gpu"], ["upgrade the driver to 580 or later"])
        found = fixes(link(self.folder / "libcudart.so.12"), "5090", "--driver", "535")
        self.assertEqual(found["driver-lacks-gpu"], ["upgrade the driver to 570 or later"])

    def test_no_toolkit_is_blamed_where_a_project_names_none(self):
        cmake = "project(a CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 75)\n"
        root = self.project({"CMakeLists.txt": cmake})
        self.assertEqual(
            fixes(root, "3090")["jit-compile"],
            ["rebuild it for this GPU, with CUDA 11.1 or later:"],
        )

    def test_the_last_driver_is_named_once(self):
        runtime = link(self.folder / "libcudart.so.13")
        self.assertEqual(
            fixes(runtime, "1080ti", "--driver", "535")["driver-too-old"],
            [
                "install an older release of CUDA runtime for CUDA 8.0 to 12.9",
                "upgrade the driver to 580, the last for this GPU",
            ],
        )


class NvidiasFiles(TestCase):
    def test_nobody_is_told_to_rebuild_them(self):
        for name, product in (
            ("libnvjpeg2k.so.0", "nvJPEG2000"),
            ("libnvtiff.so.0", "nvTIFF"),
            ("libnvcomp.so.6", "nvCOMP"),
            ("libcufftw.so.11", "cuFFT"),
        ):
            with self.subTest(name):
                self.assertEqual(
                    fixes(link(self.folder / name, code="sm80 cuda12"), "t4")["no-code-for-gpu"],
                    [f"install an older release of {product} that includes sm_75" + IF_ANY],
                )

    def test_the_device_runtime(self):
        found = fixes(self.copy("sm80_sm86.a", "libcudadevrt.a"), "1080ti", "--driver", "535")
        release = "install an older release of CUDA device runtime for CUDA 8.0 to 12.9"
        self.assertEqual(
            found,
            {
                "no-code-for-gpu": [release + " that includes sm_61" + IF_ANY],
                "driver-too-old": [release],
            },
        )

    def test_a_newer_gpu_takes_a_newer_release(self):
        library = link(self.folder / "libnvjpeg2k.so.0", code="sm70 cuda12")
        self.assertEqual(
            fixes(library, "h100")["jit-compile"],
            ["install a newer release of nvJPEG2000 that includes sm_90" + IF_ANY],
        )


class ReadyBuiltWheels(InVenv):
    def install(self, name, **more):
        self.venv.extension(name, code="sm80 cuda12", **more)
        write(self.venv.site / f"{name}-1.0.dist-info/WHEEL", "Tag: py3-none-manylinux_2_28_x86_64")

    def test_no_command_is_promised_where_there_may_be_no_source(self):
        self.install("ops")
        self.assertEqual(
            fixes(self.venv.prefix, "t4")["no-code-for-gpu"],
            [
                "install an older release of ops that includes sm_75" + IF_ANY,
                "if its source is published, rebuild it for this GPU:",
            ],
        )
        run = kernfit("fix", self.venv.prefix, "--gpu", "t4")
        self.assertEqual(run.returncode, 1)
        self.assertNotIn("pip install", run.stdout)

    def test_a_package_whose_source_is_known_keeps_its_command(self):
        self.install("xformers")
        run = kernfit("fix", self.venv.prefix, "--gpu", "t4")
        self.assertEqual(run.returncode, 3)
        self.assertRegex(run.stdout, r"\n  TORCH_CUDA_ARCH_LIST=7.5 .* xformers==1.0\n")
        self.assertRegex(run.stdout, "^After the fix: it should run .*not checked")
        self.assertNotIn("RUNS", run.stdout)

    def test_a_command_for_one_fault_does_not_hide_another(self):
        gone = self.folder / "libcublas.so.12"
        link(gone)
        self.install("ops", needs=[gone])
        gone.unlink()
        run = kernfit("fix", self.venv.prefix, "--gpu", "t4")
        self.assertEqual(run.returncode, 1)
        self.assertRegex(run.stdout, "(?s)^After the fix: FAILS.*no-code-for-gpu.*nvidia-cublas")
        left = report("fix", self.venv.prefix, "--gpu", "t4")["results"][0]
        self.assertEqual(
            (left["verdict"], left["findings"][0]["cause"]), ("fails", "no-code-for-gpu")
        )

    def test_nor_for_an_extension_of_another_torch(self):
        self.venv.torch()
        library = self.venv.site / "torch/lib/libc10.so"
        self.install("ops", needs=[library], imports=["_ZN3c104goneEv"])
        self.assertEqual(
            fixes(self.venv.prefix, "a100")["abi-mismatch"],
            ["install a build of ops for torch 2.4.1 and CUDA 12.1" + IF_ANY],
        )


class Neighbours(InVenv):
    def test_an_extension_meets_only_the_torch_of_its_own_environment(self):
        other = Venv(self.folder / "other")
        other.torch("2.1.0")
        self.venv.torch("2.4.1")
        library = self.venv.site / "torch/lib/libc10.so"
        self.venv.extension("ops", code="sm80 cuda12", needs=[library], imports=["_ZN3c104goneEv"])
        found = report("check", other.prefix, self.venv.prefix, "--gpu", "a100")["results"][0]
        self.assertIn("torch 2.4.1", found["findings"][0]["fixes"][0])


class OpenMM(InVenv):
    def test_pip_needs_an_nvrtc_no_newer_than_the_driver(self):
        site = self.venv.site
        nvrtc = compiler(site / "nvidia/cuda_nvrtc/lib/libnvrtc.so.12", "12.9")
        self.venv.install("nvidia-cuda-nvrtc-cu12", "12.9.86", nvrtc)
        self.venv.extension("openmm", "8.6.1")
        self.assertEqual(outcome(self.venv.prefix, "t4", "--driver", "535"), "no-gpu-code")

        plug_in = site / "OpenMM.libs/lib/plugins/libOpenMMCUDA.so"
        link(plug_in, needs=[nvrtc], runpath="$ORIGIN/../../../nvidia/cuda_nvrtc/lib")
        self.venv.install("openmm-cuda-12", "8.6.1", plug_in)
        self.assertEqual(outcome(self.venv.prefix, "t4", "--driver", "535"), "fails ptx-too-new")
        self.assertEqual(outcome(self.venv.prefix, "t4", "--driver", "575"), "runs")

    def test_conda(self):
        prefix = self.folder / "conda"
        link(prefix / "bin/python3.11", program=True)
        (prefix / "bin/python").symlink_to("python3.11")
        nvrtc = compiler(prefix / "lib/libnvrtc.so.11.2", "11.8")
        plug_in = link(prefix / "lib/plugins/libOpenMMCUDA.so", needs=[nvrtc], rpath="$ORIGIN/..")
        site = prefix / "lib/python3.11/site-packages"
        module = link(site / "openmm/_openmm.cpython-311-x86_64-linux-gnu.so")
        record(site, "OpenMM", "8.2.0", [module], installer="conda")
        conda_record(prefix, "cudatoolkit", "11.8.0", nvrtc)
        conda_record(prefix, "openmm", "8.2.0", module, plug_in)
        self.assertEqual(outcome(prefix, "t4", "--driver", "470"), "fails ptx-too-new")
        # It compiles for the newest GPU that NVRTC knows, and the driver does the rest.
        self.assertEqual(outcome(prefix, "5090", "--driver", "580"), "runs")


class Messages(TestCase):
    def first_finding(self, log):
        return report("explain", input=log)["findings"][0]

    def test_tiny_cuda_nn(self):
        finding = self.first_finding(
            "OSError: Could not find compatible tinycudann extension for compute capability 61.\n"
        )
        self.assertEqual(finding["cause"], "no-code-for-gpu")
        self.assertEqual(finding["fixes"][0].splitlines()[1], "export TCNN_CUDA_ARCHITECTURES=61")

    def test_gsplat(self):
        finding = self.first_finding("gsplat: No CUDA toolkit found. gsplat will be disabled.\n")
        self.assertEqual(finding["cause"], "library-missing")


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
