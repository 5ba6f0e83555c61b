import re
import subprocess
import unittest
from pathlib import Path

from stand_ins import link
from support import BIN, TestCase, kernfit, outcome, report, result

NO_CODE = "fails no-code-for-gpu"
PARTIAL = "partial no-code-for-gpu"
EXAMPLE = "examples/liblookup.so"


def has_nvidia_hardware():
    vendors = Path("/sys/bus/pci/devices").glob("*/vendor")
    return any(vendor.read_text().strip() == "0x10de" for vendor in vendors)


def archive_of(members):
    return b"!<arch>\n" + b"".join(
        f"{'m.o/':<48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for data in members
    )


class Verdicts(TestCase):
    def expect(self, cases):
        # A program must find its runtime, which this machine need not have.
        imports = subprocess.check_output(["nm", "-D", BIN / "sm80_program"], text=True)
        symbols = re.findall(r"(\w+)@libcudart", imports)
        link(self.folder / "libcudart.so.13", defines=symbols, version="libcudart.so.13")
        with_runtime = {"LD_LIBRARY_PATH": str(self.folder)}
        for name, gpu, driver, expected in cases:
            with self.subTest(name=name, gpu=gpu, driver=driver):
                options = ["--driver", driver] if driver else []
                env = with_runtime if name == "sm80_program" else {}
                self.assertEqual(outcome(BIN / name, gpu, *options, env=env), expected)

    def test_every_kind_of_file_is_judged_alike(self):
        names = ["sm80.so", "sm80.o", "sm80_program", "variable_only.so", "lz4_cuda12.so"]
        names += ["zstd_cuda12.so", "arm64.so", "windows.dll", "windows.lib"]
        for name in names:
            self.expect(
                [(name, "t4", "", NO_CODE), (name, "4090", "", "runs"), (name, "h100", "", "jit")]
            )

    def test_cule_built_for_sm_70_fails_on_a_gtx_1080_ti(self):
        finding = result(EXAMPLE, "GTX 1080 Ti")["findings"][0]
        self.assertEqual((finding["cause"], finding["verdict"]), ("no-code-for-gpu", "fails"))
        self.assertIn("invalid device symbol", " ".join(finding["evidence"]))
        self.assertIn("code=sm_61", finding["fixes"][0])
        self.assertEqual(outcome(EXAMPLE, "t4"), "runs")

    def test_empty_modules_neither_save_nor_condemn(self):
        self.expect(
            [
                ("sm120_with_cub.so", "a100", "", NO_CODE),
                ("sm120_with_cub.so", "5090", "", "runs"),
                ("headers_only_cuda12.so", "1080ti", "", "no-gpu-code"),
            ]
        )

    def test_relocatable_code_is_linked_again(self):
        self.expect(
            [
                ("rdc_sm80.so", "a100", "", "runs"),
                ("rdc_sm80.so", "h100", "", "jit"),
                ("rdc_sm80.so", "t4", "", NO_CODE),
                ("rdc_sm80.a", "h100", "", "jit"),
                ("rdc_sm80_lld.so", "h100", "", "jit"),
                ("rdc_input_without_ptx.so", "h100", "", NO_CODE),
                ("rdc_beside_plain.so", "h100", "", PARTIAL),
                ("rdc_beside_plain_lld.so", "h100", "", PARTIAL),
                ("rdc_two_links.so", "h100", "", PARTIAL),
                ("rdc_with_stranger.a", "h100", "", PARTIAL),
                ("rdc_ptx_only.so", "t4", "", NO_CODE),
                ("rdc_ptx_only.so", "a100", "", "jit"),
                ("headers_only_rdc.o", "t4", "", "no-gpu-code"),
                ("device_link.o", "h100", "", "unknown no-code-for-gpu"),
            ]
        )

    def test_a_build_folders_device_link_object_is_no_alarm(self):
        self.copy("device_link.o")
        self.copy("rdc_sm80.so")
        self.assertEqual(outcome(self.folder, "h100"), "jit")

    def test_no_upgrade_is_advised_for_a_toolkit_that_dropped_the_gpu(self):
        findings = result(BIN / "sm80.so", "1080ti", "--driver", "535")["findings"]
        self.assertEqual(findings[1]["fixes"], ["rebuild it with CUDA 8.0 to 12.9"])

    def test_the_drivers_age(self):
        self.expect(
            [
                ("sm80_program", "a100", "535", "fails driver-too-old"),
                ("sm80_program", "a100", "cuda13.0", "runs"),
                ("sm80.cubin", "a100", "535", "fails driver-too-old"),
                ("compute80.ptx", "a100", "535", "fails ptx-too-new"),
                ("lz4_cuda12.so", "a100", "525.60.13", "runs"),
                ("lz4_cuda12.so", "h100", "570", "fails ptx-too-new"),
                ("zstd_cuda12.so", "a100", "535", "fails driver-too-old"),
                ("zstd_cuda12.so", "a100", "550", "runs"),
                ("zstd_ptx_cuda12.so", "a100", "535", "runs"),
                ("windows.dll", "a100", "522.25", "fails driver-too-old"),
                ("windows.dll", "a100", "537.13", "runs"),
            ]
        )

    def test_code_that_the_program_loads_itself(self):
        self.expect(
            [
                ("in_rodata.so", "a100", "", "runs"),
                ("in_rodata.so", "h100", "", "runs"),
                ("in_rodata.so", "b200", "", NO_CODE),
                ("sm90a.cubin", "h100", "", "runs"),
                ("sm100a_cuda12.cubin", "b300", "", NO_CODE),
                ("sm100f.fatbin", "b300", "", "runs"),
                ("lto80.o", "a100", "", "unknown no-code-for-gpu"),
                ("lto80.o", "t4", "", NO_CODE),
            ]
        )

    def test_partial_names_the_missing_kernels(self):
        found = result(BIN / "sm86_with_all_major.so", "t4")
        self.assertEqual(found["verdict"], "partial")
        self.assertEqual(
            found["findings"][0]["missing_kernels"],
            ["void demo::negate<float>(float*)", "void demo::negate<int>(int*)"],
        )

    def test_kernels_beyond_the_sample_are_named_too(self):
        def fatbin_in(name):
            data = (BIN / name).read_bytes()
            start = data.rindex(b"\x50\xed\x55\xba")
            return data[start : start + 16 + int.from_bytes(data[start + 8 : start + 16], "little")]

        # An archive of many sm_80 objects, whose last sm_86 member lies past the sample.
        members = [(BIN / "sm80.o").read_bytes()] * 200 + [fatbin_in("sm80_sm86.a")] * 2
        (self.folder / "many.a").write_bytes(archive_of(members))
        run = kernfit("check", self.folder / "many.a", "--gpu", "a100")
        self.assertIn("demo::negate<int>", run.stdout)
        self.assertNotIn("too large to list", run.stdout)

    def test_jit_switches(self):
        cases = [
            ("sm80.so", "a100", {"CUDA_FORCE_PTX_JIT": "1"}, "jit"),
            ("sm80.cubin", "a100", {"CUDA_FORCE_JIT": "1"}, NO_CODE),
            ("sm80.so", "h100", {"CUDA_DISABLE_PTX_JIT": "1"}, NO_CODE),
            ("sm80.so", "a100", {"CUDA_DISABLE_JIT": "1"}, "runs"),
            ("sm80.so", "h100", {"CUDA_DISABLE_JIT": "1", "CUDA_DISABLE_PTX_JIT": "0"}, "jit"),
            ("rdc_sm80.so", "h100", {"CUDA_DISABLE_JIT": "1"}, NO_CODE),
        ]
        for name, gpu, env, expected in cases:
            with self.subTest(name=name, env=env):
                self.assertEqual(outcome(BIN / name, gpu, env=env), expected)
        found = result(BIN / "sm80.so", "h100", env={"CUDA_DISABLE_PTX_JIT": "1"})
        self.assertEqual(found["findings"][0]["fixes"], ["unset CUDA_DISABLE_PTX_JIT"])

    def test_a_library_is_known_by_its_name(self):
        self.assertEqual(outcome(self.copy("sm86_with_all_major.so", "libcublas.so"), "t4"), "runs")
        cudnn = self.copy("lz4_cuda12.so", "libcudnn.so.7.6.5")
        self.assertEqual(result(cudnn, "a100")["findings"][0]["basis"], "declared")

    def test_a_librarys_version_comes_from_its_data_or_from_a_sibling(self):
        library = self.copy("lz4_cuda12.so", "libcudnn_ops.so.9")
        self.assertEqual(report("inspect", library)["files"][0]["library"], "cuDNN 9")
        (self.folder / "libcudnn_graph.so.9").write_bytes(archive_of([b"cudnn_version_9_11_0_4"]))
        self.assertEqual(report("inspect", library)["files"][0]["library"], "cuDNN 9.11.0")

    def test_a_statically_linked_library_leaves_narrow_modules_in_doubt(self):
        names = ("sm86_with_all_major.so", "sm80.o", "sm90a.cubin", "sm100f.fatbin")
        members = [(BIN / name).read_bytes() for name in names]
        program = self.folder / "program.a"
        program.write_bytes(archive_of(members))
        self.assertEqual(outcome(program, "t4"), PARTIAL)
        program.write_bytes(archive_of([*members, b"CUBLASLT_LOG_LEVEL"]))
        self.assertEqual(outcome(program, "t4"), "unknown no-code-for-gpu")
        self.assertEqual(outcome(program, "v100"), NO_CODE)

    def test_a_packages_backends_for_other_gpus_do_not_count(self):
        self.copy("sm86_with_all_major.so", "vllm/_C.abi3.so")
        backend = self.copy("sm90a.cubin", "vllm/attention/_fa3_C.abi3.so")
        found = result(self.folder, "a100")
        self.assertEqual((found["verdict"], found["findings"]), ("runs", []))
        self.assertEqual(
            found["parts"][1],
            {"name": "vllm/attention/_fa3_C.abi3.so", "verdict": "fails", "counts": False},
        )
        self.assertEqual(outcome(backend, "a100"), NO_CODE)


class Reports(TestCase):
    def test_exit_codes(self):
        cases = [
            ("sm80.so", ["a100"], 0, 0),
            ("sm80.so", ["h100"], 0, 1),
            ("headers_only_cuda12.so", ["a100"], 0, 1),
            ("sm80.so", ["a100", "t4"], 1, 1),
            ("sm80_sm86.a", ["a100"], 1, 1),
            ("lto80.o", ["a100"], 3, 1),
        ]
        for name, gpus, plain, strict in cases:
            arguments = ["check", *(f"--gpu={gpu}" for gpu in gpus), BIN / name]
            with self.subTest(name=name, gpus=gpus):
                self.assertEqual(kernfit(*arguments).returncode, plain)
                self.assertEqual(kernfit(*arguments, "--strict").returncode, strict)

    def test_the_json_has_the_promised_keys(self):
        whole = report("check", "--gpu", "1080ti", EXAMPLE, "--driver", "535.104.05")
        self.assertEqual(whole["schema"], 1)
        (found,) = whole["results"]
        self.assertEqual(
            found["target"],
            {
                "gpu": "GeForce GTX 1080 Ti",
                "capability": "6.1",
                "brand": "geforce",
                "memory_mib": None,
                "driver": "535.104.05",
                "driver_cuda": None,
                "kernel_driver": None,
                "platform": "linux/amd64",
                "host": None,
            },
        )
        self.assertEqual(
            found["parts"], [{"name": "liblookup.so", "verdict": "fails", "counts": True}]
        )
        (finding,) = found["findings"]
        self.assertEqual(
            [finding[key] for key in ("basis", "component", "where", "summary")],
            ["measured", "liblookup.so", EXAMPLE, "liblookup.so has no code for this GPU"],
        )

    def test_a_folder_says_how_far_the_damage_goes(self):
        for name in ("sm80.so", "sm90a.cubin", "compute80.ptx", "headers_only_cuda12.so"):
            self.copy(name, f"lib/{name}")
        (self.folder / "lib/alias.so").symlink_to("sm80.so")
        (self.folder / "notes.txt").write_text("not a binary")
        lines = kernfit("check", self.folder, "--gpu", "a100").stdout.splitlines()
        self.assertEqual(lines[0], "FAILS on A100 (sm_80): 1 of 3 GPU files fails")
        self.assertEqual(lines[-2:], ["Slow to start: compute80.ptx", "Fine: sm80.so"])


class ThisMachine(TestCase):
    def test_is_the_default_target(self):
        env = self.stand_in_machine("NVIDIA A100-SXM4-40GB,8,0,14;NVIDIA H100 PCIe,9,0,14")
        results = report("check", BIN / "lz4_cuda12.so", env=env)["results"]
        self.assertEqual([each["verdict"] for each in results], ["runs", "fails"])
        self.assertEqual(results[1]["findings"][0]["cause"], "ptx-too-new")
        upgraded = report("check", BIN / "lz4_cuda12.so", "--driver", "575", env=env)["results"]
        self.assertEqual([each["verdict"] for each in upgraded], ["runs", "jit"])

    def test_its_faults_fail_the_check(self):
        env = self.stand_in_machine("Tesla T4,7,5,2") | {"CUDA_VISIBLE_DEVICES": ""}
        (found,) = report("check", EXAMPLE, env=env)["results"]
        self.assertEqual((found["verdict"], found["findings"][0]["cause"]), ("fails", "gpu-hidden"))
        self.assertEqual(kernfit("host", env=env).returncode, 1)
        self.assertEqual(kernfit("check", BIN / "headers_only_cuda12.so", env=env).returncode, 1)

    def test_the_command_for_a_mask_is_one_that_a_shell_takes(self):
        env = self.stand_in_machine("Tesla T4,7,5,2") | {"CUDA_VISIBLE_DEVICES": ""}
        commands = report("fix", EXAMPLE, env=env)["commands"]
        self.assertEqual(commands, ["unset CUDA_VISIBLE_DEVICES"])

    def test_host_describes_it(self):
        env = self.stand_in_machine("Tesla T4,7,5,2")
        run = kernfit("host", env=env)
        self.assertEqual(run.returncode, 0)
        self.assertRegex(run.stdout, r"\nGPU 0 +Tesla T4 \(sm_75\), 8192 MiB\n")
        self.assertNotIn("noise", run.stdout + run.stderr)
        (target,) = report("host", env=env)["targets"]
        self.assertEqual((target["brand"], target["driver"]), ("tesla", "535.104.05"))

    def test_a_hung_driver_is_unknown(self):
        env = self.stand_in_machine("Tesla T4,7,5,2") | {"STAND_IN_CUDA": "hang"}
        self.assertEqual(kernfit("host", "--driver-timeout", "1", env=env).returncode, 3)

    @unittest.skipIf(has_nvidia_hardware(), "this machine has a GPU")
    def test_without_a_gpu_check_shows_the_matrix(self):
        env = self.stand_in_machine("")
        run = kernfit("check", EXAMPLE, env=env)
        self.assertEqual(run.returncode, 3)
        self.assertIn(kernfit("matrix", EXAMPLE).stdout, run.stdout)
        self.assertIn("--gpu", run.stdout)
        self.assertEqual(report("check", EXAMPLE, env=env)["results"], [])


if __name__ == "__main__":
    unittest.main()
