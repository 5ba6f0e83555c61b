"""What `run` concludes. A stand-in NVML shows the memory that the command writes to a file."""

import json
import subprocess
import sys
import unittest

from in_venv import InVenv
from stand_ins import link, write
from support import TestCase, kernfit

CUDNN = "CUDNNError: CUDNN_STATUS_EXECUTION_FAILED (code 8)"
NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"


class Watched(TestCase):
    def setUp(self):
        super().setUp()
        self.memory = write(self.folder / "memory", "100")
        self.env = self.stand_in_machine("NVIDIA GeForce RTX 2070 SUPER,7,5,5")
        self.env["STAND_IN_MEMORY"] = str(self.memory)

    def watch(self, *command, options=(), **variables):
        saved = self.folder / "report.json"
        self.ran = kernfit(
            "run", "--report", saved, *options, "--", *command, env=self.env | variables
        )
        self.report = json.loads(saved.read_text())
        return [finding["cause"] for finding in self.report["findings"]]

    def job(self, *uses, error=CUDNN, ending="exit 1", **variables):
        """A script that sets the memory to each of these in turn. $$ is its own process."""
        steps = [
            f'echo "{use}" >{self.memory}.new; mv {self.memory}.new {self.memory}; sleep 0.5'
            for use in uses
        ]
        return self.watch(
            "sh", "-c", "; ".join([*steps, f'echo "{error}" >&2', ending]), **variables
        )


class Memory(Watched):
    def test_a_gpu_that_filled(self):
        causes = self.job("2000 $$ 1900", "8030 $$ 7930", error="julia> " + CUDNN)
        self.assertEqual((causes[0], self.ran.returncode), ("out-of-memory", 1))
        self.assertFalse(self.report["certain"])
        for part in (
            "98% full",
            "this command: 7.7 GiB",
            "JULIA_CUDA_SOFT_MEMORY_LIMIT",
            "  sure  ",
        ):
            self.assertIn(part, self.ran.stderr)
        self.assertRegex(self.ran.stderr, r"100% \| +[:#]+\|")
        self.assertEqual(self.report["run"]["gpus"][0]["peak_mib"], 8030)

    def test_a_gpu_that_stayed_free(self):
        self.assertNotIn("out-of-memory", self.job("900 $$ 800", "1000 $$ 900"))
        self.assertIn("Memory was not the cause: GPU 0 was at most 12% full", self.ran.stderr)

    def test_a_full_mig_slice_on_a_roomy_board(self):
        for use, mask in [("9700 $$ 9650", {}), ("9700", {"CUDA_VISIBLE_DEVICES": "MIG-3def"})]:
            self.assertEqual(self.job(use, STAND_IN_MIG="1", **mask)[0], "out-of-memory")
            self.assertRegex(self.ran.stderr, "a MIG slice of GPU 0 was 100% full.* of 9.5 GiB")

    def test_another_jobs_mig_slice_says_nothing(self):
        causes = self.job("9700", STAND_IN_MIG="1", CUDA_VISIBLE_DEVICES="MIG-1def")
        self.assertNotIn("out-of-memory", causes)
        self.assertIn("a MIG slice of GPU 0 was at most 0% full", self.ran.stderr)
        self.job("9700", STAND_IN_MIG="1")
        self.assertNotIn("% full", self.ran.stderr)

    def test_another_process_held_it(self):
        with subprocess.Popen(["sleep", "600"]) as other:
            try:
                causes = self.job(f"8100 {other.pid} 7700 $$ 400")
            finally:
                other.kill()
        self.assertEqual(causes[0], "out-of-memory")
        self.assertIn(f"stop process {other.pid} (sleep)", self.report["findings"][0]["fixes"][0])

    def test_a_worker_is_the_commands_own(self):
        script = f'sh -c \'echo "8100 $$ 8000" >{self.memory}; sleep 0.6\'; echo "{CUDNN}"; exit 1'
        self.assertEqual(self.watch("sh", "-c", script)[0], "out-of-memory")
        self.assertEqual([each["own"] for each in self.report["run"]["gpus"][0]["holders"]], [True])

    def test_the_totals_stand_in_where_processes_have_no_figures(self):
        for use in ("8100", "8100 $$ -1", "8100 4194000 8000"):
            self.memory.write_text("100")
            self.assertEqual(self.job("100", use)[0], "out-of-memory")
            self.assertIn("NVML does not tell whose it was", self.ran.stderr)
            self.assertNotIn("stop process", self.ran.stderr)

    def test_memory_that_is_freed_on_the_way_out(self):
        ending = f"echo 100 >{self.memory}; sleep 2.5; exit 1"
        self.assertEqual(self.job("8100 $$ 8000", ending=ending)[0], "out-of-memory")
        self.assertIn("99% full at the failure", self.ran.stderr)

    def test_a_full_gpu_proves_nothing_for_jax(self):
        self.job("8100 $$ 8000", error="jaxlib.xla_extension.XlaRuntimeError: " + CUDNN)
        self.assertFalse(self.report["certain"])
        self.assertIn("JAX reserves most of the GPU", self.ran.stderr)

    def test_a_full_gpu_is_no_cause_of_another_error(self):
        self.assertNotIn("out-of-memory", self.job("8100 $$ 8000", error=NO_IMAGE))
        self.assertEqual(self.job("8100 $$ 8000", error="KeyError: label"), [])
        self.assertEqual(self.ran.stderr, "KeyError: label\n")

    def test_one_huge_request_is_believed(self):
        self.assertEqual(
            self.job("900 $$ 800", error="CUDA error: out of memory"), ["out-of-memory"]
        )

    def test_a_gpu_that_the_command_cannot_see_is_left_out(self):
        self.env["STAND_IN_GPUS"] += ";NVIDIA GeForce RTX 2070 SUPER,7,5,5"
        self.assertNotIn("out-of-memory", self.job("8100", CUDA_VISIBLE_DEVICES="1"))

    def test_the_drivers_log_settles_it(self):
        line = (
            "[07:31:40.213][2][CUDA][E] Returning 2 (CUDA_ERROR_OUT_OF_MEMORY) from cuMemAlloc_v2"
        )
        ending = f'echo "{line}" >>$CUDA_LOG_FILE; exit 1'
        self.assertEqual(self.job("8100 $$ 8000", ending=ending), ["out-of-memory"])
        self.assertEqual((self.report["certain"], self.report["run"]["driver_log"]), (True, [line]))
        self.assertEqual(self.job("8100 $$ 8000", error="failed", ending=ending), ["out-of-memory"])

    def test_old_and_routine_errors_of_the_driver_are_left_out(self):
        lines = [
            "[23:59:00.000][2][CUDA][E] Returning 2 (CUDA_ERROR_OUT_OF_MEMORY) from cuMemAlloc_v2",
            "[00:00:01.000][2][CUDA][E] No CUDA context is current to the calling thread",
        ]
        self.job(ending="".join(f'echo "{line}" >>$CUDA_LOG_FILE; ' for line in lines) + "exit 1")
        self.assertEqual(self.report["run"]["driver_log"], [])

    def test_without_nvml_the_log_is_still_explained(self):
        self.env = {}
        self.assertEqual(self.job(error=NO_IMAGE), ["no-code-for-gpu"])
        self.assertEqual(self.report["run"]["gpus"], [])

    def test_an_error_amid_a_flood_is_kept(self):
        flood = "yes step | head -c 100000000 >&2"
        self.assertEqual(
            self.watch("sh", "-c", f"{flood}; echo {NO_IMAGE}; {flood}; exit 1"),
            ["no-code-for-gpu"],
        )


class Libraries(Watched):
    def test_a_library_that_was_opened_at_run_time_is_named(self):
        library = link(self.folder / "libplugin.so", code="sm80 cuda12")
        code = f"import ctypes, sys, time; ctypes.CDLL('{library}'); time.sleep(0.5)"
        code += f"; sys.exit('{NO_IMAGE}')"
        venv = self.folder / "venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        self.assertEqual(self.watch(venv / "bin/python", "-c", code), ["no-code-for-gpu"])
        self.assertEqual(self.report["findings"][0]["where"], str(library))
        self.assertIn("the command had this file loaded", self.ran.stderr)

    def test_the_loader_model_stands_in_for_a_process_that_never_starts(self):
        program = link(self.folder / "app", needs=["libcublas.so.12"], program=True)
        self.assertEqual((self.watch(program), self.ran.returncode), (["library-missing"], 127))
        self.assertIn("libcublas.so.12", self.report["findings"][0]["summary"])

    def test_a_program_that_fails_without_a_word(self):
        source = write(self.folder / "quiet.c", "int main(void) { return 1; }")
        library = link(self.folder / "libwork.so", code="sm80 cuda12")
        program = self.folder / "quiet"
        linking = ["-Wl,--no-as-needed", library, f"-Wl,-rpath,{self.folder}"]
        subprocess.run(["gcc", source, *linking, "-o", program], check=True)
        self.assertEqual(
            (self.watch(program), self.report["certain"]), (["no-code-for-gpu"], False)
        )


class Success(Watched):
    FALLBACK = (
        "An NVIDIA GPU may be present on this machine, but a CUDA-enabled jaxlib is not "
        "installed. Falling back to cpu."
    )

    def test_an_error_that_was_survived_is_not_spoken_of(self):
        self.assertEqual(self.job(error="CUDA error: out of memory", ending="exit 0"), [])
        self.assertEqual(self.ran.stderr, "CUDA error: out of memory\n")

    def test_a_fall_back_to_the_cpu_is(self):
        self.assertEqual(self.job(error=self.FALLBACK, ending="exit 0")[0], "cpu-only-build")
        run = kernfit("run", "echo", self.FALLBACK, env=self.env)
        self.assertEqual(run.returncode, 0)
        self.assertIn("it fell back to the CPU", run.stderr)

    def test_unless_it_was_meant_or_the_gpu_was_used(self):
        self.assertEqual(
            self.job(error=self.FALLBACK, ending="exit 0", CUDA_VISIBLE_DEVICES=""), []
        )
        self.assertEqual(self.job("900 $$ 800", error=self.FALLBACK, ending="exit 0"), [])


class IdleGpu(Watched):
    def program(self, library, *uses, **variables):
        """Runs a shell that has this library loaded, and that sets the memory to each of `uses`."""
        loaded = link(self.folder / library)
        steps = [
            f'echo "{use}" >{self.memory}.new; mv {self.memory}.new {self.memory}' for use in uses
        ]
        script = "; ".join(["sleep 1", *steps, "sleep 2", "true"])
        self.watch("env", f"LD_PRELOAD={loaded}", "sh", "-c", script, **variables)
        self.assertEqual(self.ran.returncode, 0)
        return self.ran.stderr

    def test_a_gpu_program_that_never_used_it_is_told_so(self):
        self.assertIn("exited with 0, but it never used the GPU", self.program("libtorch_cpu.so"))

    def test_other_programs_are_not(self):
        self.assertEqual(self.program("libwork.so"), "")

    def test_nor_one_that_was_meant_for_the_cpu(self):
        self.assertEqual(self.program("libtorch_cpu.so", CUDA_VISIBLE_DEVICES=""), "")

    def test_nor_one_whose_memory_nvml_cannot_attribute(self):
        self.assertEqual(self.program("libtorch_cpu.so", "900"), "")


class Preflight(Watched):
    def test_a_program_that_would_fail_is_not_started(self):
        program = link(self.folder / "app", code="sm80 cuda12", program=True)
        self.assertEqual(self.watch(program, options=["--preflight"]), ["no-code-for-gpu"])
        self.assertEqual((self.ran.returncode, self.ran.stdout, self.report["run"]), (1, "", None))

    def test_others_are(self):
        for more in ({"code": "sm70 cuda12"}, {}):
            self.watch(link(self.folder / "app", program=True, **more), options=["--preflight"])
            self.assertEqual((self.ran.returncode, self.ran.stderr), (0, ""))
            self.assertIn("[stack]", self.ran.stdout)

    def test_without_a_driver(self):
        self.env = {"CUDA_VISIBLE_DEVICES": ""}
        causes = self.watch(
            link(self.folder / "app", code="sm70 cuda12", program=True), options=["--preflight"]
        )
        self.assertIn(causes[0], ("no-driver", "gpu-hidden"))

    def test_a_report_that_cannot_be_written_stops_it_early(self):
        run = kernfit("run", "--report", self.folder / "no/file", "echo", "ran")
        self.assertEqual((run.returncode, run.stdout), (2, ""))


class PreflightOfScripts(InVenv):
    def test_a_scripts_environment_is_checked(self):
        self.venv.torch(code="sm80 cuda12")
        script = write(self.folder / "train", f"#!/usr/bin/env {self.venv.python}\n")
        script.chmod(0o755)
        env = self.stand_in_machine("NVIDIA GeForce GTX 1080,6,1,5")
        run = kernfit("run", "--preflight", script, env=env)
        self.assertEqual(run.returncode, 1)
        self.assertRegex(run.stderr, r"not started\n(?s:.*)torch .*\[no-code-for-gpu\]")


if __name__ == "__main__":
    unittest.main()
