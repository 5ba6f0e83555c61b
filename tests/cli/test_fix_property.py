"""Generated projects keep all that the fix does not name, as other programs read them."""

import ast
import importlib.util
import json
import random
import re
import shlex
import unittest

from support import TestCase, kernfit

SEED = 14
TRIES_EACH = 12
OTHERS = [
    "requests==2.32.3",
    "my-lib==2.5.1",
    "pandas",
    "rich>=13",
    "tritonclient==3.1.0",
    "torchmetrics==1.4.0",
    "nvidia-cutlass==3.5.1.0",
    "nvidia-ml-py==12.560.30",
    "nvidia-cuda-nvcc-cu12==12.4.131",
]
NEEDS = ["triton==3.1.0", "nvidia-cublas-cu12==12.4.5.8", "nvidia-nccl-cu12==2.21.5"]
NAMED = re.compile(
    r"(torch|torchvision|triton|nvidia-(cublas|nccl)-cu12)(==[\w.+]+)?"
    r"|(--extra-index-url|--find-links)( \S+)?|https://download\.pytorch\.org/\S+"
)


class Writer:
    """Each method named for a file gives its text."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.comments = []

    def one(self, *choices):
        return self.random.choice(choices)

    def some(self, items):
        return self.random.sample(items, self.random.randint(0, min(len(items), 4)))

    def pins(self):
        pins = ["torch==2.5.1", *self.some(OTHERS), *self.some(NEEDS)]
        pins += self.one([], ["torchvision"], ["torchvision==0.20.1"])
        self.random.shuffle(pins)
        return pins

    def comment(self):
        if self.random.random() < 0.7:
            return ""
        text = self.one("it's needed", "triton==3.1.0", "[a, b]", "für 'x'")
        self.comments.append(f"# {len(self.comments)}: {text}")
        return "  " + self.comments[-1]

    def listed(self, items, indent, quotes=('"', "'")):
        """With commas, on one line or several."""
        text = self.one("", f"\n{indent}")
        for number, item in enumerate(items, 1):
            quote = self.one(*quotes)
            text += quote + item + quote
            if number < len(items) or self.one(True, False):
                text += "," + (self.comment() + f"\n{indent}" if self.one(True, False) else " ")
        return text

    def command(self, pins):
        words = [self.one("pip", "python3 -m pip", "uv pip"), self.one("install", '"install"')]
        words += self.some(["--no-cache-dir", "--timeout 60"])
        words += [self.one(f"'{pin}'", f'"{pin}"', shlex.quote(pin)) for pin in pins]
        text = words[0] + "".join(self.one(" ", " ", " \\\n    ") + word for word in words[1:])
        return self.one("", "apt-get install -y git && ") + text + self.one("", " && ls", "; ls")

    def steps(self):
        pins = self.pins()
        later = [pin for pin in pins if not pin.startswith("torch") and self.one(True, False)]
        return [step for step in ([pin for pin in pins if pin not in later], later) if step]

    def dockerfile(self):
        lines = ["FROM python:3.11", "ENV NAME=2.5.1"]
        for step in self.steps():
            listed = json.dumps(["pip", "install", *step], separators=(self.one(",", ", "), ":"))
            lines += [self.comment(), "RUN " + self.one(listed, *[self.command(step)] * 2)]
        return "\n".join([*lines, 'CMD ["python", "x.py"]'])

    def script(self):
        return "\n".join(
            ["set -e", *(self.command(s) + self.comment() for s in self.steps()), "ls"]
        )

    def requirements(self):
        return "\n".join(pin + self.comment() for pin in self.pins())

    def conda(self):
        text = "name: x\ndependencies:\n  - python=3.11\n  - pip:"
        if self.one(True, False):
            text += " [" + self.listed(self.pins(), "      ", ("", '"', "'")) + "]"
        else:
            for pin in self.pins():
                text += "\n    - " + self.one(pin, f'"{pin}"') + self.comment()
        return text + self.one("", "\n  - numpy\nvariables: {A: b}")

    def pyproject(self):
        tool = self.one("", "\n[tool.uv]\npackage = false", "\n[tool.ruff]\nline-length = 100")
        return f"[project]\nname = 'x'\ndependencies = [{self.listed(self.pins(), '  ')}]{tool}"

    def setup(self):
        return f"setup(name='x', install_requires=[{self.listed(self.pins(), '  ')}], zip_safe=0)"


def shell_words(line):
    words = shlex.shlex(line, posix=True, punctuation_chars=";&")
    words.whitespace_split = True
    return list(words)


def read_commands(text):
    lines = []
    for line in text.replace("\\\n", "").splitlines():
        name, _, rest = line.partition(" ")
        words = [name, *json.loads(rest)] if rest.startswith("[") else shell_words(line)
        if words:
            lines.append(words)
    # pip refuses to install nothing.
    for words in lines:
        if "pip" in words:
            arguments = re.split(" (?:&&|;) ", " ".join(words[words.index("pip") + 2 :]))[0]
            assert re.search(r"(^| )[a-z]", arguments), words
    return lines


def read_setup(text):
    return {k.arg: ast.literal_eval(k.value) for k in ast.parse(text).body[0].value.keywords}


def read_pyproject(text):
    import tomllib

    document = tomllib.loads(text)
    for added in ("index", "sources"):
        document.get("tool", {}).get("uv", {}).pop(added, None)
    return document


def read_conda(text):
    import yaml

    return yaml.safe_load(text)


def read_requirements(text):
    return list(filter(None, (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.split("\n"))))


def unnamed(value):
    if isinstance(value, dict):
        return {key: unnamed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [unnamed(x) for x in value if not (isinstance(x, str) and NAMED.fullmatch(x))]
    return value


class NothingLost(TestCase):
    def try_many(self, name, write, read):
        for number in range(TRIES_EACH):
            writer = Writer(f"{SEED} {name} {number}")
            before = write(writer) + writer.one("", "\n")
            line_end = writer.one("\n", "\n", "\r\n")
            with self.subTest(before):
                root = self.project({name: before.replace("\n", line_end).encode()})
                run = kernfit("fix", name, "--gpu=5090", "--write", cwd=root)
                written = (root / name).read_bytes().decode()
                after = written.replace("\r\n", "\n")
                self.assertRegex(after, r"torch==2\.[78]", run.stdout + run.stderr)
                self.assertEqual(unnamed(read(after)), unnamed(read(before)), after)
                self.assertNotRegex(str(read(after)), r"'(triton|nvidia-(cublas|nccl)-cu12)==")
                self.assertEqual("torchvision" in after, "torchvision" in before)
                for comment in writer.comments:
                    self.assertIn(comment, after)
                if "\n" in before:
                    self.assertEqual(after.replace("\n", line_end), written)

    def test_requirements(self):
        self.try_many("requirements.txt", Writer.requirements, read_requirements)

    def test_dockerfiles(self):
        self.try_many("Dockerfile", Writer.dockerfile, read_commands)

    def test_scripts(self):
        self.try_many("install.sh", Writer.script, read_commands)

    @unittest.skipUnless(importlib.util.find_spec("yaml"), "needs PyYAML")
    def test_conda_files(self):
        self.try_many("environment.yml", Writer.conda, read_conda)

    @unittest.skipUnless(importlib.util.find_spec("tomllib"), "needs Python 3.11")
    def test_pyproject(self):
        self.try_many("pyproject.toml", Writer.pyproject, read_pyproject)

    def test_setup_py(self):
        self.try_many("setup.py", Writer.setup, read_setup)


if __name__ == "__main__":
    unittest.main()
