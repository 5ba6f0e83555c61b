"""conda's specs, lists and channels."""

import unittest

from projects import NO_CODE, ProjectCase

UNKNOWN = "unknown not-checked"
BUILD = "py3.8_cuda10.2_cudnn7.6.5_0"


def environment(channels, *specs):
    lines = "".join(f"  - {spec}\n" for spec in specs)
    return {"environment.yml": f"channels: [{channels}]\ndependencies:\n{lines}"}


class Conda(ProjectCase):
    def test_fields_in_brackets(self):
        for spec in ['pytorch[version="1.8.1",build="*cuda10.2*"]', f"pytorch=1.8[build={BUILD}]"]:
            self.expect(environment("pytorch", spec), "3090", NO_CODE)
            self.expect(environment("pytorch", spec), "v100", "runs")

    def test_the_earlier_channel_wins(self):
        for channels, wanted in [
            ("pytorch, conda-forge, defaults", "runs"),
            ("conda-forge, pytorch", UNKNOWN),
            ("defaults, pytorch", UNKNOWN),
        ]:
            self.expect(environment(channels, "pytorch=1.9", "cudatoolkit=11.1"), "3090", wanted)

    def test_lists(self):
        address = f"https://channels.example/pytorch/linux-64/pytorch-1.8.1-{BUILD}.tar.bz2#0a"
        image = "FROM ubuntu:22.04\nCOPY . .\nRUN conda install -c pytorch --file pins"
        for files in [
            {"spec-file.txt": f"pytorch=1.8.1={BUILD}"},
            {"spec-file.txt": "@EXPLICIT\n" + address},
            {"requirements.txt": "python=3.8.5=h7579374_1\ntorch=1.8.1=pypi_0"},
            {"Dockerfile": image, "pins": "# old\npytorch=1.8.1\ncudatoolkit=10.2"},
        ]:
            self.expect(files, "3090", NO_CODE)
            self.expect(files, "v100", "runs")

    def test_tensorflow_needs_a_pin_that_leads_to_a_catalogued_build(self):
        self.expect(environment("", "tensorflow-gpu", "cudatoolkit=10.0"), "3090", NO_CODE)
        self.expect(environment("", "tensorflow-gpu"), "3090", UNKNOWN)


if __name__ == "__main__":
    unittest.main()
