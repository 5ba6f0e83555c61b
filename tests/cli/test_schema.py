"""The published JSON Schema. support.py holds the JSON of every test against it too."""

import copy
import json
import sys
import unittest

from schema_check import CAN_VALIDATE, COMMANDS, SCHEMA, SCHEMA_FILE, check_outputs, faults
from support import BIN, ROOT, SKIPPED, TestCase, kernfit, report

EXAMPLE = ROOT / "examples/liblookup.so"


def objects_in(value):
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value[:] if isinstance(value, list) else []:
        yield from objects_in(item)


class Schema(TestCase):
    def test_is_printed_and_is_valid(self):
        import jsonschema

        self.assertEqual(kernfit("schema").stdout, SCHEMA_FILE.read_text())
        jsonschema.Draft202012Validator.check_schema(SCHEMA)

    def test_covers_every_command(self):
        listed = kernfit("--help").stdout.partition("Subcommands:\n")[2].splitlines()
        names = {line.split()[0] for line in listed if line[:2] == "  " and line[2] != " "}
        self.assertEqual(names, {*COMMANDS, "schema"})

        env = self.stand_in_machine("Tesla T4,7,5,2")
        runs = {
            "check": [EXAMPLE],
            "diff": [EXAMPLE, BIN / "zstd_cuda12.so"],
            "matrix": [EXAMPLE],
            "inspect": [EXAMPLE, "--kernels"],
            "explain": ["examples/crash.log"],
            "fix": ["examples/project", "--gpu=4090"],
            "flags": ["--for=nvcc"],
            "verify": [EXAMPLE],
            "host": [],
            "help": [],
        }
        documents = {name: report(name, *words, env=env) for name, words in runs.items()}
        kernfit("run", "--report", self.folder / "saved", "false", env=env)
        documents["run"] = json.loads((self.folder / "saved").read_text())
        self.assertEqual(set(documents), set(COMMANDS))
        for command, document in documents.items():
            with self.subTest(command):
                self.assertEqual(faults(command, document), [])
                self.assertEqual(faults(command, document, is_strict=False), [])

    def test_only_the_strict_form_refuses_what_a_later_release_may_add(self):
        document = report("check", EXAMPLE, "--gpu=1080ti")
        for index in range(len(list(objects_in(document)))):
            later = copy.deepcopy(document)
            list(objects_in(later))[index]["novel"] = 1
            self.assertIn("'novel' was unexpected", faults("check", later)[0])
            self.assertEqual(faults("check", later, is_strict=False), [])
        document["results"][0]["findings"][0]["cause"] = "novel-cause"
        self.assertTrue(faults("check", document))
        self.assertEqual(faults("check", document, is_strict=False), [])

    def test_a_lost_key_or_a_wrong_type_fails_any_test(self):
        printed = kernfit("check", EXAMPLE, "--gpu=1080ti", "--json").stdout
        for old, new in (('"basis"', '"base"'), ('"6.1"', "6.1"), ('"fails"', '"fail"')):
            broken = printed.replace(old, new)
            self.assertTrue(faults("check", json.loads(broken), is_strict=False), new)
            with self.assertRaisesRegex(AssertionError, "breaks the schema"):
                check_outputs(["check"], broken, self.folder)


if __name__ == "__main__":
    if not CAN_VALIDATE:
        sys.exit(SKIPPED)
    unittest.main()
