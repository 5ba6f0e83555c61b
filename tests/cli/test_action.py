"""The script of the GitHub Action, and the command of the pre-commit hooks."""

import json
import re
import shutil
from pathlib import Path

from installed import main, run
from stand_ins import write
from support import KERNFIT, ROOT, TestCase

ACTION = (ROOT / "action.yml").read_text()
EXAMPLE = ROOT / "examples/liblookup.so"


class Action(TestCase):
    def step(self, name, root=ROOT, **inputs):
        """Runs a step's line of action.yml, with the variables that it sets there."""
        (step,) = [each for each in ACTION.split("\n    - ") if f'action.sh" {name}' in each]
        defaults = re.findall(r'  (\w+):\n.*\n    default: "?([^"\n]*)', ACTION)
        values = dict(defaults) | {"binary": str(Path(KERNFIT).absolute())} | inputs
        variables = {
            variable: values[key] for variable, key in re.findall(r"(\w+): \S+ inputs\.(\w+)", step)
        }
        outputs, self.summary = write(self.folder / "outputs"), write(self.folder / "summary")
        variables |= {
            "GITHUB_ACTION_PATH": str(root),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_STEP_SUMMARY": str(self.summary),
            "RUNNER_TEMP": str(self.folder),
        }
        self.workspace = self.folder / "workspace"
        self.workspace.mkdir(exist_ok=True)
        line = re.search("run: '(.*)'", step)[1]
        done = run("bash", "-eo", "pipefail", "-c", line, env=variables, cwd=self.workspace)
        self.outputs = dict(row.split("=", 1) for row in outputs.read_text().splitlines())
        return done

    def report(self):
        return json.loads(Path(self.outputs["report"]).read_text())

    def test_the_promises_of_the_project_decide(self):
        self.copy("sm80.so", "workspace/libops.so")
        write(self.folder / "workspace/kernfit.toml", 'gpus = ["t4"]')
        done = self.step("check")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stdout, "::error .*libops.so has no code")
        self.assertIn("has no code", self.summary.read_text())
        self.assertEqual(self.report()["verdict"], "fails")
        write(self.folder / "workspace/other.toml", 'gpus = ["a100"]')
        self.assertEqual(self.step("check", config="other.toml").returncode, 0)

    def test_inputs_are_lines_and_patterns_but_never_code(self):
        names = ["dist/a b.so", "dist/deep/c.so", "--help", "$(touch ran); `touch ran`", "x[1].so"]
        for name in names:
            write(self.folder / "workspace" / name).write_bytes(
                EXAMPLE.read_bytes() + name.encode()
            )
        subjects = "\r\n".join(["  dist/**/*.so", "", *names[2:], ""])
        done = self.step("check", subjects=subjects, gpus="RTX 2080\nv100\n", driver="535")
        self.assertEqual(done.returncode, 0, done.stderr)
        results = self.report()["results"]
        self.assertEqual([each["target"]["capability"] for each in results], ["7.5", "7.0"])
        self.assertEqual((results[0]["target"]["driver"], len(results[0]["parts"])), ("535", 5))
        for key in ("subjects", "gpus", "driver", "config", "strict", "binary"):
            done = self.step("check", **{"gpus": "t4", key: '"; touch ran; "$(touch ran)'})
            self.assertEqual(done.returncode, 2, key)
        self.assertFalse((self.workspace / "ran").exists())
        self.assertNotRegex(ACTION, r"run: (\||>|.*\$\{\{)")

    def test_nothing_passes_unchecked(self):
        unmatched = self.step("check", subjects="dist/*.whl", gpus="t4")
        self.assertEqual(unmatched.returncode, 2)
        self.assertIn("dist/*.whl: no such file", unmatched.stderr)
        self.assertEqual(self.step("check", subjects="\n", gpus="t4").returncode, 2)
        slow = {"subjects": str(EXAMPLE), "gpus": "h100"}
        self.assertEqual(self.step("check", **slow).returncode, 0)
        self.assertEqual(self.step("check", **slow, strict="true").returncode, 1)

    def test_the_key_of_the_cache_follows_the_sources_and_not_their_place(self):
        keys = []
        for change in ("tests/a.py", "build/junk", "data/gpus.toml", "src/cli/main.cc"):
            root = self.project({change: "changed"})
            shutil.copytree(ROOT / "packaging", root / "packaging")
            self.assertEqual(self.step("locate", root).returncode, 0)
            keys.append(self.outputs["key"])
        self.assertEqual((keys[0], len(set(keys))), (keys[1], 3))


class Hooks(TestCase):
    def test_each_judges_the_project(self):
        hooks = (ROOT / ".pre-commit-hooks.yaml").read_text()
        commands = re.findall(r"entry: kernfit (.*)\n  args: \[(.*)\]", hooks)
        self.assertEqual(len(commands), 2)
        for gpu, status in (("t4", 0), ("5090", 1)):
            files = {"requirements.txt": "torch==2.4.1", "kernfit.toml": f'gpus = ["{gpu}"]'}
            for command in commands:
                done = run(Path(KERNFIT).absolute(), *command, cwd=self.project(files))
                self.assertEqual(done.returncode, status, done.stdout + done.stderr)


if __name__ == "__main__":
    main()
