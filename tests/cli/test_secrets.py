"""No secret reaches any output, and nothing else is taken for one."""

import json
import shutil
import subprocess
import sys
import unittest

from secret_forms import ANNOUNCED, HARMLESS, HINTED
from stand_ins import CODE
from support import ROOT, TestCase, kernfit, needs, report

SECRET = "FAKEs3cr3t"
ERROR = "RuntimeError: CUDA error: out of memory"
FORMATS = ("text", "sarif", "github", "markdown", "html")
DOCKERFILE = "FROM python:3.8\nARG TV\nRUN pip install torch==$TV\n"
INSTALL = "RUN pip install torch==1.8.1\n"
CONDA = "dependencies: [pip: [torch==1.8.1]]\n"
COMPOSE = "services:\n  a:\n    build:\n      context: .\n      args:\n        {0}: ${{{1}}}\n"


def quoted(words):
    return kernfit("explain", input=f"cmd {words} {ERROR}\n").stdout


class Logs(TestCase):
    def test_an_announced_secret_goes_whatever_it_looks_like(self):
        for form in ANNOUNCED:
            for secret in ("swordfish", SECRET):
                with self.subTest(form.format(secret)):
                    text = quoted(form.format(secret))
                    self.assertNotIn(secret, text)
                    self.assertRegex(text, r"\[removed\].* " + ERROR)

    def test_a_hint_is_enough_for_one_that_looks_made_up(self):
        for form in HINTED:
            with self.subTest(form):
                text = quoted(form.format(SECRET))
                self.assertNotIn(SECRET, text)
                self.assertRegex(text, r"\[removed\].* " + ERROR)

    def test_the_words_of_the_field_stay(self):
        for words in HARMLESS:
            with self.subTest(words):
                self.assertIn(f"{words} {ERROR}", quoted(words))

    def test_a_password_that_begins_like_a_variable(self):
        self.assertNotIn("abc", quoted("PASSWORD=$abc"))
        self.assertIn("PASSWORD=$db_password", quoted("PASSWORD=$db_password"))

    def test_a_plain_password_that_recurs(self):
        self.assertNotIn("swordfish", quoted("password=swordfish; swordfish was refused"))
        log = f"user admin, tiger, in tigers {ERROR}\n"
        shown = kernfit("explain", input=log, env={"DB_PASSWORD": "tiger"}).stdout
        self.assertIn("user admin, [removed], in tigers", shown)
        shown = kernfit("explain", "--json", input=log, env={"DB_PASSWORD": "cause"}).stdout
        self.assertNotIn("[removed]", shown)

    def test_a_password_that_recurs_far_from_its_login(self):
        filler = "".join(f"epoch {number} is done\n" for number in range(2000))
        for first in ("fetching https://bob:swordfish@example.org/a", "PASSWORD=swordfish"):
            for between in ("", filler):
                log = f"{first}\n{between}with swordfish: {ERROR}\n"
                self.assertIn("with [removed]", kernfit("explain", input=log).stdout)

    def test_keys_are_in_no_format(self):
        log = f"cmd SECRET_KEY={SECRET} private_key={SECRET} --wandb-key={SECRET} failed: {ERROR}\n"
        saved = self.folder / "report.json"
        for options in (["-v"], ["--json"], ["--format=markdown"], ["--report", saved]):
            run = kernfit("explain", *options, input=log)
            self.assertEqual(run.stdout.count("[removed]"), 3)
            self.assertNotIn("FAKE", run.stdout + run.stderr)
        self.assertNotIn("FAKE", saved.read_text())

    def test_a_cut_between_a_name_and_its_secret(self):
        for gap in range(20, 60, 3):
            text = quoted(f"{'word ' * 60}--password swordfish {'x' * gap}")
            self.assertIn("... ", text)
            self.assertNotIn("fish", text)

    def test_a_message_after_a_json_record_is_read_without_it(self):
        text = kernfit("explain", input='{"password": "FAKE words"} ' + ERROR).stdout
        self.assertIn(f"line 1   {ERROR}\n", text)
        self.assertNotIn("FAKE", text)

    def test_names_and_folders_go_from_markdown_alone(self):
        self.assertIn("/home/mkaye/x.py on 10.1.2.3", quoted("/home/mkaye/x.py on 10.1.2.3"))

    def test_run_passes_the_output_on_and_keeps_its_own_report_clean(self):
        code = f"import os, sys; sys.exit(f'{{sys.argv[2]}} {{os.environ[\"DB_PASS\"]}} {ERROR}')"
        saved = self.folder / "report.json"
        command = [sys.executable, "-c", code, "--token", SECRET]
        run = kernfit("run", "--report", saved, "--", *command, env={"DB_PASS": "FAKEpa55w0rd"})
        theirs, _, ours = run.stderr.partition("\nkernfit: ")
        self.assertEqual(theirs, f"{SECRET} FAKEpa55w0rd {ERROR}\n")
        for text in (ours, saved.read_text()):
            self.assertIn(f"[removed] [removed] {ERROR}", text)
            self.assertNotIn("FAKE", text)


class Errors(TestCase):
    def test_a_command_line_that_is_refused(self):
        for arguments in (
            ["check", f"--token={SECRET}"],
            ["check", ".", "--gpu=t4", "--build-args", f"TOKEN={SECRET}"],
            ["check", f"ftp://me:{SECRET}@127.0.0.1/a.whl", "--gpu=t4"],
            ["check", f"docker://me:{SECRET}@127.0.0.1:1/a", "--gpu=t4"],
            ["run", "--", f"HF_TOKEN={SECRET}", "python"],
        ):
            with self.subTest(arguments):
                run = kernfit(*arguments, cwd=self.folder)
                self.assertIn("kernfit: ", run.stderr)
                self.assertNotIn(SECRET, run.stdout + run.stderr)


class Projects(TestCase):
    def assert_in_no_format(self, root, subject, named):
        for options in (["--json"], *(["-v", "--format", each] for each in FORMATS)):
            run = kernfit("check", subject, "--gpu=3090", *options, cwd=root)
            self.assertNotIn("FAKE", run.stdout + run.stderr)
            self.assertIn(named, run.stdout + run.stderr)

    def test_a_token_that_a_variable_carries(self):
        install = "RUN pip install torch==2.5.1 -r https://${TOK}@git.corp.example/r.txt\n"
        root = self.project(
            {
                ".env": f"GH_TOKEN={SECRET}\n",
                "compose.yml": COMPOSE.format("TOK", "GH_TOKEN"),
                "Dockerfile": "FROM python:3.11\nARG TOK\n" + install,
            }
        )
        self.assert_in_no_format(root, ".", "git.corp.example")

    def test_a_token_in_the_path_of_an_include(self):
        root = self.project({"requirements.txt": "-r https://x.example/0a1b2c3d4e5fFAKE/r.txt\n"})
        self.assert_in_no_format(root, ".", "x.example")

    def test_a_folder_named_like_a_setting(self):
        root = self.project({"key=run2024a/requirements.txt": "torch==1.8.1\n"})
        self.assert_in_no_format(root, ".", "run2024a/requirements.txt")

    def test_a_file_outside_the_project_is_named_and_not_quoted(self):
        root = self.project(
            {"out/notes.txt": "my FAKE diary\n", "p/requirements.txt": "-r ../out/notes.txt\n"}
        )
        self.assert_in_no_format(root, "p", "notes.txt")


class Clusters(TestCase):
    def test_the_selector_is_whole(self):
        label = "karpenter.k8s.aws/instance-gpu-name"
        nodes = [
            {
                "metadata": {"name": gpu, "labels": {label: gpu}},
                "status": {"capacity": {"nvidia.com/gpu": "1"}},
            }
            for gpu in ("a100", "v100")
        ]
        root = self.project({"nodes": json.dumps({"items": nodes})})
        arguments = ["check", CODE["sm80 cuda12"], "--targets", root / "nodes"]
        wanted = f'{{key: {label}, operator: In, values: ["a100"]}}'
        self.assertIn(wanted, kernfit(*arguments).stdout)
        self.assertIn(wanted, report(*arguments)["cluster"]["kubernetes"])


class Diffs(TestCase):
    def fix(self, files):
        """The diff, the project, and its files as --write leaves them."""
        root, written = self.project(files), self.project(files)
        text = kernfit("fix", ".", "--gpu=3090", cwd=root).stdout
        diff = report("fix", ".", "--gpu=3090", cwd=root)["diff"]
        after = kernfit("fix", ".", "--gpu=3090", "--write", cwd=written).stdout
        self.assertNotIn("FAKE", text + diff + after)
        self.assertNotEqual(self.contents(written), self.contents(root))
        return diff, root, self.contents(written)

    def contents(self, root):
        return {path.name: path.read_bytes() for path in root.iterdir()}

    def applied(self, tool, diff, root):
        copy = shutil.copytree(root, self.project({}), dirs_exist_ok=True)
        subprocess.run(
            tool.split(), input=diff.encode(), cwd=copy, capture_output=True, check=False
        )
        return self.contents(copy)

    @needs("git", "patch")
    def test_of_an_env_file_only_the_changed_line_is_shown(self):
        for before, after in ((1, 1), (0, 2), (2, 0), (5, 5)):
            settings = "A=FAKE\n" * before + "TV=1.8.1\n" + "B=FAKE\n" * after
            diff, root, wanted = self.fix(
                {
                    ".env": settings,
                    "compose.yml": COMPOSE.format("TV", "TV"),
                    "Dockerfile": DOCKERFILE,
                }
            )
            self.assertIn("-TV=1.8.1\n", diff)
            self.assertEqual(wanted[".env"].count(b"FAKE"), before + after)
            self.assertEqual(self.applied("patch -p1", diff, root), wanted)
            git = "git apply --unidiff-zero" if after else "git apply"
            self.assertEqual("--unidiff-zero" in diff, after > 0)
            self.assertEqual(self.applied(git, diff, root), wanted)

    @needs("git", "patch")
    def test_context_stops_short_of_a_secret(self):
        for line in (f"ENV LICENCE={SECRET}", "ARG DB_PASS=FAKE", f"RUN echo {SECRET} > /x"):
            for place in range(7):
                lines = [f"RUN step {n}" for n in range(7)]
                lines.insert(3, "RUN pip install torch==1.8.1")
                lines.insert(place, line)
                with self.subTest(line, place=place):
                    text = "\n".join(["FROM python:3.8", *lines, ""])
                    diff, root, wanted = self.fix({"Dockerfile": text})
                    self.assertEqual(self.applied("patch -p1", diff, root), wanted)
                    git = "git apply --unidiff-zero" if place == 4 else "git apply"
                    self.assertEqual(self.applied(git, diff, root), wanted)

    @needs("patch")
    def test_a_plain_word_is_no_context_where_it_could_be_a_secret(self):
        for line in (
            "ARG LIC=FAKE",
            "ENV LIC FAKE",
            'ENV A=1 LIC="two FAKE"',
            "ENV LIC \\\n  FAKE",
            "ARG NEXUS=bob:FAKE",
            'RUN echo "machine h login bob password FAKE" > ~/.netrc',
            "RUN echo FAKE > /x",
            "RUN tool login \\\n  FAKE",
            "RUN tool add bob:FAKE",
            "RUN curl https://x.example/FAKE/get",
            "RUN curl https://me:12/FAKE@x.example/simple",
            "RUN use FAKEabcdefghijklmnopqrstuvw",
            "COPY <<EOF /root/.netrc\nFAKE\nEOF",
            "# the password for staging is FAKE",
        ):
            with self.subTest(line):
                text = f"FROM python:3.8\n{line}\nRUN pip install torch==1.8.1\n{line}\n"
                diff, root, wanted = self.fix({"Dockerfile": text})
                self.assertEqual(self.applied("patch -p1", diff, root), wanted)

    def test_a_variable_of_a_conda_environment(self):
        for variables in ("  WANDB: FAKE", "  WANDB: |\n    FAKE", "  tokens:\n    - FAKE"):
            self.fix({"environment.yml": f"variables:\n{variables}\n{CONDA}"})

    @needs("git")
    def test_git_applies_the_diff_of_ordinary_files(self):
        pins = [
            "tokenizers==0.13.3",
            "google-auth",
            "passlib[bcrypt]>=1.7,<2  # for the demo",
            'pywin32==306 ; sys_platform == "win32"',
            "tool @ git+https://github.com/a/b.git@" + "0a1b" * 10,
            "--extra-index-url https://x.example/simple",
            "# Plotting",
            "",
        ]
        steps = [
            "COPY --chown=app:app . /app",
            'CMD ["python", "app.py"]',
            "ENV PATH=/opt/conda/bin:$PATH LANG=C.UTF-8",
            "RUN apt-get update && apt-get install -y git",
        ]
        for files in (
            *({"requirements.txt": f"torch==1.8.1\n{each}\nnumpy\n"} for each in pins),
            *({"Dockerfile": f"FROM python:3.8\n{INSTALL}{each}\n"} for each in steps),
            {"Dockerfile": (ROOT / "examples/project/Dockerfile").read_text()},
        ):
            with self.subTest(files):
                root = self.project(files)
                diff = report("fix", ".", "--gpu=3090", "--write", cwd=root)["diff"]
                self.assertRegex(diff, "^--- ")
                applied = self.applied("git apply", diff, self.project(files))
                self.assertEqual(applied, self.contents(root))

    def test_a_value_in_a_table_or_list(self):
        for line in ("a = { wandb = 'FAKE' }", "a = ['FAKE']", "a = 'FAKE'"):
            self.fix({"pyproject.toml": f"[project]\ndependencies = ['torch==1.8.1']\n{line}\n"})

    def test_a_changed_address_of_an_env_file(self):
        install = "FROM python:3.8\nARG I\nRUN pip install torch==1.12.1 -i $I\n"
        files = {".env": "I=https://x.example/FAKE/whl/cu102\n", "Dockerfile": install}
        diff = self.fix(files | {"compose.yml": COMPOSE.format("I", "I")})[0]
        self.assertIn("-I=https://[removed]/cu102\n", diff)

    @needs("git")
    def test_a_file_with_cr_line_ends_and_no_secret(self):
        diff, root, wanted = self.fix({"requirements.txt": b"numpy\rtorch==1.8.1\r"})
        self.assertEqual(self.applied("git apply", diff, root), wanted)

    def test_a_value_of_several_lines(self):
        text = "variables:\n  SSH_KEY: |\n    FAKE\n    FAKE\n"
        text += "dependencies:\n  - pip:\n    - torch==1.8.1\n"
        self.assertIn("@@\n dependencies:\n", self.fix({"environment.yml": text})[0])

    def test_versions_digests_and_variables_are_context(self):
        lines = [
            "ARG COMMIT=0a1b2c3d4e5f",
            "ENV HF_HOME=${HOME}/hf FLAVOUR=py3-cu121-ubuntu22",
            "RUN pip install torch==1.8.1",
            "RUN sh Miniconda3-py38_4.12.0-Linux-x86_64.sh",
            "ENV MAX_JOBS=4 DEBIAN_FRONTEND=noninteractive",
        ]
        diff = self.fix({"Dockerfile": "\n".join(["FROM python:3.8", *lines, ""])})[0]
        self.assertIn("@@ -1,6 +1,6 @@", diff)

    @needs("git", "patch")
    def test_a_changed_line_with_a_secret_is_for_write_alone(self):
        line = "RUN DB_PASS=FAKE pip install torch==1.8.1\n"
        pins = "# DB_PASS=FAKE\nnumpy\ntorch==1.8.1\n"
        for files in (
            {"Dockerfile": "FROM python:3.8\n" + line},
            {"requirements.txt": pins.encode("utf-16")},
            {"requirements.txt": pins.replace("\n", "\r").encode()},
        ):
            diff, root, wanted = self.fix(files)
            self.assertIn("only --write can apply it", diff)
            self.assertRegex(diff, r"\n-.*torch==1\.8\.1")
            self.assertIn(b"DB_PASS=FAKE", b"".join(wanted.values()).replace(b"\0", b""))
            for tool in ("patch -p1", "git apply --unidiff-zero"):
                self.assertEqual(self.applied(tool, diff, root), self.contents(root))


if __name__ == "__main__":
    unittest.main()
