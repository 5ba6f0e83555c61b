"""Julia depots."""

import unittest

from stand_ins import link, skip_unless_amd64, write
from support import TestCase, outcome, result


class Julia(TestCase):
    def depot(self, installed):
        entries = ""
        for digit, cuda in (("1", "12.9"), ("2", "13.0")):
            entries += (
                f'[[CUDA_Runtime]]\ncuda = "{cuda}"\ngit-tree-sha1 = "{digit * 40}"\nlazy = true\n'
            )
            if cuda in installed:
                link(
                    self.folder / "artifacts" / (digit * 40) / "lib/libcufft.so.11",
                    code=installed[cuda],
                )
        package = self.folder / "packages/CUDA_Runtime_jll/aB3dE"
        write(package / "Project.toml", 'name = "CUDA_Runtime_jll"\nversion = "0.19.1+0"\n')
        return write(package / "Artifacts.toml", entries)

    def test_the_newest_toolkit_that_the_driver_allows_counts(self):
        self.depot({"12.9": "sm70 cuda12", "13.0": "sm80 cuda13"})
        self.assertEqual(outcome(self.folder, "v100", "--driver", "535"), "runs")
        finding = result(self.folder, "v100", "--driver", "580")["findings"][0]
        self.assertEqual(finding["summary"], "CUDA_Runtime_jll 0.19.1+0 has no code for this GPU")

    def test_a_toolkit_that_it_would_download(self):
        self.depot({"13.0": "sm80 cuda13"})
        found = result(self.folder, "a100", "--driver", "535")
        self.assertEqual(found["verdict"], "runs")
        self.assertIn("has yet to download its CUDA 12.9", found["findings"][0]["summary"])
        self.assertEqual(outcome(self.folder, "a100", "--driver", "470"), "fails driver-too-old")

    def test_the_names_that_cuda_jl_1_gave_its_artifacts(self):
        text = "".join(f'[[CUDA{n}]]\ngit-tree-sha1 = "{n[-1] * 40}"\n' for n in ("102", "110"))
        write(self.folder / "packages/CUDA/dZvbp/Artifacts.toml", text)
        found = result(self.folder, "rtx 2070 super", "--driver", "455")
        self.assertEqual(found["verdict"], "runs")
        self.assertIn("CUDA 11.0", found["findings"][0]["summary"])

    def test_broken_metadata(self):
        path = self.depot({"12.9": "sm70 cuda12"})
        write(path, "[[CUDA_Runtime]]\ncuda = ")
        finding = result(self.folder, "v100")["findings"][0]
        self.assertEqual((finding["verdict"], finding["where"]), ("unknown", str(path)))
        self.assertIn("line 2", finding["evidence"][0])


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
