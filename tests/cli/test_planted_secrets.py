"""A property: a secret planted anywhere in a project, a log or an image is in no output.

SEED and ROUNDS in the environment try other and more inputs.
"""

import base64
import json
import os
import random
import string
import sys
import unittest
import uuid

from images import Image
from secret_forms import ANNOUNCED, HINTED
from stand_ins import CODE
from support import TestCase, kernfit

SEED = int(os.environ.get("SEED", "20261229"))
ROUNDS = int(os.environ.get("ROUNDS", "1"))
FIX = ["fix", "--gpu=3090"]
CHECKS = [
    ["check", "--gpu=3090", "-v"],
    *(
        ["check", "--gpu=3090", "--format", each]
        for each in ("sarif", "github", "markdown", "html")
    ),
    ["check", "--gpu=3090", "--json"],
    ["check", "--gpu=3090", "--report", "report.json"],
    ["matrix"],
    ["inspect", "--json"],
    FIX,
    [*FIX, "--json"],
]
ADDRESSES = [
    "https://me:{}@corp.example/simple",
    "https://{}@corp.example/simple",
    "https://corp.example/t/{}/simple",
    "https://corp.example/priv/{}/simple",
    "https://corp.example/simple?token={}",
    "https://corp.example/a?Expires=1&Signature={}",
]
# Lines for each file. {s} is a secret, {a} an address with one, and {w} any other way to write one.
LINES = {
    "requirements.txt": [
        "--extra-index-url {a}",
        "--index-url {a}",
        "--find-links {a}",
        "-r {a}",
        "-c {a}",
        "-e git+{a}#egg=tool",
        "tool @ git+{a}",
        "torchvision @ {a}",
        "{a}",
        "# {w}",
        "{w}",
        "numpy ; {w}",
        "--no-such-option {a}",
        "{pad} {w} {pad}",
    ],
    "Dockerfile": [
        "ENV ANYTHING={s}",
        "ARG OTHER={s}",
        "ENV PIP_EXTRA_INDEX_URL={a}",
        "ENV API_TOKEN {s}",
        "RUN pip install -r {a}",
        "RUN pip install torchaudio==0.8.1 -i {a}",
        "RUN pip install git+{a}",
        "RUN pip install -r $FROM_ENV/r.txt",
        "RUN pip install -r https://corp.example/${{FROM_OPTION}}/r.txt",
        "RUN pip install torchvision==$FROM_OPTION",
        "RUN pip install torchaudio --index-url https://$FROM_ENV.corp.example",
        "RUN pip install '$FROM_ENV' \"$FROM_OPTION is no pin\"",
        "RUN conda install -c {a} cupy",
        "RUN {w}",
        "# {w}",
        "{w}",
    ],
    "environment.yml": [
        "channels: [ '{a}' ]",
        "variables: {{DB_PASS: {s}}}",
        "name: {s}",
        "# {w}",
        "broken: [ {a}",
    ],
    "pyproject.toml": [
        "optional-dependencies.a = ['tool @ {a}']",
        "urls.home = '{a}'",
        "password = '{s}'",
        "token = {s}",
        'api_key = "{s}',
        "# {w}",
    ],
}
FRAMES = {
    "requirements.txt": "{0}\ntorch==1.8.1\n{1}\n",
    "Dockerfile": "FROM python:3.8\nARG TV\nARG FROM_ENV\nARG FROM_OPTION\n"
    "{0}\nRUN pip install torch==${{TV:-1.8.1}}\n{1}\n",
    "environment.yml": "{0}\ndependencies: [python=3.8, pip: [torch==1.8.1]]\n{1}\n",
    "pyproject.toml": "[project]\nname = 'a'\n{0}\ndependencies = ['torch==1.8.1']\n{1}\n"
    "[[tool.uv.index]]\nname = 'corp'\nurl = '{2}'\n",
}
COMPOSE = """services:
  a:
    environment:
      SOMETHING: {}
    build:
      context: .
      args:
        LITERAL: {}
        TV: ${{TV}}
        FROM_ENV: ${{PLAIN}}
"""


def pairs(source):
    return "".join(
        source.choice(string.ascii_letters) + source.choice(string.digits)
        for _ in range(source.randint(8, 20))
    )


def in_hex(source):
    return source.randbytes(source.choice([16, 20, 24, 32])).hex()


def as_uuid(source):
    return str(uuid.UUID(bytes=source.randbytes(16), version=4))


def in_base64(source):
    return base64.b64encode(source.randbytes(source.randint(24, 48))).decode()


def in_base64_for_addresses(source):
    return base64.urlsafe_b64encode(source.randbytes(3 * source.randint(8, 16))).decode()


def letters(source):
    alphabet = source.choice([string.ascii_lowercase, string.ascii_letters])
    return "".join(source.choices(alphabet, k=source.randint(20, 32)))


IN_ADDRESSES = (pairs, in_hex, as_uuid, in_base64_for_addresses, letters)
KINDS = (*IN_ADDRESSES, in_base64)


class Planted(TestCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(SEED)
        self.secrets = []
        self.removals = 0

    def tearDown(self):
        self.assertGreater(self.removals, 0, "no output came near a secret")

    def secret(self, kinds=KINDS):
        self.secrets.append(self.random.choice(kinds)(self.random))
        return self.secrets[-1]

    def address(self):
        return self.random.choice(ADDRESSES).format(self.secret(IN_ADDRESSES))

    def words(self):
        form = self.random.choice([each for each in ANNOUNCED + HINTED if "\n" not in each])
        if form.startswith(("hf_", "ghp_", "sk-")):
            return form.format(self.secret([pairs]))
        return form.format(self.secret(IN_ADDRESSES if "://" in form else KINDS))

    def padding(self, most):
        return " ".join(["pad"] * self.random.randrange(most))

    def try_all(self, root, commands, **options):
        for command in commands:
            run = kernfit(*command, cwd=root, **options)
            self.assertIn(run.returncode, (0, 1, 2, 3))
            # What the command of `run` prints is its own.
            output = run.stdout + run.stderr
            if command[0] == "run":
                output = run.stderr.partition("kernfit: ")[2]
            if "--report" in command and (root / "report.json").exists():
                output += (root / "report.json").read_text()
            self.removals += output.count("[removed]")
            pieces = {each[at : at + 8] for each in self.secrets for at in range(len(each) - 7)}
            shown = [line for line in output.splitlines() if any(each in line for each in pieces)]
            self.assertEqual(shown, [], command)
        self.secrets.clear()

    def filled(self, line):
        return line.format(s=self.secret(), a=self.address(), w=self.words(), pad=self.padding(120))

    def test_in_a_project(self):
        cases = [(name, line) for name, lines in LINES.items() for line in lines]
        for number, (name, line) in enumerate(cases * ROUNDS):
            lines = [self.filled(line), self.filled("# {w}")]
            self.random.shuffle(lines)
            files = {name: FRAMES[name].format(*lines, self.address())}
            if name == "Dockerfile" and ("FROM_ENV" in line or self.random.random() < 0.5):
                files["compose.yml"] = COMPOSE.format(self.secret(), self.secret())
                files[".env"] = f"PLAIN={self.secret()}\nTV=1.8.1\nMORE={self.secret()}\n"
            option = f"--build-arg=FROM_OPTION={self.secret()}"
            # Each line meets the fullest report and the diff, and the other outputs in turn.
            chosen = [CHECKS[0], CHECKS[1 + number % (len(CHECKS) - 1)], [*FIX, "--write"]]
            commands = [[*each, ".", *[option] * (each[0] != "inspect")] for each in chosen]
            with self.subTest(files=files):
                self.try_all(self.project(files), commands)

    def test_in_a_log(self):
        messages = [
            "RuntimeError: CUDA error: no kernel image is available for execution on the device",
            "libcudnn.so.8: cannot open shared object file: No such file or directory",
            "CUDA error: the moon is full",
        ]
        wrappers = ["{}", "[rank0]: {}", "\x1b[31m{}\x1b[0m", "2026-01-02T03:04:05Z stderr F {}"]
        formats = [["-v"], ["--json"], ["--format=markdown"], ["--report", "report.json"]]
        show = [sys.executable, "-c", "import sys; sys.exit(open('log').read())"]
        for number in range(20 * ROUNDS):
            pieces = [self.padding(60), self.words(), self.padding(12)]
            pieces += [self.random.choice(messages), self.padding(50), self.words()]
            line = self.random.choice(wrappers).format(" ".join(pieces))
            log = json.dumps({"log": line + "\n", "stream": "stderr"}) if number % 4 == 0 else line
            commands = [["explain", "log", *self.random.choice(formats)]]
            commands.append(["run", "--report", "report.json", "--", *show])
            with self.subTest(log=log):
                self.try_all(self.project({"log": log + "\n"}), commands)

    def test_in_an_image(self):
        for number in range(6 * ROUNDS):
            image = Image({"app/tool.so": CODE["sm80 cuda13"]})
            config = json.loads(image.config)
            start = self.random.choice(["RUN ", f"RUN |1 ANYTHING={self.secret()} /bin/sh -c "])
            bare = self.secret([pairs, in_hex, as_uuid])
            step = f"{start}{self.words()} && use {bare} {self.padding(40)} {self.words()}"
            config["history"] = [{"created_by": step, "comment": self.words()}]
            config["config"] = {
                "Env": [f"ANYTHING={self.secret()}", f"PIP_INDEX_URL={self.address()}"],
                "Labels": {"note": self.words()},
                "Entrypoint": ["/app/tool.so", "--token", self.secret()],
            }
            image.config = json.dumps(config).encode()
            with self.subTest(step=step):
                root = self.project({"image.tar": image.saved()})
                self.try_all(
                    root,
                    [
                        [*each, "image.tar", *["--driver=535"] * (each[0] == "check")]
                        for each in CHECKS[number % 3 :: 3]
                    ],
                )


if __name__ == "__main__":
    unittest.main()
