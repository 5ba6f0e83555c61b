"""The archive and the wheel of `make dist`."""

import base64
import csv
import hashlib
import re
import shutil
import stat
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

from installed import PYTHON, VERSION, main, output, run
from support import KERNFIT, ROOT, kernfit, needs

BUILD = Path(KERNFIT).absolute().parent
CPU = output("uname", "-m").strip()


def pack(build, folder, **options):
    return run(PYTHON, ROOT / "packaging/dist.py", build, folder, **options)


@needs("dpkg-query")
class Packages(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)
        cls.tools = {"PATH": f"{Path(shutil.which('cmake')).parent}:/usr/bin:/bin"}
        done = pack(BUILD, cls.folder / "dist", env=cls.tools)
        assert done.returncode == 0, done.stderr
        cls.archive, cls.wheel = map(Path, done.stdout.splitlines())
        output("tar", "-xf", cls.archive, "-C", cls.folder)
        cls.prefix = cls.folder / f"kernfit-{VERSION}-linux-{CPU}"
        cls.notices = (cls.prefix / "share/doc/kernfit/THIRD-PARTY-NOTICES").read_text()

    def test_the_archive_is_a_prefix_with_a_stripped_program_that_works(self):
        for name in (
            "man/man1/kernfit.1",
            "bash-completion/completions/kernfit",
            "zsh/site-functions/_kernfit",
            "fish/vendor_completions.d/kernfit.fish",
            "doc/kernfit/LICENSE",
        ):
            self.assertGreater((self.prefix / "share" / name).stat().st_size, 1000, name)
        self.assertEqual((self.prefix / "lib/libkernfit.so").resolve().name, "libkernfit.so.1")
        program = self.prefix / "bin/kernfit"
        self.assertNotIn(".symtab", output("readelf", "-SW", program))
        checked = kernfit("check", "examples/liblookup.so", "--gpu", "1080ti", program=program)
        self.assertEqual((checked.returncode, checked.stdout[:5]), (1, "FAILS"))
        with tarfile.open(self.archive) as archive:
            self.assertEqual({(each.uid, each.uname) for each in archive}, {(0, "")})

    def test_the_wheel_holds_the_same_program_and_notices_and_no_library(self):
        with zipfile.ZipFile(self.wheel) as wheel:
            script = wheel.getinfo(f"kernfit-{VERSION}.data/scripts/kernfit")
            self.assertTrue(wheel.read(script) == (self.prefix / "bin/kernfit").read_bytes())
            self.assertEqual(script.external_attr >> 16, stat.S_IFREG | 0o755)
            notices = wheel.read(f"kernfit-{VERSION}.dist-info/licenses/THIRD-PARTY-NOTICES")
            self.assertTrue(notices.decode() == self.notices)
            self.assertIn("kernfit/py.typed", wheel.namelist())
            self.assertEqual([n for n in wheel.namelist() if re.search(r"\.(so|h)\b", n)], [])

    def test_the_wheel_records_its_files_and_tags(self):
        info = f"kernfit-{VERSION}.dist-info"
        with zipfile.ZipFile(self.wheel) as wheel:
            rows = list(csv.reader(wheel.read(f"{info}/RECORD").decode().splitlines()))
            self.assertEqual([row[0] for row in rows], wheel.namelist())
            for name, digest, size in rows[:-1]:
                data = wheel.read(name)
                expected = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode()
                self.assertEqual((digest + "=", int(size)), ("sha256=" + expected, len(data)))
            tags = re.findall("Tag: py3-none-(.*)", wheel.read(f"{info}/WHEEL").decode())
        self.assertEqual(self.wheel.name, f"kernfit-{VERSION}-py3-none-{'.'.join(tags)}.whl")
        for system in ("manylinux2014", "manylinux_2_17", "musllinux_1_1"):
            self.assertIn(f"{system}_{CPU}", tags)
        self.assertEqual(f"manylinux1_{CPU}" in tags, CPU == "x86_64")

    def test_packing_again_gives_the_same_bytes(self):
        again = self.folder / "again"
        pack(BUILD, again, env=self.tools | {"TZ": "XXX-9", "LC_ALL": "C"}, umask=0o077)
        checked = output("sha256sum", "--check", self.folder / "dist/SHA256SUMS", cwd=again)
        self.assertEqual(checked.count(": OK"), 2)

    def test_the_notices_cover_what_the_build_links_and_includes(self):
        link = output("ninja", "-C", BUILD, "-t", "commands", "kernfit").splitlines()[-1]
        files = set(re.findall(r" (/usr/\S+\.a)\b", link))
        for name in [*re.findall(r" -l(\S+)", link), "c", "stdc++", "gcc"]:
            files.add(output("c++", f"-print-file-name=lib{name}.a").strip())
        for source in (ROOT / "src").rglob("*.[ch]*"):
            headers = re.findall("#include <(.*)>", source.read_text())
            files |= {f"/usr/include/{header}" for header in headers}
        paths = [Path(file).resolve() for file in files if Path(file).exists()]
        owners = re.findall(r"^(\S+): /", output("dpkg-query", "-S", *paths), re.MULTILINE)
        # The kernel's headers only state its interface.
        owners = {owner for owner in owners if not owner.startswith("linux-libc-dev")}
        stated = output("dpkg-query", "-Wf", "${source:Package} ${source:Version}\n", *owners)
        self.assertGreater(len(owners), 15)
        for source in stated.splitlines():
            self.assertTrue(f": {source}\n" in self.notices, source)
            self.assertTrue(f"licences of {source.split()[0]}\n" in self.notices, source)

    def test_the_notices_name_the_curl_that_is_linked(self):
        (release,) = re.findall(r"^  curl \(curl\): curl ([\d.]+)-\S+$", self.notices, re.MULTILINE)
        link = output("ninja", "-C", BUILD, "-t", "commands", "kernfit").splitlines()[-1]
        header = Path(re.findall(r" (/\S+)/lib/libcurl\.a", link)[0], "include/curl/curlver.h")
        self.assertIn(f'LIBCURL_VERSION "{release}"', header.read_text())
        self.assertRegex(self.notices, r"licences of curl\n(?s:.{,500})Daniel Stenberg")

    def test_the_notices_say_how_to_relink(self):
        self.assertRegex(self.notices[:4000], r"apt-get source glibc=\d\S+ squashfs-tools-ng=\d")
        for title in (
            r"GNU LESSER GENERAL PUBLIC LICENSE\s+Version 2\.1",
            r"GNU LESSER GENERAL PUBLIC LICENSE\s+Version 3",
            r"GNU GENERAL PUBLIC LICENSE\s+Version 3",
            "GCC RUNTIME LIBRARY EXCEPTION",
        ):
            self.assertTrue(re.search(title, self.notices), title)

    def test_no_build_gives_no_packages(self):
        done = pack(self.folder / "absent", self.folder / "none", env=self.tools)
        self.assertEqual(done.returncode, 1)
        self.assertIn("absent: not a finished build", done.stderr)
        self.assertFalse((self.folder / "none").exists())


if __name__ == "__main__":
    main()
