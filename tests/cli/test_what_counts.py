"""Which of a package's files count."""

import unittest

from in_venv import InVenv
from stand_ins import link, skip_unless_amd64, write
from support import outcome, result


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


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
