"""GPUs as lspci, hypervisors, nvidia-smi and people name them."""

import unittest

from support import BIN, kernfit, result


class Spellings(unittest.TestCase):
    def assert_capabilities(self, wanted):
        found = {name: result(BIN / "sm80.so", name)["target"]["capability"] for name in wanted}
        self.assertEqual(found, wanted)

    def refusal(self, name):
        run = kernfit("check", BIN / "sm80.so", "--gpu", name)
        self.assertEqual(run.returncode, 2, name)
        return run.stderr

    def test_as_people_type_them(self):
        self.assert_capabilities(
            {
                "RTX 3080 Max-Q": "8.6",
                "GeForce RTX 4070 Laptop GPU with Max-Q Design": "8.9",
                "rtx 2080 maxq": "7.5",
                "GTX 1060 Mobile": "6.1",
                "A100 40G": "8.0",
                "A100-80G": "8.0",
                "RTX 3090 24 GB": "8.6",
                "V100 32GiB": "7.0",
                "A10G": "8.6",
                "RTX A6000 Ada": "8.9",
                "a4000ada": "8.9",
                "RTX A6000": "8.6",
                "GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-5d5ba0d6)": "8.0",
                "NVIDIA H100 80GB HBM3 MIG 1g.10gb": "9.0",
            }
        )

    def test_lines_of_lspci(self):
        lead = "01:00.0 VGA compatible controller: NVIDIA Corporation "
        self.assert_capabilities(
            {
                lead + "GA102 [GeForce RTX 3090] (rev a1)": "8.6",
                lead + "GA106M [GeForce RTX 3060 Mobile / Max-Q]": "8.6",
                lead + "GA106 [GeForce RTX 3060 Lite Hash Rate] (rev a1)": "8.6",
                lead + "Device 2b85 (rev a1)": "12.0",
                lead + "Device [10de:2684] (rev a1)": "8.9",
                "NVIDIA Corporation GA100 [A100 SXM4 80GB]": "8.0",
                "TU102 [GeForce RTX 2080 Ti Rev. A]": "7.5",
                "TU102GL [Quadro RTX 6000/8000]": "7.5",
                "GP107M [GeForce GTX 1050 Ti Mobile]": "6.1",
            }
        )

    def test_vgpu_profiles(self):
        self.assert_capabilities(
            {
                "GRID T4-16Q": "7.5",
                "GRID A100DX-1-10CME": "8.0",
                "GRID V100D-32Q": "7.0",
                "GRID P40-24Q": "6.1",
                "GRID M60-8Q": "5.2",
                "GRID RTX6000-24Q": "7.5",
                "GRID RTX8000P-48Q": "7.5",
                "NVIDIA RTXA6000-48Q": "8.6",
                "NVIDIA RTX6000-Ada-48Q": "8.9",
                "NVIDIA A10-24Q": "8.6",
                "NVIDIA L40S-12C": "8.9",
                "NVIDIA H100XM-80C": "9.0",
                "NVIDIA RTX Pro 6000 Blackwell DC-96Q": "12.0",
            }
        )
        for name in ("GRID T4-2B", "GRID P40-24A", "GRID M10-1B4", "GRID M60-2Q"):
            self.assertIn("is a vGPU profile without CUDA", self.refusal(name))

    def test_a_trait_is_no_name(self):
        for name in ("40gb", "80G", "sxm4", "PCIe 16GB", "Max-Q", "ti", "GRID X9-4Q"):
            self.assertIn("no GPU is called", self.refusal(name))


if __name__ == "__main__":
    unittest.main()
