"""`fix` and `flags`."""

import re
import shutil
import subprocess
import unittest

import projects
from support import TestCase, kernfit, outcome, report


def contents(root):
    return {str(f.relative_to(root)): f.read_bytes() for f in root.rglob("*") if f.is_file()}


class Fix(TestCase):
    def repair(self, files, gpu, *options):
        """The report, and the texts after --write. The diff must say the same, and be final."""
        root = self.project(files)
        arguments = ["fix", ".", "--gpu", gpu, *options]
        before = contents(root)
        printed = kernfit(*arguments, cwd=root)
        self.assertEqual(contents(root), before)
        answer = report(*arguments, "--write", cwd=root)
        after = contents(root)
        self.assertNotEqual(after, before, printed.stdout)
        self.assertIn(outcome(".", gpu, *options, cwd=root), ("runs", "jit"))
        self.assertEqual(answer["results"][0]["verdict"], outcome(".", gpu, *options, cwd=root))
        self.assertEqual(report(*arguments, "--write", cwd=root)["diff"], "")
        self.assertEqual(contents(root), after)
        if shutil.which("git") and not any(b"\0" in text for text in before.values()):
            other = self.project(files)
            patch = answer["diff"].encode()
            subprocess.run(
                ["git", "apply", "--whitespace=nowarn"], input=patch, cwd=other, check=True
            )
            self.assertEqual(contents(other), after)
        return answer, {name: text.decode(errors="replace") for name, text in after.items()}

    def test_image_jaxlib_and_jax_move_together(self):
        _, after = self.repair(projects.JAX_IN_DOCKER, "a100")
        self.assertIn("\nFROM nvidia/cuda:11.1.1-cudnn8-devel-ubuntu18.04\n", after["Dockerfile"])
        self.assertRegex(after["pins.txt"], r"cuda111/jaxlib-0\.1\.\d+.*-cp36-.*  # for the GPU\n")
        self.assertRegex(after["pins.txt"], r"\njax==0\.2\.\d+\n")

    def test_the_lists_of_many_folders_move_with_the_image(self):
        files = {
            "Dockerfile": "FROM nvidia/cuda:10.2-devel-ubuntu18.04\nRUN pip install torch==1.8.1\n"
        }
        for number in range(100):
            files[f"part{number}/Makefile"] = "a:\n\tnvcc -gencode arch=compute_70,code=sm_70\n"
        _, after = self.repair(files, "3090")
        self.assertEqual(sum("code=sm_86" in text for text in after.values()), 100)

    def test_a_gtx_960m_has_three_ways_out(self):
        root = self.project(projects.JAX_IN_DOCKER)
        answer = report("fix", ".", "--gpu=960m", "--driver=450.80.02", cwd=root)
        self.assertEqual(answer["diff"], "")
        ways = "\n".join(answer["remedies"][0]["fixes"])
        self.assertRegex(ways, r"(?s)jaxlib 0\.4\.2.*large.*from source.* 5\.0.*CPU")

    def test_variables_change_where_they_are_defined(self):
        _, after = self.repair(projects.TORCH_IN_DOCKER, "3090")
        for part in [
            "FROM nvidia/cuda:11.1.1-devel-ubuntu18.04\n",
            "ENV TORCH=1.8.1+cu111\nENV VISION=0.9.1+cu111\n",
            "CUDNN=8.0.5.39-1+cuda11.1 NCCL=2.8.4-1+cuda11.1\nARG python=3.6\n",
            "libcudnn8=${CUDNN}",
            "/cu111/torchvision/ pandas \\\n    torch==${TORCH} \\\n",
            "Kepler+Tesla;8.6\n",
        ]:
            self.assertIn(part, after["docker/Dockerfile"])

    def test_a_rebuild_must_start_clean(self):
        answer, after = self.repair(projects.COMPUTED_FLAGS, "1080ti")
        self.assertIn("numbers = ['70', '61']", after["setup.py"])
        self.assertEqual(answer["commands"], ["rm -rf build dist"])

    def test_what_runs_is_left_alone(self):
        answer = report("fix", ".", "--gpu=2070", "--write", cwd=self.project(projects.JULIA))
        self.assertEqual((answer["diff"], answer["commands"], answer["written"]), ("", [], False))

    def test_cupy_follows_the_conda_toolkit(self):
        text = self.repair(projects.CONDA, "3090")[1]["environment.yml"]
        major, minor = re.search(r"cudatoolkit=(\d+)\.(\d)\n", text).groups()
        self.assertIn(f"cupy-cuda{major}{minor}==9.6.0", text)

    def test_the_extra_that_chooses_an_index(self):
        _, after = self.repair(projects.UV, "5090")
        self.assertIn("ARG EXTRA=cu128", after["Dockerfile"])
        self.assertIn('"torch==2.8.0"', after["pyproject.toml"])

    def test_a_lock_file_is_never_edited(self):
        root = self.project(projects.LOCKED)
        answer = report("fix", ".", "--gpu=5090", "--write", cwd=root)
        after = {name: text.decode() for name, text in contents(root).items()}
        self.assertEqual(answer["results"][0]["verdict"], "runs")
        # Until the command has been run.
        self.assertEqual(outcome(".", "5090", cwd=root), "unknown not-checked")
        self.assertEqual(answer["commands"], ["uv lock"])
        self.assertIn('version = "2.4.1"', after["uv.lock"])
        self.assertIn('    "torch==2.8.0",\n    "timm",', after["pyproject.toml"])

    def test_the_frozen_needs_of_the_old_torch_go(self):
        frozen = "numpy==1.26.4\nnvidia-cublas-cu12==12.1.3.1\nnvidia-ml-py==12.0\ntorch==2.4.1\n"
        _, after = self.repair({"requirements.txt": frozen + "triton==3.0.0\n"}, "5090")
        self.assertNotRegex(after["requirements.txt"], "cublas|triton")
        self.assertIn("numpy==1.26.4\nnvidia-ml-py==12.0\n", after["requirements.txt"])

    def test_only_the_image_moves_where_that_is_enough(self):
        text = "FROM nvidia/cuda:10.1-cudnn7-devel\nRUN pip install tensorflow==2.6.2\n"
        _, after = self.repair({"Dockerfile": text}, "v100")
        wanted = text.replace("10.1-cudnn7-devel", "11.2.2-cudnn8-devel-ubuntu18.04")
        self.assertEqual(after["Dockerfile"], wanted)

    def test_lists_gain_and_lose_items(self):
        _, after = self.repair(projects.MAKEFILE, "1070", "--toolkit=11.1")
        self.assertIn(
            "\nARCH= -gencode arch=compute_61,code=[sm_61,compute_61]\n#", after["Makefile"]
        )
        _, after = self.repair(projects.CMAKE, "950m", "--toolkit=10.2")
        self.assertIn("-gencode arch=compute_50,code=sm_50", after["CMakeLists.txt"])

    def test_a_fix_suits_every_target_and_keeps_the_driver(self):
        files = {"requirements.txt": "torch==2.8.0\n"}
        _, after = self.repair(files, "1080ti", "--gpu=h100", "--driver=535")
        self.assertIn("torch==2.8.0+cu126", after["requirements.txt"])

    def test_line_ends_and_encodings_stay(self):
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            text = "torch==1.8.1  # ünchanged\r\nnumpy"
            root = self.project({"requirements.txt": text.encode(encoding)})
            if encoding != "utf-16":
                self.repair(contents(root), "3090")
            kernfit("fix", ".", "--gpu=3090", "--write", cwd=root)
            after = (root / "requirements.txt").read_bytes()
            self.assertEqual(after.decode(encoding).encode(encoding), after)
            self.assertRegex(
                after.decode(encoding),
                r"^--find-links \S+\r\ntorch==1\.8\.1\+cu111  # ünchanged\r\nnumpy$",
            )

    def test_check_shows_the_same_fix(self):
        root = self.project(projects.TORCH_IN_DOCKER)
        made = report("fix", ".", "--gpu=3090", cwd=root)["remedies"][0]["fixes"]
        shown = report("check", ".", "--gpu=3090", cwd=root)["results"][0]["findings"][0]["fixes"]
        self.assertTrue(shown[0].startswith(made[0]))
        self.assertEqual(shown[1:], made[1:])

    def test_nothing_outside_the_project_is_written(self):
        outside = self.folder / "outside.txt"
        outside.write_text("torch==1.8.1\n")
        linked = self.project({})
        (linked / "requirements.txt").symlink_to(outside)
        for root in (linked, self.project({"requirements.txt": "-r ../outside.txt"})):
            run = kernfit("fix", ".", "--gpu=3090", "--write", cwd=root)
            self.assertEqual((run.returncode, outside.read_text()), (2, "torch==1.8.1\n"))
            self.assertIn("outside the project", run.stderr)

    def test_without_a_gpu_it_asks_for_one(self):
        run = kernfit("fix", ".", cwd=self.project(projects.JULIA))
        self.assertEqual(run.returncode, 3)
        self.assertIn("--gpu", run.stderr)


class Flags(TestCase):
    def flags(self, tool, *options):
        return kernfit("flags", "--for", tool, *options).stdout.strip()

    def test_the_list_is_the_shortest(self):
        gpus = ["--gpu=a100", "--gpu=3090", "--gpu=4090", "--gpu=t4"]
        self.assertEqual(self.flags("torch", *gpus), "TORCH_CUDA_ARCH_LIST='7.5;8.0'")
        self.assertEqual(self.flags("cmake", *gpus), "-DCMAKE_CUDA_ARCHITECTURES='75;80'")
        self.assertEqual(self.flags("jax", *gpus), "--cuda_compute_capabilities=sm_75,sm_80")

    def test_ptx_serves_a_gpu_that_is_newer_than_the_toolkit(self):
        flags = self.flags("nvcc", "--gpu=5090", "--toolkit=11.8")
        self.assertEqual(flags, "-gencode=arch=compute_90,code=compute_90")

    def test_a_toolkit_that_cannot_serve_is_refused(self):
        run = kernfit("flags", "--for=nvcc", "--gpu=1080ti", "--toolkit=13.0")
        self.assertEqual((run.returncode, run.stdout), (1, ""))
        self.assertIn("12.9", run.stderr)

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
    def test_what_nvcc_builds_with_them_runs_on_each_gpu(self):
        gpus = ["t4", "3090", "a100", "h100"]
        flags = self.flags("nvcc", *(f"--gpu={gpu}" for gpu in gpus)).split()
        source = self.project({"k.cu": "__global__ void k() {}"}) / "k.cu"
        built = self.folder / "k.fatbin"
        subprocess.run(["nvcc", "-fatbin", *flags, source, "-o", built], check=True)
        self.assertEqual([outcome(built, gpu) for gpu in gpus], ["runs"] * len(gpus))


if __name__ == "__main__":
    unittest.main()
