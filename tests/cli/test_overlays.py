"""--data and KERNFIT_DATA: which rows count. Every row in here is made up."""

import re
import unittest

from images import Image
from schema_check import COMMANDS
from support import BIN, ROOT, TestCase, kernfit, outcome, report, result

EXAMPLE = ROOT / "examples/liblookup.so"
VERSION_1 = ROOT / "tests/fixtures/overlay_v1"
LOG = "campus-sched: no accelerator was granted to job 77\n"


def causes(log, *arguments):
    return [each["cause"] for each in report("explain", *arguments, input=log)["findings"]]


class Version1(TestCase):
    def test_its_hardware_is_known(self):
        for gpu, expected in {
            "z100": ("Z100", "42.0", "jit", "900"),
            "10de:fff0": ("Z100", "42.0", "jit", "900"),
            "labcard": ("Campus Board", "6.1", "fails", None),
            "campus.large": ("Campus Board", "6.1", "fails", None),
        }.items():
            self.assertEqual(kernfit("check", EXAMPLE, "--gpu", gpu).returncode, 2)
            found = result(EXAMPLE, gpu, "--data", VERSION_1)
            target = found["target"]
            self.assertEqual(
                (target["gpu"], target["capability"], found["verdict"], found["oldest_driver"]),
                expected,
            )

    def test_its_build_is_known(self):
        project = self.project({"requirements.txt": "torch==42.0.0\n"})
        self.assertEqual(outcome(project, "a100"), "unknown not-checked")
        self.assertEqual(outcome(project, "a100", "--data", VERSION_1), "runs")
        self.assertEqual(outcome(project, "t4", "--data", VERSION_1), "fails no-code-for-gpu")

    def test_its_message_and_advice_are_given(self):
        self.assertEqual(causes(LOG), [])
        (found,) = report("explain", "--data", VERSION_1, input=LOG)["findings"]
        self.assertEqual(
            (found["cause"], found["summary"], found["fixes"]),
            ("gpu-hidden", "job 77 did not ask for a GPU", ["submit it again with --gpus 1"]),
        )
        self.assertIn("campus-run", kernfit("help", "no-driver", "--data", VERSION_1).stdout)

    def test_its_date_is_shown(self):
        for words in (["--version", "--data", VERSION_1], ["--data", VERSION_1, "--version"]):
            self.assertEqual(
                kernfit(*words).stdout.splitlines()[1:],
                [
                    "tables of 2031-02-03, up to CUDA 42.0 and driver 900",
                    f"with the overlay {VERSION_1}",
                ],
            )

    def test_line_ends_and_encodings_do_not_matter(self):
        def answers(folder):
            return [
                kernfit(*words, "--data", folder, input=LOG).stdout
                for words in (["matrix", EXAMPLE], ["explain"], ["help", "no-driver"])
            ]

        expected = answers(VERSION_1)
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            files = {
                file.name: file.read_text().replace("\n", "\r\n").encode(encoding)
                for file in VERSION_1.iterdir()
            }
            self.assertEqual(answers(self.project(files)), expected, encoding)


class Naming(TestCase):
    def test_it_may_stand_anywhere_or_come_from_the_variable(self):
        words = [EXAMPLE, "--gpu=labcard"]
        expected = kernfit("check", *words, "--data", VERSION_1).stdout
        self.assertIn("FAILS on Campus Board", expected)
        for run in (
            kernfit("--data", VERSION_1, "check", *words),
            kernfit(f"--data={VERSION_1}", "check", *words),
            kernfit("--data", VERSION_1, "--gpu=labcard", EXAMPLE),
            kernfit("--gpu=labcard", "--data", VERSION_1, EXAMPLE),
            kernfit("check", *words, env={"KERNFIT_DATA": str(VERSION_1)}),
            kernfit("check", *words, "--data", VERSION_1, env={"KERNFIT_DATA": "/absent"}),
        ):
            self.assertEqual((run.stdout, run.stderr), (expected, ""))

    def test_every_command_refuses_a_bad_table_that_it_would_not_read(self):
        bad = self.project({"images.toml": "[[system]]\nname = 'x'\n"})
        needed = {"diff": ["a", "b"], "flags": ["--for=nvcc"], "run": ["echo", "ran"]}
        for command in [*COMMANDS, "schema", "--version", None]:
            name, rest = [command] if command else [], needed.get(command, [])
            for words in ([*name, "--data", bad, *rest], ["--data", bad, *name, *rest]):
                run = kernfit(*words, input="")
                self.assertEqual(
                    (run.returncode, run.stdout, run.stderr),
                    (2, "", f"kernfit: {bad}/images.toml:1: python is missing\n"),
                    words,
                )

    def test_the_command_of_run_keeps_its_own_option(self):
        run = kernfit("--data", VERSION_1, "run", "echo", "--data", "mine")
        self.assertEqual((run.returncode, run.stdout), (0, "--data mine\n"))

    def test_a_bad_variable_is_named_and_can_be_set_aside(self):
        env = {"KERNFIT_DATA": "/absent"}
        self.assertEqual(
            kernfit("help", env=env).stderr,
            "kernfit: /absent: no such file or directory\n"
            "kernfit: KERNFIT_DATA names these tables; --data '' does without them.\n",
        )
        self.assertEqual(kernfit("help", "--data", "", env=env).returncode, 0)

    def test_only_tables_are_read(self):
        beside = {"README": "x", "gpus.toml~": "[", "._gpus.toml": "["}
        folder = self.project(beside | {"gpus.toml": ""})
        self.assertEqual(kernfit("help", "--data", folder).returncode, 0)
        self.assertEqual(kernfit("help", "--data", self.project({})).returncode, 0)
        self.assertIn("holds no table", kernfit("help", "--data", self.project(beside)).stderr)
        self.assertIn("not a directory", kernfit("help", "--data", EXAMPLE).stderr)


class Merging(TestCase):
    def data(self, name, text):
        return "--data", self.project({name: text})

    def test_a_copy_of_the_built_in_tables_changes_nothing(self):
        # It also holds those tables to all the checks that an overlay gets.
        logs = sorted((ROOT / "tests/logs").glob("*/*"))[::60]
        for words in (
            ["help"],
            ["matrix", BIN / "zstd_cuda12.so"],
            ["matrix", "examples/project"],
            ["fix", "examples/project", "--gpu=4090"],
            ["check", EXAMPLE, "--gpu=RTX 6000"],
            ["check", EXAMPLE, "--gpu=rtx 4091"],
            *(["explain", log] for log in logs),
        ):
            plain, overlaid = kernfit(*words), kernfit(*words, "--data", "data")
            self.assertEqual((overlaid.stdout, overlaid.stderr), (plain.stdout, plain.stderr))

    def test_a_row_replaces_the_one_with_its_identity(self):
        row = "gpu = [{ name = 'tesla t4', capability = '6.1', brand = 'tesla' }]"
        self.assertEqual(outcome(EXAMPLE, "t4"), "runs")
        data = self.data("gpus.toml", row)
        self.assertEqual(outcome(EXAMPLE, "t4", *data), "fails no-code-for-gpu")
        self.assertEqual(outcome(EXAMPLE, "a100", *data), "jit")

        project = self.project({"requirements.txt": "torch==2.4.1\n"})
        row = """build = [{ package = "torch", version = "2.4.1", cuda = "12.1", variant = "cu121",\
            platform = "linux/x86_64", default = true, archs = ["sm_90"] }]"""
        self.assertEqual(outcome(project, "t4"), "runs")
        data = self.data("builds_torch.toml", row)
        self.assertEqual(outcome(project, "t4", *data), "fails no-code-for-gpu")

    def test_a_new_row_outranks_the_built_in_ones(self):
        row = "gpu = [{ name = 'Rebadged', capability = '7.5', brand = 'tesla', pci = ['1eb8'] }]"
        found = result(EXAMPLE, "10de:1eb8", *self.data("gpus.toml", row))
        self.assertEqual(found["target"]["gpu"], "Rebadged")

        row = "signature = [{ text = ['CUDA error: out of memory'], weight = 'harmless' }]"
        log = "RuntimeError: CUDA error: out of memory\n"
        self.assertEqual(causes(log), ["out-of-memory"])
        self.assertEqual(causes(log, *self.data("signatures_harmless.toml", row)), [])

    def test_a_new_row_stays_behind_a_replacing_one(self):
        rows = """
            gpu = [
              { name = "Tesla T4", capability = "7.5", brand = "tesla", pci = ["1eb8"] },
              { name = "Rebadged", capability = "7.5", brand = "tesla", pci = ["1eb8"] },
            ]"""
        found = result(EXAMPLE, "10de:1eb8", *self.data("gpus.toml", rows))
        self.assertEqual(found["target"]["gpu"], "Tesla T4")

    def test_versions_are_sorted_in(self):
        row = (
            "[[architecture]]\ncapability = '{}'\ngeneration = 'New'\nexamples = 'X'\n"
            "first_toolkit = '11.8'\n"
        )
        data = self.data("architectures.toml", "".join(map(row.format, ["43.0", "7.9", "42.0"])))
        shown = re.findall(r" sm_(\d+) ", kernfit("matrix", EXAMPLE, *data).stdout)
        self.assertEqual(shown, sorted(shown, key=int))
        self.assertLess({"75", "79", "420", "430"}, set(shown))

        row = "toolkit = [{ version = '11.9', ptx = '7.8', linux_driver = '523' }]"
        words = ["check", EXAMPLE, "--gpu=t4", "--driver=cuda11.9"]
        self.assertEqual(kernfit(*words).returncode, 2)
        (found,) = report(*words, *self.data("toolkits.toml", row))["results"]
        self.assertEqual(found["target"]["driver"], "523")

    def test_a_new_package_is_judged_and_never_offered_for_its_namesake(self):
        data = self.data(
            "builds_other.toml",
            """
            [[build]]
            package = "torchsite"
            version = "1.7.1"
            cuda = "11.0"
            variant = "cu110"
            archs = ["sm_90"]

            [[build]]
            package = "sitekernels"
            version = "1.0"
            cuda = "12.1"
            default = true
            archs = ["sm_80"]
            """,
        )
        project = self.project({"requirements.txt": "sitekernels==1.0\n"})
        self.assertEqual(outcome(project, "t4", *data), "fails no-code-for-gpu")
        words = ["fix", self.project({"requirements.txt": "torch==1.7.1\n"}), "--gpu=h100"]
        self.assertEqual(report(*words, *data), report(*words))

    def test_an_image_is_read_again_for_other_tables(self):
        layer = {"usr/lib/libsite.so.1": EXAMPLE.read_bytes()}
        image = self.project(Image(layer).files())
        data = self.data("libraries.toml", "library = [{ name = 'SiteLib', stems = ['site'] }]")
        env = {"XDG_CACHE_HOME": str(self.folder / "cache")}
        for options, library in (((), None), (data, "SiteLib 1"), ((), None)):
            (file,) = report("inspect", image, *options, env=env)["files"]
            self.assertEqual(file["library"], library)
        self.assertTrue(list((self.folder / "cache").rglob("*.kernfit")))


if __name__ == "__main__":
    unittest.main()
