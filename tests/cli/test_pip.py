"""pip installs the package from a wheel, a git URL and a source archive, with no network."""

import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

from installed import PYTHON, VERSION, build_wheel, call_backend, main, needs_module, output, run
from stand_ins import Venv, skip_unless_amd64, write
from support import KERNFIT, ROOT, TestCase, needs

GIVEN = {"KERNFIT_BINARY": str(Path(KERNFIT).absolute())}
NEEDED_WITH_A_BINARY = ["CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml"]


class WithSources(TestCase):
    def sources(self):
        root = self.folder / "sources"
        for name in ("packaging", "python", "tools"):
            shutil.copytree(ROOT / name, root / name)
        for name in NEEDED_WITH_A_BINARY:
            shutil.copy(ROOT / name, root)
        return root


@needs_module("ensurepip")
class Pip(WithSources):
    def setUp(self):
        super().setUp()
        self.prefix = self.folder / "my env"
        output(PYTHON, "-m", "venv", "--without-pip", self.prefix)
        self.python = self.prefix / "bin/python"

    def pip(self, command, *arguments, env=None):
        """Straight from the wheel that venv would take seconds to install."""
        find = (
            "import ensurepip, sysconfig\n"
            "print(sysconfig.get_config_var('WHEEL_PKG_DIR') or ensurepip.__path__[0])"
        )
        (wheel,) = Path(output(PYTHON, "-c", find).strip()).rglob("pip-*.whl")
        options = ["--isolated", "--no-cache-dir", "--disable-pip-version-check"]
        offline = ["--no-index", "--no-deps", "--no-compile"] if command == "install" else []
        output(self.python, wheel / "pip", *options, command, *offline, *arguments, env=env)

    def assert_checks_an_environment(self, command, env=None):
        other = Venv(self.folder / "other")
        other.torch()
        checked = run(command, "check", other.prefix, "--gpu", "1080ti")
        self.assertEqual(checked.returncode, 1)
        self.assertIn("torch 2.4.1 has no code for this GPU", checked.stdout)
        code = f"import kernfit; print(kernfit.check({str(other.prefix)!r}, gpu='1080ti'), end='')"
        self.assertEqual(output(self.python, "-c", code, env=env), checked.stdout)

    def test_from_the_wheel(self):
        self.pip("install", build_wheel(self.folder))
        command = self.prefix / "bin/kernfit"
        self.assertTrue(command.read_bytes() == Path(KERNFIT).read_bytes())
        self.assertTrue((self.prefix / "share/man/man1/kernfit.1").exists())
        self.assert_checks_an_environment(command)
        killed = run(self.python, "-m", "kernfit", "run", "--", "sh", "-c", "kill -TERM $$")
        self.assertEqual(killed.returncode, -signal.SIGTERM)
        self.pip("uninstall", "--yes", "kernfit")
        self.assertEqual(list(self.prefix.rglob("*kernfit*")), [])

    @needs("git")
    def test_from_a_git_url_into_a_target_folder(self):
        root, target = self.sources(), self.folder / "target"
        for words in ("init", "add .", "-c user.name=t -c user.email=t@example.org commit -m all"):
            output("git", *words.split(), cwd=root)
        self.pip("install", "--target", target, f"git+file://{root}", env=GIVEN)
        self.assert_checks_an_environment(target / "bin/kernfit", {"PYTHONPATH": str(target)})


class Backend(WithSources):
    def test_the_source_archive_gives_a_wheel(self):
        root = self.sources()
        write(root / "build/junk")
        name = call_backend("build_sdist", self.folder, {}, root).stdout.strip()
        top = f"kernfit-{VERSION}"
        with tarfile.open(self.folder / name) as archive:
            self.assertIn(f"{top}/PKG-INFO", archive.getnames())
            self.assertNotIn(f"{top}/build/junk", archive.getnames())
        subprocess.run(["tar", "-xf", name], cwd=self.folder, check=True)
        done = call_backend("build_wheel", self.folder, GIVEN, self.folder / top)
        self.assertTrue((self.folder / done.stdout.strip()).is_file(), done.stderr)

    def test_missing_system_packages_are_named_and_not_installed(self):
        tools = self.folder / "tools"
        scripts = {
            "dpkg-query": 'case "$*" in *cmake | *libre2-dev) exit 1 ;; esac; echo installed',
            "apt-get": f"echo >{self.folder}/ran",
            "sudo": f"echo >{self.folder}/ran",
        }
        for name, text in scripts.items():
            write(tools / name, f"#!/bin/sh\n{text}\n").chmod(0o755)
        (tools / "bash").symlink_to(shutil.which("bash"))
        done = call_backend("build_wheel", self.folder, {"PATH": str(tools)})
        self.assertEqual(done.returncode, 1)
        self.assertIn("`make deps`", done.stderr)
        self.assertIn("\n  apt-get install cmake libre2-dev\n", done.stderr)
        self.assertNotIn("Traceback", done.stderr)
        self.assertFalse((self.folder / "ran").exists())

    def test_a_wrong_binary_is_refused(self):
        cut = self.folder / "cut"
        cut.write_bytes(Path(KERNFIT).read_bytes()[:100])
        for binary, message in {
            "build/kernfit": "give an absolute path",
            self.folder / "absent": "No such file or directory",
            ROOT / "LICENSE": "not a 64-bit Linux program",
            cut: "the file is cut short",
            "/bin/sh": "not linked statically",
        }.items():
            done = call_backend("build_wheel", self.folder, {"KERNFIT_BINARY": str(binary)})
            self.assertIn(f"{binary}: {message}", done.stderr)
        root = self.sources()
        write(root / "CMakeLists.txt", "project(kernfit VERSION 99.0.0)")
        done = call_backend("build_wheel", self.folder, GIVEN, root)
        self.assertIn(f"kernfit 99.0.0 is needed, but it is kernfit {VERSION}", done.stderr)
        self.assertEqual(list(self.folder.glob("*.whl")), [])


if __name__ == "__main__":
    skip_unless_amd64()
    main()
