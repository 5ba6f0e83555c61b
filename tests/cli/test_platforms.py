"""The platform of a target: from its GPU, its instance type, its node, or `--platform`."""

import json
import unittest

from stand_ins import write
from support import BIN, TestCase, kernfit, outcome, report, result

AMD64, ARM64 = "linux/amd64", "linux/arm64"


def platform(gpu, *options):
    return result(BIN / "sm80.so", gpu, *options)["target"]["platform"]


class OfTheTarget(TestCase):
    def test_gpus_that_come_only_with_arm(self):
        gpus = ["gb10", "dgx spark", "gh200", "GH200 480GB", "gb200", "gb300", "10de:2941", "t4g"]
        gpus += ["vr200", "orin", "jetson nano", "thor", "sm_87", "sm_121", "g5g.xlarge"]
        self.assertEqual({gpu: platform(gpu) for gpu in gpus}, dict.fromkeys(gpus, ARM64))

    def test_their_neighbours_take_the_subjects(self):
        gpus = ["h200", "b200", "b300", "t4", "sm_90", "sm_120", "g4dn.xlarge"]
        self.assertEqual({gpu: platform(gpu) for gpu in gpus}, dict.fromkeys(gpus, AMD64))

    def test_nodes(self):
        def node(**labels):
            return json.dumps({"metadata": {"name": "a", "labels": labels}})

        for text in (
            "NodeName=a Arch=aarch64 Gres=gpu:a100:1",
            "NodeName=a Gres=gpu:gh200:1",
            node(**{"nvidia.com/gpu.product": "NVIDIA-L4", "kubernetes.io/arch": "arm64"}),
            node(**{"nvidia.com/gpu.product": "NVIDIA-GH200-480GB"}),
        ):
            answer = report("check", BIN / "sm80.so", "--targets", write(self.folder / "n", text))
            self.assertEqual(answer["results"][0]["target"]["platform"], ARM64, text)

    def test_the_option_as_people_type_it(self):
        for typed, wanted in {
            "windows": "windows/amd64",
            "win_amd64": "windows/amd64",
            "win-64": "windows/amd64",
            "Linux": AMD64,
            "x86-64": AMD64,
            "linux_x86_64": AMD64,
            "linux/amd64/v3": AMD64,
            "arm64": ARM64,
            "aarch64": ARM64,
            "linux-aarch64": ARM64,
            "linux/arm64/v8": ARM64,
            "linux/arm64/v8.2": ARM64,
        }.items():
            self.assertEqual(platform("a100", "--platform", typed), wanted, typed)
        self.assertEqual(platform("gb10", "--platform", AMD64), AMD64)
        for typed in ("darwin", "linux/arm/v7", "linux/", "arm64/linux", "macos/arm64"):
            run = kernfit("check", BIN / "sm80.so", "--gpu=t4", "--platform", typed)
            self.assertEqual(run.returncode, 2, typed)
            self.assertIn(f'"{typed}" is not a platform', run.stderr)


class Verdicts(TestCase):
    def test_files_for_another_processor(self):
        for subject, gpu, options, wanted in [
            ("sm80.so", "gh200", [], "fails other-platform"),
            ("sm80.so", "gh200", ["--platform=linux"], "fails other-platform"),
            ("sm80.so", "gh200", ["--platform=amd64"], "jit"),
            ("sm80.so", "sm_121", [], "jit"),
            ("arm64.so", "gh200", [], "jit"),
            ("arm64.so", "h100", ["--platform=amd64"], "fails other-platform"),
            ("compute80.ptx", "gb10", [], "jit"),
        ]:
            self.assertEqual(outcome(BIN / subject, gpu, *options), wanted, (subject, gpu, options))

    def test_a_project_gets_the_wheels_for_arm(self):
        project = self.project({"requirements.txt": "torch==2.8.0"})
        for gpu in ("gb10", "gh200", "orin", "g5g.xlarge"):
            self.assertEqual(outcome(project, gpu), "fails cpu-only-build", gpu)
        self.assertEqual(outcome(project, "h200"), "runs")


if __name__ == "__main__":
    unittest.main()
