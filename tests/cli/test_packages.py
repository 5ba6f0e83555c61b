"""Wheels, conda packages and other archives."""

import io
import json
import random
import struct
import tarfile
import unittest
import zipfile
import zlib

from stand_ins import Venv, link, pack_conda, pack_tar, pack_zip, skip_unless_amd64, write
from support import BIN, TestCase, kernfit, outcome, report, result


class Reading(TestCase):
    def setUp(self):
        super().setUp()
        self.venv = Venv(self.folder / "env")

    def wheel(self):
        return pack_zip(self.venv.site, self.folder / "x-1-cp311-cp311-linux_x86_64.whl")

    def test_a_wheel_is_judged_as_a_package(self):
        self.venv.torch("1.8.1", "10.2", code="sm80 cuda12", needs=["libcudnn.so.3"])
        self.assertEqual(outcome(self.wheel(), "a100"), "runs")
        finding = result(self.wheel(), "t4")["findings"][0]
        self.assertEqual(finding["summary"], "torch 1.8.1 has no code for this GPU")
        self.assertEqual(finding["where"], f"{self.wheel()}!/torch/lib/libtorch_cuda.so")

    def test_a_wheel_is_not_blamed_for_what_its_dependencies_bring(self):
        self.venv.extension("ops", code="sm80 cuda12", needs=["libc10.so", "libcublas.so.12"])
        found = result(self.wheel(), "a100")
        self.assertEqual(
            [found["verdict"], *(f["cause"] for f in found["findings"])], ["runs", "not-checked"]
        )

    def test_a_wheel_whose_gpu_code_comes_in_a_plug_in(self):
        self.venv.jax(ptxas=None)
        self.assertEqual(outcome(self.wheel(), "a100"), "no-gpu-code")

    def test_a_wheel_of_nothing_but_libraries(self):
        self.venv.nvidia(
            "nvidia-cusparselt-cu12", "0.7", "x/libcusparseLt.so.0", code="sm80 cuda12"
        )
        self.assertEqual(outcome(self.wheel(), "t4"), "fails no-code-for-gpu")

    def test_a_wheel_of_programs(self):
        self.venv.install(
            "tool", "1", link(self.venv.site / "tool/bin/run", program=True, code="sm80 cuda12")
        )
        self.assertEqual(outcome(self.wheel(), "t4"), "fails no-code-for-gpu")
        self.assertEqual(outcome(self.venv.prefix, "t4"), "fails no-code-for-gpu")

    def test_an_archive_within_an_archive_is_never_fine(self):
        (self.folder / "image").mkdir()
        pack_tar(BIN, self.folder / "image/layer.tar")
        self.assertEqual(
            outcome(pack_tar(self.folder / "image", self.folder / "x"), "t4"), "unknown unreadable"
        )

    def test_the_missing_kernels_of_a_member_are_named(self):
        module = self.copy("sm86_with_all_major.so", self.venv.site / "ops/_C.so")
        self.venv.install("ops", "1", module)
        expected = result(module, "t4")["findings"][0]["missing_kernels"]
        self.assertTrue(expected)
        self.assertEqual(result(self.wheel(), "t4")["findings"][0]["missing_kernels"], expected)

    def test_conda_packages(self):
        root = self.folder / "root"
        library = link(root / "lib/libkernels.so.1.2", soname="libkernels.so.1", code="sm80 cuda12")
        library.with_name("libkernels.so.1").symlink_to(library.name)
        link(
            root / "lib/python3.11/site-packages/ops/_C.so",
            needs=[library],
            rpath="$ORIGIN/../../..",
        )
        write(root / "info/index.json", json.dumps({"name": "ops", "version": "1.2"}))
        for path in (
            pack_conda(root, self.folder / "ops-1.2-0.conda"),
            pack_tar(root, self.folder / "ops-1.2-0.tar.bz2", "bz2"),
        ):
            self.assertEqual(outcome(path, "a100"), "runs")
            self.assertEqual(
                result(path, "t4")["findings"][0]["summary"], "ops 1.2 has no code for this GPU"
            )

    def test_every_kind_of_archive_gives_what_its_folder_gives(self):
        def images(subject):
            return {
                f["path"].rsplit("/", 1)[1]: f["images"]
                for f in report("inspect", subject)["files"]
            }

        archives = [
            pack_tar(BIN, self.folder / f"no ending {kind}", kind, "top")
            for kind in ("", "gz", "bz2", "xz")
        ]
        archives += [pack_zip(BIN, self.folder / f"zip{method}", method) for method in (0, 8)]
        with zipfile.ZipFile(self.folder / "zip64", "w") as archive:
            for file in BIN.iterdir():
                with archive.open(file.name, "w", force_zip64=True) as member:
                    member.write(file.read_bytes())
        expected = images(BIN)
        for path in [*archives, self.folder / "zip64"]:
            with self.subTest(path.name):
                self.assertEqual(images(path), expected)

    def test_a_packed_environment(self):
        self.venv.extension("ops", code="sm80 cuda12", needs=["libcudnn.so.3"])
        self.venv.nvidia("nvidia-cufft", "12", "cu13/lib/libcufft.so.12", code="sm80 cuda13")
        packed = pack_tar(self.venv.prefix, self.folder / "env.tar.gz", "gz", "env")
        self.assertEqual(outcome(packed, "a100", "--driver", "535"), "runs")
        self.assertEqual(result(packed, "t4")["findings"][0]["component"], "ops")

    def test_the_wheels_in_a_folder_are_read(self):
        self.venv.extension("ops", code="sm80 cuda12")
        (self.folder / "dist").mkdir()
        self.wheel().rename(self.folder / "dist/ops.whl")
        self.assertEqual(outcome(self.folder / "dist", "t4"), "fails no-code-for-gpu")
        write(self.folder / "dist/cut.whl", "PK\3\4")
        self.assertEqual(outcome(self.folder / "dist", "a100"), "unknown unreadable")
        nested = pack_zip(self.folder / "dist", self.folder / "dist.zip")
        self.assertEqual(outcome(nested, "a100"), "unknown unreadable")

    def test_tables_in_the_middle_of_a_large_member(self):
        # The names of what it links lie between 20 MB of other names and 20 MB of data.
        names = [f"s{number}_{'x' * 4000}" for number in range(5000)]
        self.venv.extension(
            "ops",
            code="sm80 cuda12",
            defines=names,
            runpath="/x",
            needs=["libcublas.so.3"],
            text="y" * 20_000_000,
        )
        for path in (self.wheel(), pack_tar(self.venv.site, self.folder / "x.tar")):
            self.assertEqual(
                result(path, "a100")["findings"][0]["evidence"],
                ["so: check these too: libcublas.so.3"],
            )


class BadInput(TestCase):
    def refused(self, path, message):
        run = kernfit("check", path, "--gpu", "a100")
        self.assertEqual((run.returncode, run.stdout), (2, ""))
        self.assertTrue(run.stderr.startswith(f"kernfit: {path}: "), run.stderr)
        self.assertIn(message, run.stderr)

    def zip_of(self, *members):
        path = self.folder / "x.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members:
                archive.writestr(name, data)
        return path

    def test_a_download_that_was_cut_off(self):
        paths = [
            pack_tar(BIN, self.folder / f"x.tar{kind}", kind) for kind in ("", "gz", "bz2", "xz")
        ]
        for path in [
            *paths,
            pack_zip(BIN, self.folder / "x.whl"),
            pack_conda(BIN, self.folder / "x.conda"),
        ]:
            with self.subTest(path.name):
                path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
                self.refused(path, "truncated")

    def test_damage_that_only_the_end_shows(self):
        path = pack_tar(BIN, self.folder / "x.tar")
        with tarfile.open(path) as archive:
            second = archive.getmembers()[1].offset
        path.write_bytes(path.read_bytes()[:second])
        self.refused(path, "truncated")
        data = bytearray(pack_tar(BIN, path, "gz").read_bytes())
        data[-6] ^= 1
        path.write_bytes(data)
        self.refused(path, "its CRC is wrong")

    def test_metadata_that_is_built_to_exhaust_it(self):
        nested = '{"name": "x", "version": "1", "depends":' + "[" * 500_000
        self.refused(self.zip_of(("info/index.json", nested)), "nested too deeply")
        name = ("x-1.dist-info/METADATA", "Name: x\nVersion: 1\n")
        for members in (
            [name, ("x-1.dist-info/RECORD", "\n" * 30_000_000)],
            [("d/packages/P/slug/Artifacts.toml", "[" + "a." * 300_000 + "a]")],
        ):
            self.assertEqual(outcome(self.zip_of(*members), "a100"), "unknown unreadable")
        with tarfile.open(self.folder / "x.tar", "w") as archive:
            for number in range(1000):
                member = tarfile.TarInfo(f"top/packages/{number}")
                member.type, member.linkname = tarfile.SYMTYPE, "."
                archive.addfile(member)
        self.refused(self.folder / "x.tar", "too large")

    def test_what_a_failed_download_leaves(self):
        self.refused(write(self.folder / "a.whl"), "the file is empty")
        self.refused(write(self.folder / "b.whl", "<!DOCTYPE html>"), "a web page, not a package")
        (self.folder / "c.gz").write_bytes(zlib.compress(b"text" * 1000, wbits=31))
        self.refused(self.folder / "c.gz", "not a tar file")

    def test_a_name_that_leads_out(self):
        for name in ("../evil.so", "a/../../evil.so", "a\\..\\..\\evil.so"):
            self.refused(self.zip_of((name, "")), "leads out of the archive")
            with tarfile.open(self.folder / "x.tar", "w") as archive:
                archive.addfile(tarfile.TarInfo(name))
            self.refused(self.folder / "x.tar", "leads out of the archive")
        self.assertEqual({path.name for path in self.folder.iterdir()}, {"x.zip", "x.tar"})

    def test_a_link_never_leads_out(self):
        root = self.folder / "root"
        write(root / "x-1.dist-info/METADATA", "Name: x\nVersion: 1\n")
        (root / "_C.so").symlink_to(BIN / "sm80.so")
        (root / "loop.so").symlink_to("loop.so")
        self.assertEqual(outcome(pack_tar(root, self.folder / "x.tar"), "t4"), "unknown unreadable")

    def test_bombs(self):
        path = self.zip_of(("a.so", b"\x7fELF" + bytes(1000)))
        data = bytearray(path.read_bytes())
        directory = data.index(b"PK\1\2")
        struct.pack_into("<I", data, directory + 24, 3 << 30)
        path.write_bytes(data)
        self.refused(path, "an archive bomb?")

        data = bytearray(self.zip_of(("a", "1"), ("b", "1")).read_bytes())
        struct.pack_into("<I", data, data.rindex(b"PK\1\2") + 42, 0)
        path.write_bytes(data)
        self.refused(path, "members overlap")

        member = tarfile.TarInfo("zeros")
        member.size = 8 << 30
        block = zlib.compress(bytes(1 << 24), wbits=31)
        path.write_bytes(zlib.compress(member.tobuf(), wbits=31) + block * 512)
        self.refused(path, "an archive bomb?")

    def test_a_flipped_bit_in_a_stored_member(self):
        path = pack_zip(self.copy("sm80.so", "in/sm80.so").parent, self.folder / "x.zip", 0)
        data = bytearray(path.read_bytes())
        data[3000] ^= 1
        path.write_bytes(data)
        self.refused(path, "CRC is wrong")

    def test_broken_metadata(self):
        code = ("x/_C.so", (BIN / "sm80.so").read_bytes())
        for members in ([code], [code, ("x-1.dist-info/METADATA", "junk")]):
            found = result(self.zip_of(*members).rename(self.folder / "x.whl"), "a100")
            self.assertEqual(found["verdict"], "unknown")
            self.assertIn("broken metadata", found["findings"][0]["evidence"][0])
        self.refused(
            self.zip_of(code, ("info/index.json", "{")), "info/index.json: broken metadata"
        )

    def test_random_damage_never_crashes_it(self):
        rng = random.Random(20261225)
        venv = Venv(self.folder / "env")
        venv.extension("ops", code="sm80 cuda12")
        tar = io.BytesIO(pack_tar(venv.site, self.folder / "x").read_bytes())
        for whole in (pack_zip(venv.site, self.folder / "x").read_bytes(), tar.getvalue()):
            for _ in range(60):
                data = bytearray(whole)
                for _ in range(3):
                    data[-rng.randrange(1, rng.choice([400, len(data)]))] = rng.randrange(256)
                (self.folder / "x").write_bytes(data)
                run = kernfit("check", self.folder / "x", "--gpu", "a100")
                self.assertIn(run.returncode, (0, 1, 2, 3))
                self.assertTrue(
                    run.stdout or run.stderr.startswith(f"kernfit: {self.folder}/x"), run.stderr
                )


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
