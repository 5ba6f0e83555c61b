"""What the reports count and name, and what SARIF's readers need."""

import json
import unittest

from images import Image, members_of
from in_venv import InVenv
from stand_ins import CODE, compiler, link, skip_unless_amd64
from support import TestCase, kernfit, result


class Headlines(InVenv):
    def text(self, *options, subject=None):
        return kernfit("check", subject or self.venv.prefix, *options).stdout

    def triton(self):
        ptxas = compiler(self.venv.site / "triton/backends/nvidia/bin/ptxas", "12.4")
        self.venv.install("triton", "3.0.0", ptxas)

    def test_what_a_package_brings_is_no_further_failure(self):
        library = self.venv.nvidia(
            "nvidia-curand", "10.4.0.35", "cu13/lib/libcurand.so.10", code="sm80 cuda13"
        )
        self.venv.torch(code="sm80 cuda13", needs=[library], rpath=library.parent)
        self.venv.extension("other", code="sm80 cuda12")
        options = ("--gpu=a100", "--driver=535")
        failing = [
            part["name"]
            for part in result(self.venv.prefix, "a100", options[1])["parts"]
            if part["verdict"] == "fails"
        ]
        self.assertEqual(failing, ["torch", "nvidia-curand"])
        self.assertIn(": 1 of 2 GPU packages fails\n", self.text(*options))

    def test_a_package_is_not_fine_if_what_it_brings_fails(self):
        library = self.venv.nvidia(
            "nvidia-curand", "10.4.0.35", "cu13/lib/libcurand.so.10", code="sm80 cuda13"
        )
        self.venv.torch(code="sm80 cuda12", needs=[library], rpath=library.parent)
        self.venv.extension("other", code="sm80 cuda12")
        self.assertIn("\nFine: other 1.0\n", self.text("--gpu=a100", "--driver=535"))

    def test_the_total_is_the_same_on_every_gpu(self):
        self.venv.torch()
        self.triton()
        self.assertIn(": both GPU packages\n", self.text("--gpu=v100"))
        self.assertIn(": 1 of 2 GPU packages fails\n", self.text("--gpu=1080ti"))

    def test_a_compilers_fault_is_not_about_kernels(self):
        self.venv.torch()
        self.triton()
        self.assertIn(": 1 of 2 GPU packages works only in part\n", self.text("--gpu=5090"))

    def test_a_failing_program_that_does_not_count_is_named(self):
        self.venv.torch()
        tool = link(self.folder / "tool", program=True, code="sm80 cuda12")
        image = Image(members_of(self.venv.prefix, "opt/env") | {"usr/bin/tool": tool})
        subject = self.project(image.files())
        self.assertRegex(
            self.text("--gpu=v100", subject=subject),
            r"(?s)^RUNS.*\nNot counted: /usr/bin/tool \(fails\)\n$",
        )
        self.assertIn(
            "not counted: /usr/bin/tool (fails)",
            self.text("--gpu=v100", "--format=github", subject=subject),
        )
        self.assertNotIn("tool", self.text("--gpu=a100", subject=subject))


class Unknown(TestCase):
    def setUp(self):
        super().setUp()
        self.root = self.project(
            {"requirements.txt": "torch==2.5.1\ncupy-cuda12x==99.0\njax[cuda12]==99.0\n"}
        )

    def test_what_is_fine_is_said_beside_it(self):
        text = kernfit("check", ".", "--gpu=a100", cwd=self.root).stdout
        self.assertRegex(text, r"(?s)^UNKNOWN.*\nFine in requirements.txt: torch 2\.5\.1")

    def test_a_matrix_says_why_once(self):
        doubt = result(self.root, "a100")["findings"][0]
        self.assertEqual(doubt["verdict"], "unknown")
        self.assertEqual(kernfit("matrix", self.root).stdout.count(doubt["summary"]), 1)


class Projects(TestCase):
    def text(self, pins, *options):
        root = self.project({f"{name}/requirements.txt": pin + "\n" for name, pin in pins.items()})
        return kernfit("check", ".", "--gpu=5090", "--driver=580", *options, cwd=root).stdout

    def test_what_is_fine_is_named_by_its_path(self):
        text = self.text({"a": "torch==2.8.0", "b": "torch==2.8.0", "c": "torch==2.5.1"})
        self.assertIn("\nFine: a/requirements.txt and b/requirements.txt\n", text)

    def test_one_fault_of_many_declarations_is_told_once(self):
        pins = dict.fromkeys("abc", "torch==2.5.1")
        text = self.text(pins)
        self.assertEqual(text.count("[no-code-for-gpu]"), 1)
        self.assertIn("also     b/requirements.txt:1 and c/requirements.txt:1 (-v", text)
        self.assertEqual(self.text(pins, "-v").count("[no-code-for-gpu]"), 3)

    def test_what_is_not_checked_is_not_called_a_gpu_part(self):
        text = self.text({"a": "some-unknown-tool", "b": "another-unknown-tool"})
        self.assertIn("driver 580: 2 of 2 parts are not fully checked\n", text)

    def test_a_diff_with_an_unknown_side_is_unknown(self):
        unknown = self.project({"requirements.txt": "some-unknown-tool\n"})
        plain = self.project({"requirements.txt": "numpy\n"})
        for pair in ((plain, unknown), (unknown, plain)):
            run = kernfit("diff", *pair)
            self.assertEqual(run.returncode, 3)
            self.assertRegex(run.stdout, r"\nunknown +sm_80 ")


class Sarif(TestCase):
    def run_of(self, root, *options):
        run = kernfit("check", ".", "--format=sarif", *options, cwd=root)
        return json.loads(run.stdout)["runs"][0]

    def test_a_finding_about_the_machine_has_a_location(self):
        for files, wanted in (
            ({"requirements.txt": "numpy\ntorch==2.8.0\n"}, "requirements.txt"),
            ({"a.so": CODE["sm70 cuda12"].read_bytes()}, "./a.so"),
        ):
            results = self.run_of(self.project(files), "--gpu=5090", "--driver=535")["results"]
            places = {
                each["ruleId"]: each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
                for each in results
            }
            self.assertEqual(places["driver-lacks-gpu"], wanted)

    def test_only_what_would_be_a_link_is_escaped(self):
        for name, shown in (("a\\b[c].so", "a\\b[c].so"), ("[a\\](1).so", r"\[a\\\](1).so")):
            root = self.project({name: CODE["sm80 cuda12"].read_bytes()})
            (found,) = self.run_of(root, "--gpu=v100")["results"]
            self.assertTrue(found["message"]["text"].startswith(shown + " has no code"))

    def test_an_accepted_finding_is_no_result(self):
        root = self.project(
            {
                "a.so": CODE["sm80 cuda12"].read_bytes(),
                "kernfit.toml": '[[accept]]\ncause = "no-code-for-gpu"\nreason = "Not used"\n',
            }
        )
        run = self.run_of(root, "--gpu=v100")
        self.assertEqual(run["results"], [])
        (accepted,) = run["properties"]["accepted"]
        self.assertIn("Not used", accepted["suppressions"][0]["justification"])

    def test_a_declared_compiler_stands_at_its_line(self):
        conda = "channels: [pytorch]\ndependencies:\n- pytorch=1.9\n- cudatoolkit=11.1\n"
        root = self.project({"environment.yml": conda})
        run = kernfit("check", ".", "--gpu=4090", "--format=sarif", cwd=root)
        (found,) = (
            each
            for each in json.loads(run.stdout)["runs"][0]["results"]
            if each["ruleId"] == "compiler-too-old"
        )
        self.assertEqual(
            found["locations"][0]["physicalLocation"],
            {"artifactLocation": {"uri": "environment.yml"}, "region": {"startLine": 3}},
        )


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
