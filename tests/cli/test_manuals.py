"""The man page and the completions, in the programs that read them."""

import os
import pty
import re
import select
import shutil
import signal
import sys
import tempfile
import unittest
from pathlib import Path

from installed import main, output, run
from support import KERNFIT, ROOT, kernfit, needs

sys.path.insert(0, str(ROOT / "packaging"))
import manuals

FOLDER = Path(tempfile.mkdtemp())
SHARE = FOLDER / "share"
COMMANDS = re.findall(r"^  ([a-z]+)  ", kernfit("--help").stdout, re.MULTILINE)
# What is typed before Tab, and what the last word then is.
CASES = [
    ("ins", "inspect"),
    ("--vers", "--version"),
    ("--stri", "--strict"),
    ("--gpu t4 --stri", "--strict"),
    ("check --stri", "--strict"),
    ("inspect --stri", "--stri"),
    ("inspect --kern", "--kernels"),
    ("check --preflight lib", "library.so"),
    ("check --format sa", "sarif"),
    ("check --format=sa", "--format=sarif"),
    ("explain --format sa", "sa"),
    ("flags --for to", "torch"),
    ("check lib", "library.so"),
    ("check fix lib", "library.so"),
    ("check --strict --gpu t4 lib", "library.so"),
    ("check --config lib", "library.so"),
    ("check --driver lib", "lib"),
    ("host lib", "lib"),
    ("diff old lib", "library.so"),
    ("run --pre", "--preflight"),
    ("run --report lib", "library.so"),
    ("run sha256s", "sha256sum"),
    ("run --report x -- sha256s", "sha256sum"),
    ("run -- cat lib", "library.so"),
    ("run cat --pre", "--pre"),
    ("help ptx-too", "ptx-too-new"),
]


def setUpModule():
    unittest.addModuleCleanup(shutil.rmtree, FOLDER)
    for name, member in manuals.generate(Path(KERNFIT)).items():
        (FOLDER / name).parent.mkdir(parents=True)
        (FOLDER / name).write_bytes(member.data)
    (FOLDER / "library.so").touch()


def options_of(command):
    return re.findall(r"^ +(?:-\w, *)?(--[\w-]+)", kernfit(command, "--help").stdout, re.MULTILINE)


class Completions(unittest.TestCase):
    maxDiff = None

    def press_tab_in(self, shell, set_up):
        """Types each case and Enter. In that shell, `kernfit` prints its last word."""
        pid, terminal = pty.fork()
        if pid == 0:
            os.chdir(FOLDER)
            variables = {"PATH": os.defpath, "TERM": "xterm", "HOME": str(FOLDER), "PS1": "ready> "}
            os.execve(shutil.which(shell[0]), shell, variables | {"HISTFILE": ""})
        self.addCleanup(os.waitpid, pid, 0)
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.kill, pid, signal.SIGKILL)

        def enter(keys):
            os.write(terminal, keys.encode() + b"\n")
            shown = ""
            while not (match := re.search(r"<<([^$]*?)>>.*ready> ", shown, re.DOTALL)):
                self.assertTrue(select.select([terminal], [], [], 60)[0], shown)
                shown += os.read(terminal, 65536).decode(errors="replace")
            return match[1]

        enter(f'{set_up}; kernfit() {{ echo "<<${{@: -1}}>>"; }}; kernfit up')
        self.assertEqual([(typed, enter(f"kernfit {typed}\t")) for typed, _ in CASES], CASES)

    def test_bash(self):
        self.press_tab_in(["bash", "--norc"], ". share/bash-completion/completions/kernfit")

    @needs("/usr/bin/dh_bash-completion")
    def test_bash_with_bash_completion(self):
        set_up = "XDG_DATA_DIRS=$PWD/share:/usr/share; . /usr/share/bash-completion/bash_completion"
        self.press_tab_in(["bash", "--norc"], set_up)

    @needs("zsh")
    def test_zsh(self):
        set_up = "fpath+=$PWD/share/zsh/site-functions; autoload compinit; compinit -uD"
        self.press_tab_in(["zsh", "-f"], set_up)

    @needs("fish")
    def test_fish(self):
        script = "source $argv[1]; for line in $argv[2..]; complete -C $line; echo '#'; end"
        lines = [f"kernfit {typed}" for typed, _ in CASES]
        lines += [f"kernfit {command} --" for command in COMMANDS]
        page = SHARE / "fish/vendor_completions.d/kernfit.fish"
        done = run("fish", "-N", "-c", script, page, *lines, cwd=FOLDER, env={"HOME": str(FOLDER)})
        self.assertEqual(done.stderr, "")
        offers = [re.findall(r"^\S+", part, re.MULTILINE) for part in done.stdout.split("#\n")]
        for (typed, expected), offered in zip(CASES, offers, strict=False):
            word = typed.split()[-1]
            fitting = [each for each in offered if each.startswith(word)]
            self.assertEqual(fitting or [word], [expected], typed)
        for command, offered in zip(COMMANDS, offers[len(CASES) : -1], strict=True):
            self.assertCountEqual(offered, options_of(command), command)


@needs("man")
class ManPage(unittest.TestCase):
    def test_has_every_command_with_its_options_and_every_cause(self):
        page = SHARE / "man/man1/kernfit.1"
        shown = run("man", "--warnings=w", "-l", page, env={"MANWIDTH": "200"})
        self.assertEqual(shown.stderr, "")
        parts = re.split(r"^   kernfit (\w+) \[", shown.stdout, flags=re.MULTILINE)
        self.assertEqual(parts[1::2], COMMANDS)
        for command, text in zip(COMMANDS, parts[2::2], strict=True):
            listed = re.findall(r"^ {7}(?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
            self.assertEqual(["--help", *listed], options_of(command))
        self.assertRegex(parts[2], r"--network-timeout SECONDS\s+How long .* stall; by default 10")
        self.assertIn("--build-arg NAME=VALUE", parts[2])
        self.assertRegex(parts[2], r"--format text\|json\|sarif")
        self.assertRegex(shown.stdout, r"(?s)\nCAUSES\n.*ptx-too-new")
        self.assertIn("kernfit - tells whether", output("lexgrog", page))


if __name__ == "__main__":
    main()
