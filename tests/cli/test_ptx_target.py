"""PTX whose `.target` is narrower than its fatbin's header. ptxas says where it compiles."""

import subprocess
import tarfile
import unittest

from stand_ins import Venv, write
from support import TestCase, needs, outcome, report

GPUS = ["sm_90", "sm_100", "sm_103", "sm_110", "sm_120", "sm_121"]
CODECS = {"none": ["--compress=false"], "lz4": ["--compress-mode=speed"], "zstd": []}


@needs("fatbinary", "ptxas")
class NarrowTarget(TestCase):
    def ptx(self, target, kernels=1):
        text = f"// .target sm_75\n.version 8.8\n.target {target}\n.address_size 64\n"
        text += "".join(f".visible .entry k{n * 7919:x}() {{ ret; }}\n" for n in range(kernels))
        return write(self.folder / "kernel.ptx", text)

    def fatbin(self, ptx, header, codec="zstd", more=()):
        path = self.folder / "kernel.fatbin"
        image = f"--image3=kind=ptx,sm={header},file={ptx}"
        subprocess.run(["fatbinary", *more, image, f"--create={path}", *CODECS[codec]], check=True)
        return path

    def test_it_runs_where_ptxas_compiles_it(self):
        def compiles(ptx, gpu):
            command = ["ptxas", f"-arch={gpu}a", ptx, "-o", self.folder / "out"]
            return subprocess.run(command, capture_output=True, check=False).returncode == 0

        for target, header in [
            ("sm_90", 90),
            ("sm_90a", 90),
            ("sm_90a, debug", 90),
            ("sm_100f", 100),
            ("sm_100a", 100),
            ("sm_120f", 120),
            ("sm_120", 90),
        ]:
            ptx = self.ptx(target.removesuffix(", debug"))
            wanted = ["jit" if compiles(ptx, gpu) else "fails no-code-for-gpu" for gpu in GPUS]
            self.assertIn("jit", wanted)
            fatbin = self.fatbin(self.ptx(target), header)
            self.assertEqual([outcome(fatbin, gpu) for gpu in GPUS], wanted, target)

    def test_in_every_codec_and_as_a_stream(self):
        for codec in CODECS:
            for kernels in (20, 60_000):
                fatbin = self.fatbin(self.ptx("sm_90a", kernels), 90, codec)
                with tarfile.open(self.folder / "packed.tar", "w") as archive:
                    archive.add(fatbin, fatbin.name)
                for subject in (fatbin, self.folder / "packed.tar"):
                    listing = str(report("inspect", subject))
                    self.assertIn("'compute_90a'", listing)
                    self.assertIn(f"'{codec}'", listing)
                    self.assertEqual(outcome(subject, "5090"), "fails no-code-for-gpu")
                    self.assertEqual(outcome(subject, "h100"), "jit")

    def test_a_framework_fails_if_that_is_most_of_its_kernels(self):
        def module(target):
            images = []
            for sm in (75, 80):
                cubin = self.folder / f"{sm}.cubin"
                subprocess.run(
                    ["ptxas", f"-arch=sm_{sm}", self.ptx("sm_75"), "-o", cubin], check=True
                )
                images.append(f"--image3=kind=elf,sm={sm},file={cubin}")
            return self.fatbin(self.ptx(target), 90, more=images).read_bytes()

        narrow, sound = module("sm_90a"), module("sm_90")
        venv = Venv(self.folder / "env")
        venv.torch()
        library = venv.site / "torch/lib/libtorch_cuda.so"
        for modules, wanted in [(narrow * 3 + sound, "fails"), (narrow + sound * 3, "partial")]:
            (self.folder / "code").write_bytes(modules)
            source = write(
                self.folder / "a.s", '.section .nv_fatbin,"a"\n.balign 8\n.incbin "code"\n'
            )
            command = ["gcc", "-shared", "-nostdlib", "-Wa,--noexecstack", source, "-o", library]
            subprocess.run(command, cwd=self.folder, check=True)
            self.assertEqual(outcome(venv.prefix, "5090"), f"{wanted} no-code-for-gpu")
            self.assertEqual(outcome(library, "5090"), "partial no-code-for-gpu")


if __name__ == "__main__":
    unittest.main()
