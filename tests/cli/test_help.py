"""`kernfit help` and `--version`."""

import re
import unittest

from schema_check import SCHEMA
from support import KERNFIT, ROOT, TestCase, kernfit, report
from terminal import PROMPT, Terminal


class Help(TestCase):
    def test_every_cause_is_listed_and_explained(self):
        listed = re.findall(r"^  (\S+)", kernfit("help").stdout, re.MULTILINE)
        source = (ROOT / "src/model/cause.h").read_text()
        enumerators = re.findall(r"\bk[A-Z]\w+", re.search(r"class Cause .*?}", source, re.S)[0])
        causes = [re.sub(r"(?<=.)([A-Z])", r"-\1", each[1:]).lower() for each in enumerators]
        self.assertCountEqual(listed, causes)
        self.assertCountEqual(SCHEMA["$defs"]["cause"]["examples"], causes)
        for cause in causes:
            text = kernfit("help", cause).stdout
            self.assertRegex(
                text, rf"(?s)^{cause}: .*What you see\n  - .*What to do\n  - .*What not to do\n  - "
            )
            self.assertLessEqual(max(map(len, text.splitlines())), 80, cause)

    def test_the_commands_that_it_suggests_exist(self):
        remedies = "\n".join(
            each for cause in report("help")["causes"] for each in cause["remedies"]
        )
        suggested = re.findall(r"^kernfit ([a-z]+)(.*)", remedies, re.MULTILINE)
        self.assertGreater(len(suggested), 10)
        for command, rest in set(suggested):
            usage = report("help", command)["usage"]
            for option in re.findall(r" (-+[a-z][a-z-]*)", rest):
                self.assertIn(option, usage)

    def test_a_cause_may_be_pasted(self):
        plain = kernfit("help", "ptx-too-new").stdout
        for typed in ("[ptx-too-new]", " [ptx-too-new] ", "(`ptx-too-new`)", "PTX_TOO_NEW"):
            self.assertEqual(kernfit("help", typed).stdout, plain)
        (found,) = report("help", "[ptx-too-new]")["causes"]
        self.assertEqual(found["cause"], "ptx-too-new")

    def test_a_command_gets_its_usage(self):
        for command in ("check", "run", "help"):
            run = kernfit("help", command)
            self.assertEqual((run.returncode, run.stdout), (0, kernfit(command, "--help").stdout))
            self.assertIn(f"Usage: kernfit {command}", run.stdout)

    def test_a_typo_gets_the_nearest_names(self):
        for typed, hint in {
            "no-code-for-gup": "; did you mean no-code-for-gpu?",
            "chekc": "; did you mean check?",
            "library": "; did you mean library-missing or library-conflict?",
            "zzz": "",
        }.items():
            run = kernfit("help", typed)
            self.assertEqual((run.returncode, run.stdout), (2, ""))
            self.assertEqual(
                run.stderr,
                f'kernfit: no cause or command is called "{typed}"{hint}\n'
                "kernfit help lists the causes, and kernfit --help the commands.\n",
            )

    def test_a_fault_on_a_terminal_leads_to_it_once(self):
        terminal = Terminal(ROOT)
        self.addCleanup(terminal.close)
        for words, hints in {
            "check examples/liblookup.so --gpu t4 --gpu 1080ti --gpu p100": ["no-code-for-gpu"],
            "check examples/liblookup.so --gpu t4": [],
            "check examples/liblookup.so --gpu 1080ti | cat": [],
            "explain <<< 'CUDA error: out of memory'": ["out-of-memory"],
        }.items():
            terminal.enter(f"{KERNFIT} {words}")
            self.assertEqual(re.findall(r"kernfit help (\S+)", terminal.expect(PROMPT)), hints)


class Version(TestCase):
    def test_tells_how_recent_the_tables_are(self):
        date = re.search(r'^date = "(.*)"', (ROOT / "data/edition.toml").read_text(), re.M)[1]
        toolkits = (ROOT / "data/toolkits.toml").read_text()
        cuda, driver = re.findall(r'\nversion = "(.*?)".*?_driver = "(\d+)', toolkits, re.S)[-1]
        first, second = kernfit("--version").stdout.splitlines()
        self.assertRegex(first, r"^kernfit \d+\.\d+\.\d+$")
        self.assertEqual(second, f"tables of {date}, up to CUDA {cuda} and driver {driver}")


if __name__ == "__main__":
    unittest.main()
