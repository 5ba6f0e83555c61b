"""The Python API, `python -m kernfit` and the IPython extension."""

import ast
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import support
from installed import PYTHON, build_wheel, main, needs_module, output, run, unpack_wheel
from stand_ins import Venv, skip_unless_amd64, write
from support import BIN, ROOT, TestCase

EXAMPLE = ROOT / "examples/liblookup.so"
PASCAL = "NVIDIA GeForce GTX 1080 Ti,6,1,5"
TURING = "Tesla T4,7,5,2"
NO_IMAGE = "CUDA error: no kernel image is available for execution on the device"


def setUpModule():
    global SITE, kernfit
    folder = Path(tempfile.mkdtemp())
    unittest.addModuleCleanup(shutil.rmtree, folder)
    SITE = unpack_wheel(build_wheel(folder), folder / "site")
    sys.path.insert(0, str(SITE))
    import kernfit


class InProcess(TestCase):
    def variables(self, values):
        kept = {"PATH": os.defpath, "STAND_IN_DRIVER": os.environ["STAND_IN_DRIVER"]}
        return mock.patch.dict(os.environ, kept | values, clear=True)


class InVenv(TestCase):
    """A real interpreter, never activated, whose torch needs sm_70 and may not be imported."""

    def setUp(self):
        super().setUp()
        self.venv = Venv(self.folder / "env")
        output(PYTHON, "-m", "venv", "--clear", "--without-pip", self.venv.prefix)
        (self.venv.site,) = self.venv.prefix.glob("lib/*/site-packages")
        self.venv.torch()
        write(self.venv.site / "torch/__init__.py", "raise SystemExit('torch was imported')")
        write(self.venv.site / "kernfit.pth", f"{SITE}\n")

    def python(self, *arguments, **options):
        return run(self.venv.python, *arguments, **options)


class Check(InProcess):
    def test_says_what_the_command_says(self):
        words = ["check", EXAMPLE, "--gpu", "1080ti", "--gpu", "t4", "--driver", "535"]
        with self.variables({}):
            report = kernfit.check(EXAMPLE, gpu=("1080ti", "t4"), driver="535")
        self.assertEqual(str(report), support.kernfit(*words).stdout)
        self.assertEqual(report.data, support.report(*words))
        self.assertEqual((report.verdict, report.ok, bool(report)), ("fails", False, False))
        self.assertEqual(
            [(each.gpu, each.capability, each.verdict) for each in report.results],
            [("GeForce GTX 1080 Ti", "6.1", "fails"), ("Tesla T4", "7.5", "runs")],
        )
        (finding,) = report.findings
        self.assertEqual((finding.cause, finding.where), ("no-code-for-gpu", str(EXAMPLE)))
        self.assertIn("compute_61", finding.fixes[0])

    def test_each_keyword_reaches_the_command(self):
        self.copy("sm80.so")
        shutil.copy(EXAMPLE, self.folder)
        self.assertFalse(kernfit.check(self.folder, gpu="t4"))
        self.assertTrue(kernfit.check(self.folder, gpu="t4", only="liblookup.so"))
        config = write(self.folder / "promises.toml", 'gpus = ["a100"]')
        self.assertEqual(kernfit.check(EXAMPLE, config=config).results[0].gpu, "A100")
        arm = kernfit.check(EXAMPLE, gpu=4090, platform="linux/arm64", options=["--driver", "535"])
        target = arm.results[0].data["target"]
        self.assertEqual((target["platform"], target["driver"]), ("linux/arm64", "535"))
        host = support.kernfit("host", "--json", env=self.stand_in_machine(PASCAL)).stdout
        nodes = write(self.folder / "host.json", host)
        self.assertEqual(kernfit.check(EXAMPLE, targets=nodes).results[0].capability, "6.1")

    def test_a_subject_stays_a_subject(self):
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.folder)
        for name in ("--help", "-x.so", "--", "fix", "a b;$(c).so", os.fsdecode(b"\xff.so")):
            shutil.copy(EXAMPLE, self.folder / name)
            with self.subTest(ascii(name)):
                self.assertEqual(kernfit.check(name, Path(name), gpu="t4").verdict, "runs")

    def test_no_gpu_is_unknown_and_not_ok(self):
        with self.variables(self.stand_in_machine("")):
            report = kernfit.check(EXAMPLE)
        self.assertEqual((report.verdict, report.ok, report.results), ("unknown", False, []))

    def test_bad_input_raises(self):
        with self.assertRaisesRegex(kernfit.Error, "absent.so: no such file"):
            kernfit.check(EXAMPLE, "absent.so", gpu="t4")
        for gpu in ("--help", ""):
            with self.subTest(gpu), self.assertRaises(kernfit.Error):
                kernfit.check(EXAMPLE, gpu=gpu)
        with self.assertRaises(TypeError):
            kernfit.check([EXAMPLE])
        with self.assertRaises(TypeError):
            kernfit.check(EXAMPLE, options="--here")


class Explain(InProcess):
    def test_says_what_the_command_says(self):
        text = (ROOT / "examples/crash.log").read_text()
        expected = support.kernfit("explain", input=text).stdout
        for log in (text, text.encode("utf-16"), text + "\udcff"):
            found = kernfit.explain(log)
            self.assertEqual((found.cause, found.certain), ("no-code-for-gpu", True))
            self.assertEqual(str(found), expected)

    def test_takes_the_subject_and_the_machine(self):
        with self.variables(self.stand_in_machine(PASCAL)):
            here = kernfit.explain(NO_IMAGE, subjects=EXAMPLE, here=True)
        named = kernfit.explain(NO_IMAGE, subjects=[EXAMPLE], gpu="1080ti", driver="535")
        for found in (here, named):
            self.assertEqual(found.findings[0].where, str(EXAMPLE))
            self.assertIn("(sm_61), driver 535", found.text)

    def test_other_text_has_no_cause(self):
        for text in ("", "KeyError: 'loss'", str(ROOT / "examples/crash.log")):
            found = kernfit.explain(text)
            self.assertEqual((found.cause, found.findings, bool(found)), (None, [], False))
        with self.assertRaises(TypeError):
            kernfit.explain(ROOT / "examples/crash.log")


class Preflight(InProcess):
    def test_raises_only_if_no_gpu_will_do(self):
        machine = self.stand_in_machine(PASCAL)
        with self.variables(machine), self.assertRaises(kernfit.PreflightError) as caught:
            kernfit.preflight(EXAMPLE, require_gpu=False)
        copy = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual(copy.report.findings[0].cause, "no-code-for-gpu")
        self.assertRegex(str(copy), r"(?s)^FAILS on GeForce GTX 1080 Ti.*arch=compute_61")
        with self.variables(machine | {"STAND_IN_GPUS": f"{PASCAL};{TURING}"}):
            verdicts = [each.verdict for each in kernfit.preflight(EXAMPLE).results]
        self.assertEqual(verdicts, ["fails", "runs"])

    def test_unknown_passes(self):
        machine = self.stand_in_machine(TURING)
        with self.variables(machine | {"STAND_IN_CUDA": "crash"}):
            self.assertEqual(kernfit.preflight(EXAMPLE).verdict, "unknown")

    def test_a_machine_without_a_gpu_can_be_tolerated(self):
        machine = self.stand_in_machine(PASCAL)
        for change in ({"STAND_IN_GPUS": ""}, {"CUDA_VISIBLE_DEVICES": ""}):
            with self.subTest(change), self.variables(machine | change):
                self.assertRaises(kernfit.PreflightError, kernfit.preflight, EXAMPLE)
                self.assertIsInstance(kernfit.preflight(EXAMPLE, require_gpu=False), kernfit.Report)

    def test_a_fault_of_kernfit_is_only_logged(self):
        site = shutil.copytree(SITE / "kernfit", self.folder / "site/kernfit").parent
        code = "import kernfit; print(kernfit.preflight(timeout=0.5))"
        for script, message in {
            None: "the kernfit program is not with its package",
            "kill -SEGV $$": "ended with status -11",
            "exit 1": "ended with status 1",
            'echo { >"$3"; exit 1': "is damaged",
            'echo {} >"$3"; exit 1': "verdict",
            "echo bad input >&2; exit 2": "bad input",
            "exec sleep 100": "took more than 0.5 seconds",
        }.items():
            if script:
                write(site / "bin/kernfit", f"#!/bin/sh\n{script}\n").chmod(0o755)
            seconds = "0.5" if "took" in message else "100"
            variables = {"PYTHONPATH": str(site), "PATH": "/bin" if script else ""}
            done = run(PYTHON, "-Werror", "-c", code.replace("0.5", seconds), env=variables)
            self.assertEqual(done.stdout, "None\n", done.stderr)
            self.assertRegex(done.stderr, f"^kernfit.preflight checked nothing: .*{message}")


class ThisInterpreter(InVenv):
    def test_is_the_default_subject_whatever_is_active(self):
        active = {"VIRTUAL_ENV": str(Venv(self.folder / "other").prefix)}
        code = "import kernfit; print(kernfit.check(gpu='1080ti'))"
        for words in (["-c", code], ["-m", "kernfit", "--gpu", "1080ti"]):
            self.assertIn("torch 2.4.1 has no code", self.python(*words, env=active).stdout)

    def test_pythonpath_counts_only_if_python_takes_it(self):
        other = Venv(self.folder / "other")
        other.extension("fastops", code="sm80 cuda12")
        code = "import kernfit; print(kernfit.check(gpu='t4').verdict)"
        variables = {"PYTHONPATH": str(other.site)}
        self.assertEqual(self.python("-c", code, env=variables).stdout, "fails\n")
        self.assertEqual(self.python("-I", "-c", code, env=variables).stdout, "runs\n")

    def test_preflight_stops_a_script_and_leaves_its_process_alone(self):
        code = (
            "import kernfit; kernfit.preflight()\n"
            "print(input(), 'libcuda' in open('/proc/self/maps').read())"
        )
        machine = self.stand_in_machine(TURING)
        passed = self.python("-c", code, env=machine, input="unread")
        self.assertEqual((passed.stdout, passed.stderr), ("unread False\n", ""))
        stopped = self.python("-c", code, env=machine | {"STAND_IN_GPUS": PASCAL})
        self.assertEqual((stopped.returncode, stopped.stdout), (1, ""))
        self.assertRegex(stopped.stderr, r"(?s)\nkernfit.PreflightError: FAILS.*torch 2.4.1 has no")

    def test_the_module_becomes_the_program(self):
        self.assertEqual(self.python("-m", "kernfit", "check", "absent").returncode, 2)
        inside = self.python("-m", "kernfit", "run", "sh", "-c", "echo $VIRTUAL_ENV; exit 7")
        self.assertEqual((inside.returncode, inside.stdout), (7, "\n"))
        unread, closed = os.pipe()
        os.close(unread)
        self.addCleanup(os.close, closed)
        words = ["-m", "kernfit", "inspect", BIN / "sm80.so"]
        cut = self.python(*words, capture_output=False, stdout=closed, stderr=subprocess.DEVNULL)
        self.assertEqual(cut.returncode, -signal.SIGPIPE)


@needs_module("IPython")
class Notebook(InVenv):
    def test_explains_gpu_errors_below_the_traceback_and_no_others(self):
        failure = f"raise RuntimeError({NO_IMAGE!r})"
        cells = [
            "%load_ext kernfit",
            "1 / 0",
            f"{NO_IMAGE!r} + 1",
            "def (",
            "import kernfit; kernfit.preflight()",
            "%reload_ext kernfit",
            failure,
            "%unload_ext kernfit",
            failure,
        ]
        home = output(PYTHON, "-c", "import IPython; print(IPython.__path__[0])").strip()
        code = (
            f"import sys; sys.path.append({str(Path(home).parent)!r})\n"
            "from IPython import InteractiveShell\n"
            "shell = InteractiveShell.instance(colors='NoColor')\n"
            f"for cell in {cells!r}: shell.run_cell(cell); print('<end>')"
        )
        variables = self.stand_in_machine(PASCAL) | {"IPYTHONDIR": str(self.folder)}
        done = self.python("-c", code, env=variables)
        self.assertEqual(done.stderr, "")
        shown = done.stdout.split("<end>\n")[:-1]
        self.assertEqual([each.count("\nkernfit: ") for each in shown], [0, 0, 0, 0, 0, 0, 1, 0, 0])
        self.assertIn("ZeroDivisionError", shown[1])
        self.assertRegex(
            shown[6], r"(?s)Traceback.*\nkernfit: Cause found.*1080 Ti.*torch 2.4.1 has no code"
        )


class Sources(unittest.TestCase):
    def test_have_the_syntax_of_python_3_6(self):
        sources = [*(ROOT / "packaging").glob("*.py"), *(SITE / "kernfit").glob("*.py")]
        self.assertGreater(len(sources), 10)
        for source in sources:
            ast.parse(source.read_text(), source, feature_version=(3, 6))

    def test_the_docs_examples_run_and_name_the_whole_api(self):
        page = (ROOT / "docs/reference/python.md").read_text()
        for name in kernfit.__all__:
            self.assertIn(f"`{name}", page)
        (example,) = re.findall(r"```pycon\n(.*?)```", page, re.DOTALL)
        with tempfile.NamedTemporaryFile("w") as file:
            file.write(example)
            file.flush()
            output(PYTHON, "-m", "doctest", file.name, cwd=ROOT, env={"PYTHONPATH": str(SITE)})


if __name__ == "__main__":
    skip_unless_amd64()
    main()
