"""Package names, resolved on the real index, beside the environments that they really install."""

import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from indexes import UV, summary, versions
from support import TestCase, report

REAL = Path(os.environ["KERNFIT_REAL"]).resolve()
# What the user's pip needs to reach its index.
REACH = ("HOME", "PIP_", "UV_", "SSL_")
ONLINE = {k: v for k, v in os.environ.items() if k.startswith(REACH) or "proxy" in k.lower()} | {
    "KERNFIT_OFFLINE": "",
    "KERNFIT_UV": UV,
    "KERNFIT_CACHE": str(REAL / "wheel-cache"),
}
PYTHON = "{}.{}".format(*sys.version_info)

SETS = [
    "torch",
    "ultralytics",
    "sentence-transformers",
    "vllm",
    "unsloth",
    "faster-whisper",
    "jax[cuda12]",
    "tensorflow[and-cuda]",
    "cupy-cuda12x",
    "onnxruntime-gpu",
    "torch faster-whisper",
    "torch bitsandbytes",
    "xformers",
    "torch==2.6.0 torchvision torchaudio",
    "taichi",
    "openai-whisper",
]
TARGETS = [
    ("1080ti", "535"),
    ("v100", "535"),
    ("v100", "580"),
    ("t4", "470"),
    ("t4", "580"),
    ("a100", "535"),
    ("4090", "550"),
    ("h100", "580"),
    ("b200", "580"),
    ("5090", "580"),
]


def check(*subjects, gpu, driver):
    words = ["--gpu", gpu, "--driver", driver, "--python-version", PYTHON]
    return report("check", *subjects, *words, env=ONLINE)["results"][0]


def verdict_and_causes(result):
    faults = [each for each in result["findings"] if each["verdict"] != "runs"]
    return result["verdict"], sorted({each["cause"] for each in faults})


class BeforeAndAfterInstalling(TestCase):
    def install(self, requirements):
        """Each is removed again, and uv's cache holds one copy of the wheels that they share."""
        environment = REAL / "resolved-env"
        shutil.rmtree(environment, ignore_errors=True)
        self.addCleanup(shutil.rmtree, environment, ignore_errors=True)
        options = ["--quiet", "--no-python-downloads", f"--cache-dir={REAL / 'uv-cache'}"]
        subprocess.run(
            [UV, "venv", *options, f"--python={sys.executable}", environment], check=True
        )
        install = [UV, "pip", "install", *options, f"--python={environment}"]
        subprocess.run([*install, *requirements], check=True)
        listing = [UV, "pip", "list", *options[1:], f"--python={environment}", "--format=json"]
        packages = json.loads(subprocess.check_output(listing, stderr=subprocess.DEVNULL))
        return environment, {each["name"]: each["version"] for each in packages}

    def test_give_the_same_packages_verdicts_and_causes(self):
        for words in os.environ.get("KERNFIT_SETS", ";".join(SETS)).split(";"):
            environment, installed = self.install(words.split())
            names = [f"pip:{each}" for each in words.split()]
            with self.subTest(names=words):
                self.assertEqual(versions(check(*names, gpu="t4", driver="580")), installed)
            for gpu, driver in TARGETS:
                with self.subTest(names=words, gpu=gpu, driver=driver):
                    self.assertEqual(
                        verdict_and_causes(check(*names, gpu=gpu, driver=driver)),
                        verdict_and_causes(check(environment, gpu=gpu, driver=driver)),
                    )


class SetsThatDoNotWork(TestCase):
    def test_each_has_its_cause(self):
        for requirements, wanted in [
            ("torch==2.14.1+cu126\ntorchvision==0.29.2", "fails toolkit-mismatch"),
            ("torch==2.10.0\ntorchvision==0.20.1", "fails requirements-conflict"),
            ("onnxruntime\nonnxruntime-gpu", "fails library-conflict"),
            ("llama-cpp-python", "fails cpu-only-build"),
        ]:
            root = self.project({"requirements.txt": requirements})
            with self.subTest(requirements=requirements):
                self.assertEqual(summary(check(root, gpu="a100", driver="580")), wanted)


if __name__ == "__main__":
    unittest.main()
