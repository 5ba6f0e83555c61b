"""GPU use that is no fatbin: the driver, NVRTC and NVENC, and GPU code that is held as data."""

import json
import random
import re
import struct
import subprocess
import unittest

from images import Image, members_of
from in_venv import InVenv, parts
from stand_ins import conda_record, link, pack_zip, record, skip_unless_amd64, write
from support import BIN, kernfit, outcome, result

UNKNOWN = "unknown not-checked"
NONE = "no-gpu-code"
PTX = (BIN / "compute80.ptx").read_bytes()
CUBIN = (BIN / "sm80.cubin").read_bytes()
NVENC = (
    b"\0cuInit\0NvEncodeAPICreateInstance\0Loaded Nvenc version %d.%d\n\0"
    b"570.0\0The minimum required Nvidia driver for nvenc is %s or newer\n\0"
)
SIGNS = {
    b"\0libcuda.so.1\0": "calls NVIDIA's driver",
    b"\0cuInit\0": "calls NVIDIA's driver",
    b"\0libnvrtc.so.12\0": "with NVRTC",
    b"\0nvrtcCompileProgram\0": "with NVRTC",
    b"\0NvEncodeAPICreateInstance\0": "with NVENC",
    PTX + b"\0": "holds PTX",
    CUBIN: "holds GPU machine code",
}


def holding(path, data, section=".rodata"):
    """A library with these bytes in that section."""
    path.parent.mkdir(parents=True, exist_ok=True)
    blob = path.with_name("blob")
    blob.write_bytes(data)
    source = f'.section {section}\n.incbin "{blob}"\n'
    command = ["gcc", "-xassembler", "-", "-shared", "-nostdlib", "-Wa,--noexecstack", "-o", path]
    subprocess.run([*command, f"-Wl,-soname,{path.name}"], input=source.encode(), check=True)
    blob.unlink()
    return path


def dll_holding(data):
    """The least of a PE file: its headers, and one section of data."""
    coff = struct.pack("<4sHHIIIHH", b"PE", 0x8664, 1, 0, 0, 0, 240, 0x2022)
    optional = struct.pack("<H", 0x20B).ljust(240, b"\0")
    section = struct.pack("<8sIIII12xI", b".rdata", len(data), 4096, len(data), 512, 0x40000040)
    start = b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40)
    return (start + coff + optional + section).ljust(512, b"\0") + data


def why(found):
    return " ".join(found["findings"][0]["evidence"])


def notes(found):
    return [f["component"] for f in found["findings"] if f["cause"] == "not-checked"]


class Files(InVenv):
    def test_each_sign_in_a_file_and_in_a_stream(self):
        for number, (data, words) in enumerate(SIGNS.items()):
            library = holding(self.folder / f"{number}/libown.so", data)
            for subject in (library, pack_zip(library.parent, self.folder / f"{number}.zip")):
                with self.subTest(subject=subject.name, words=words):
                    self.assertEqual(outcome(subject, "a100"), UNKNOWN)
                    self.assertIn(words, why(result(subject, "a100")))

    def test_windows(self):
        for data in (b"\0nvcuda.dll\0", b"\0nvrtc64_120_0.dll\0", PTX, CUBIN):
            library = self.project({"own.dll": dll_holding(data)}) / "own.dll"
            self.assertEqual(outcome(library, "a100"), UNKNOWN)
        plain = self.project({"own.dll": dll_holding(b"\0kernel32.dll\0")})
        self.assertEqual(outcome(plain / "own.dll", "a100"), NONE)

    def test_what_it_links(self):
        for name in ("libcuda.so.1", "libnvrtc.so.3", "libnvidia-encode.so.1"):
            self.assertEqual(outcome(link(self.folder / "a.so", needs=[name]), "t4"), UNKNOWN)
        monitor = link(self.folder / "a.so", needs=["libnvidia-ml.so.1"])
        self.assertEqual(outcome(monitor, "t4"), NONE)

    def test_look_alikes(self):
        data = b"\0icuInit\0cuInitialise\0barracuda.so\0.version 1\0.target \0sm_80\0convrtc\0"
        data += link(self.folder / "inner.so").read_bytes()
        self.assertEqual(outcome(holding(self.folder / "a.so", data), "a100"), NONE)
        remark = holding(self.folder / "a/b.so", b"\0libcuda.so.1\0", section=".debug_str")
        self.assertEqual(outcome(remark, "a100"), NONE)
        self.assertEqual(outcome(pack_zip(remark.parent, self.folder / "a.zip"), "a100"), NONE)

    def test_wherever_it_lies(self):
        """Reads end at powers of two, and the cores share a section in parts of 8 MiB."""
        chance = random.Random(14)
        folder = self.folder / "many"
        ends = [512, 2560, 1 << 18, 8 << 20]
        for number, end in enumerate(ends * 3):
            data = bytes(end - chance.randrange(len(NVENC))) + NVENC + bytes(chance.randrange(600))
            holding(folder / f"libavcodec.so.{number}", data)
        for subject in (folder, pack_zip(folder, self.folder / "many.zip")):
            found = result(subject, "rtx 4090", "--driver=550")
            self.assertEqual(list(parts(found).values()), ["partial"] * 12)

    def test_kernels_speak_for_a_file(self):
        library = link(self.folder / "a.so", code="sm80 cuda12", needs=["libcuda.so.1"])
        self.assertEqual(outcome(library, "a100"), "runs")

    def test_but_not_for_more_code_that_it_holds_as_data(self):
        library = link(self.folder / "a.so", code="sm80 cuda12", text=PTX.decode())
        self.assertEqual(outcome(library, "a100"), UNKNOWN)
        self.assertEqual(outcome(library, "t4"), "fails no-code-for-gpu")

    def test_beside_kernels_it_counts_only_if_named(self):
        kernels = self.copy("sm80.so", "app/kernels.so")
        other = holding(self.folder / "app/other.so", PTX)
        found = result(self.folder / "app", "a100")
        self.assertEqual((found["verdict"], notes(found)), ("runs", ["other.so"]))
        self.assertEqual(outcome(other, "a100", kernels), UNKNOWN)

    def test_a_toolkits_own_tools_leave_it_healthy(self):
        link(self.folder / "cuda/lib64/libcublas.so.12", code="sm80 cuda12")
        holding(self.folder / "cuda/bin/nvlink", PTX)
        self.assertEqual(outcome(self.folder / "cuda", "a100"), "runs")
        link(self.folder / "cuda/lib64/libcheckpoint.so", code="sm80 cuda12", text=PTX.decode())
        found = result(self.folder / "cuda", "a100")
        self.assertEqual(found["verdict"], "runs")
        self.assertIn("libcheckpoint.so", " ".join(notes(found)))

    def test_a_program_that_leaves_its_kernels_to_a_library(self):
        kernels = link(self.folder / "libk.so", code="sm80 cuda12")
        needs = [kernels, "libcuda.so.1"]
        program = link(self.folder / "app", program=True, needs=needs, rpath="$ORIGIN")
        self.assertEqual(outcome(program, "a100"), "runs")

    def test_a_program_that_leaves_the_driver_to_a_library(self):
        for name, wanted in (("libengine.so", UNKNOWN), ("libmpi.so.40", NONE)):
            needs = [holding(self.folder / name, b"\0cuInit\0")]
            program = link(self.folder / "app", program=True, needs=needs, rpath="$ORIGIN")
            self.assertEqual(outcome(program, "a100"), wanted)


class Packages(InVenv):
    def outcome(self, gpu, *arguments):
        return outcome(self.venv.prefix, gpu, *arguments)

    def wheel(self, name, files):
        folder = self.project(files)
        record(folder, name, "1.0", [folder / each for each in files])
        return pack_zip(folder, self.folder / f"{name}-1.0-py3-none-any.whl")

    def test_an_unknown_one_counts_where_it_is_asked_about(self):
        self.venv.extension("jitter", text="libcuda.so.1")
        self.assertEqual(self.outcome("a100"), UNKNOWN)
        self.venv.torch(code="sm80 cuda12")
        found = result(self.venv.prefix, "a100")
        self.assertEqual((found["verdict"], notes(found)), ("runs", ["jitter"]))
        self.assertEqual(self.outcome("a100", "--only=jitter"), UNKNOWN)

    def test_code_as_data_in_another_file_of_a_package(self):
        kernels = link(self.folder / "k.so", code="sm80 cuda12").read_bytes()
        for data, wanted in ((CUBIN, UNKNOWN), (b"\0libcuda.so.1\0", "runs")):
            other = holding(self.folder / "o.so", data).read_bytes()
            wheel = self.wheel("mixed", {"mixed/k.so": kernels, "mixed/o.so": other})
            self.assertEqual(outcome(wheel, "a100"), wanted)

    def test_nvidias_libraries_do_not_answer_for_it(self):
        self.venv.extension("jitter", text="libnvrtc.so.12")
        self.venv.nvidia("nvidia-cublas-cu12", "3", "cublas/lib/libcublas.so.3", code="sm80 cuda12")
        self.assertEqual(self.outcome("a100"), UNKNOWN)

    def test_many_share_one_note(self):
        self.venv.torch(code="sm80 cuda12")
        for name in "abc":
            self.venv.extension(name, text="libcuda.so.1")
        (note,) = result(self.venv.prefix, "a100")["findings"]
        self.assertEqual((note["verdict"], len(note["evidence"])), ("runs", 3))

    def test_loose_code(self):
        self.venv.extension("loose")
        (self.venv.site / "loose/tests").mkdir()
        (self.venv.site / "loose/tests/k.ptx").write_bytes(PTX)
        self.assertEqual(self.outcome("a100"), NONE)
        (self.venv.site / "loose/k.cubin").write_bytes(CUBIN)
        self.assertEqual(self.outcome("a100"), UNKNOWN)
        self.assertEqual(self.outcome("a100", "--only=loose"), "runs")
        self.assertEqual(self.outcome("h100", "--only=loose"), "fails no-code-for-gpu")

    def test_a_cubin_for_each_gpu(self):
        for_hopper = (BIN / "sm90a.cubin").read_bytes()
        wheel = self.wheel("k", {"k/k_sm80.cubin": CUBIN, "k/k_sm90a.cubin": for_hopper})
        verdicts = [outcome(wheel, gpu) for gpu in ("a100", "h100", "t4")]
        self.assertEqual(verdicts, ["runs", "runs", "fails no-code-for-gpu"])

    def test_a_wheel_of_python_alone(self):
        for source, wanted in [
            ("CDLL('libcuda.so.1')", UNKNOWN),
            ("@triton.jit\ndef add(): ...", UNKNOWN),
            ("import torch", NONE),
        ]:
            self.assertEqual(outcome(self.wheel("k", {"k/__init__.py": source}), "t4"), wanted)

    def test_numba_alone_does_not_show_that_a_gpu_is_wanted(self):
        self.venv.extension("numba", "0.68.1")
        found = result(self.venv.prefix, "a100")
        self.assertEqual((found["verdict"], notes(found)), (NONE, ["numba"]))
        self.assertEqual(self.outcome("a100", "--only=numba"), UNKNOWN)

    def test_a_bundled_ffmpeg_is_a_note(self):
        self.venv.extension("opencv-python")
        holding(self.venv.site / "opencv_python.libs/libavcodec-1a2b3c4d.so.59", NVENC)
        found = result(self.venv.prefix, "rtx 4090", "--driver=550")
        self.assertEqual((found["verdict"], notes(found)), (NONE, ["opencv-python"]))

    def test_taichi(self):
        self.venv.extension("taichi", "1.7.4", text="libcuda.so")
        self.assertEqual(self.outcome("rtx 5090", "--driver=580"), "runs")
        self.assertEqual(self.outcome("1080ti", "--driver=390"), "fails driver-too-old")
        self.assertEqual(self.outcome("rtx 5090", "--driver=535"), "fails driver-lacks-gpu")
        self.assertEqual(self.outcome("gtx 980"), UNKNOWN)
        self.venv.torch(cuda=None)
        self.assertEqual(self.outcome("a100"), "runs")


class Conda(InVenv):
    def install(self, name, file, data, constrains=(), **more):
        self.prefix = self.folder / "conda"
        path = conda_record(self.prefix, name, "9.0", holding(self.prefix / file, data), **more)
        write(path, json.dumps(json.loads(path.read_text()) | {"constrains": list(constrains)}))

    def outcome(self, gpu, driver, *arguments):
        return outcome(self.prefix, gpu, "--driver", driver, *arguments)

    def test_ffmpeg_states_its_driver(self):
        self.install("ffmpeg", "lib/libavcodec.so.63", NVENC)
        self.assertEqual(self.outcome("rtx 4090", "550"), "partial driver-too-old")
        self.assertEqual(self.outcome("rtx 4090", "570"), "runs")
        self.assertEqual(self.outcome("h100", "570"), "partial feature-needs-newer-gpu")
        self.assertEqual(result(self.prefix, "rtx 4090")["oldest_driver"], "570")

    def test_or_its_record_does(self):
        silent = NVENC.replace(b"570.0", b"(unknown)")
        self.install("ffmpeg", "lib/libavcodec.so.63", silent)
        self.assertEqual(self.outcome("rtx 4090", "550"), UNKNOWN)
        self.install("ffmpeg", "lib/libavcodec.so.63", silent, ["__cuda >=12.8"])
        self.assertEqual(self.outcome("rtx 4090", "550"), "partial driver-too-old")
        self.assertEqual(self.outcome("rtx 4090", "570"), "runs")

    def test_ffmpeg_as_a_dependency(self):
        self.install("ffmpeg", "lib/libavcodec.so.63", NVENC)
        self.install("libopencv", "lib/libopencv.so", b"", depends=["ffmpeg >=9"])
        self.assertEqual(self.outcome("rtx 4090", "550"), NONE)
        self.assertEqual(self.outcome("rtx 4090", "550", "--only=ffmpeg"), "partial driver-too-old")

    def test_a_program_of_an_unknown_package(self):
        self.install("cracker", "bin/cracker", b"\0cuInit\0")
        self.assertEqual(self.outcome("t4", "535"), UNKNOWN)
        self.install("cracker", "bin/cracker", b"\0cuInit\0", depends=["__cuda >=12.8"])
        self.assertEqual(self.outcome("t4", "535"), "fails driver-too-old")

    def test_an_mpi(self):
        self.install("openmpi", "lib/libopen-pal.so.80", b"\0libcuda.so.1\0")
        self.assertEqual(self.outcome("t4", "535"), NONE)


class Images(InVenv):
    def outcome(self, members, gpu="t4", **more):
        """From the layers, and again from their cache."""
        layout = self.project(Image(members, **more).files())
        env = {"KERNFIT_CACHE": str(self.folder / "cache")}
        first = outcome(layout, gpu, "--driver=550", env=env)
        self.assertEqual(outcome(layout, gpu, "--driver=550", env=env), first)
        return first

    def test_a_program_that_opens_the_driver(self):
        members = {"app/server": holding(self.folder / "server", b"\0cuInit\0")}
        self.assertEqual(self.outcome(members), UNKNOWN)
        self.assertEqual(self.outcome(members, entry=["/app/server"]), UNKNOWN)

    def test_the_systems_ffmpeg_counts_only_as_the_entry_point(self):
        library = holding(self.folder / "libavcodec.so.63", NVENC)
        program = link(self.folder / "ffmpeg", needs=[library])
        members = {"usr/lib64/libavcodec.so.63": library, "usr/bin/ffmpeg": program}
        self.assertEqual(self.outcome(members), NONE)
        self.assertEqual(self.outcome(members, entry=["ffmpeg"]), "partial driver-too-old")

    def test_such_a_package_does_not_hide_a_program_with_kernels(self):
        self.venv.extension("jitter", text="libcuda.so.1")
        members = members_of(self.venv.prefix, "opt/env")
        self.assertEqual(self.outcome(members), UNKNOWN)
        members["app/kernels.so"] = BIN / "lz4_cuda12.so"
        self.assertEqual(self.outcome(members), "fails no-code-for-gpu")

    def test_nor_does_an_entry_point_that_links_an_mpi(self):
        library = holding(self.folder / "libmpi.so.40", b"\0cuInit\0")
        members = {"usr/lib64/libmpi.so.40": library, "app/kernels.so": BIN / "lz4_cuda12.so"}
        members["usr/bin/mpirun"] = link(self.folder / "mpirun", needs=[library])
        self.assertEqual(self.outcome(members, entry=["mpirun"]), "fails no-code-for-gpu")


class Zeros(InVenv):
    def fatbins(self, data):
        starts = [each.start() for each in re.finditer(b"\x50\xed\x55\xba\x01\0\x10\0", data)]
        return [(at, at + 16 + struct.unpack_from("<Q", data, at + 8)[0]) for at in starts]

    def zeroed(self, data, ranges):
        return self.project({f"{a}-{b}.so": data[:a] + bytes(b - a) + data[b:] for a, b in ranges})

    def test_over_a_whole_fatbin(self):
        data = (BIN / "sm80.so").read_bytes()
        folder = self.zeroed(data, self.fatbins(data)[-1:])
        for subject in (folder, pack_zip(folder, self.folder / "a.zip")):
            run = kernfit("check", subject, "--gpu=a100")
            self.assertEqual(run.returncode, 3)
            self.assertIn("it registers 2 GPU modules, and holds 1", run.stdout)

    def test_never_make_a_library_look_empty(self):
        for name in ("sm80.so", "sm80_program", "rdc_sm80_lld.so", "lz4_cuda12.so", "windows.dll"):
            data = (BIN / name).read_bytes()
            fatbins = self.fatbins(data)
            first, end = fatbins[0][0], fatbins[-1][1]
            starts = range(first, end, 128)
            blocks = [(at, min(at + size, end)) for at in starts for size in (128, 512, 4096)]
            found = result(self.zeroed(data, fatbins + blocks), "a100")
            with self.subTest(name=name):
                self.assertEqual(len(found["parts"]), len(set(fatbins + blocks)))
                self.assertNotIn(NONE, {part["verdict"] for part in found["parts"]})


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
