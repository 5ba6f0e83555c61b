"""Every bad row of an overlay is reported at once, by file and line."""

import unittest

from support import TestCase, kernfit

GPU = "name = 'X', brand = 'tesla'"
CHIP = "generation = 'G', examples = 'E', first_toolkit = '12.0'"
ADVICE = "like = 'gpu-hidden', summary = 's'"

# By file and array: each row, with its problem.
BAD_ROWS = {
    ("gpus", "gpu"): {
        GPU: "capability is missing",
        f"{GPU}, capabilty = '8.6'": "capabilty is no key of [[gpu]]; did you mean capability?",
        f"{GPU}, capability = 8.6": "capability must be text in quotes",
        f"{GPU}, capability = '86'": 'capability has the invalid value "86"',
        f"{GPU}, capability = '7.7'": "capability 7.7 is not in architectures.toml",
        f"{GPU}, capability = '8.0', pci = '20b0'": "pci must be a list",
        f"{GPU}, capability = '8.6', pci = [2684]": "pci must list text in quotes",
        f"{GPU}, capability = '8.9', pci = ['0x2684']": 'pci has the invalid value "0x2684"; '
        "it must be four hexadecimal digits in lower case, like 20b0",
        f"{GPU}, capability = '9.0', source = 'me'": "source must list text in quotes",
        "name = 5, capability = '8.6'": "name must be text in quotes",
        "name = '', capability = '8.6'": "name is empty",
        r'name = "\u001b[2J"': "name holds a control character; "
        "write a backslash within 'single quotes'",
    },
    ("architectures", "architecture"): {
        f"capability = '42.0', {CHIP}, tegra = 'yes'": "tegra must be true or false",
        f"capability = '42.1', {CHIP}, last_cuda = '12.4'": "last_cuda is only for a row with "
        "tegra",
        f"capability = '42.2', {CHIP}, last_toolkit = '11.0'": "last_toolkit is below "
        "first_toolkit",
        f"capability = '42.3', {CHIP}, last_driver = '470'": "last_driver is too old for "
        "first_toolkit, by toolkits.toml",
    },
    ("toolkits", "toolkit"): {
        "version = '42.0', ptx = '1.0', linux_driver = '999'": "ptx is out of order with that of "
        "CUDA 13.5",
        "version = '11.9', ptx = '7.8', linux_driver = '520'": "linux_driver must be of another "
        "branch than that of CUDA 11.8, ascending with the version",
    },
    ("builds_torch", "build"): {
        "package = 'torch', version = '42.0'": "cuda is missing",
        "package = 'torch', version = '42.1', archs = ['8.6']": 'archs has the invalid value "8.6"',
    },
    ("builds_other", "cuda_jl"): {
        "from = '42', toolkits = ['x']": 'toolkits has the invalid value "x"',
        "toolkits = ['12.0']": "from is missing",
    },
    ("images", "cuda_image"): {
        "version = '42', systems = ['ubuntu22.04']": 'version has the invalid value "42"; '
        "it must be like 12.4.1",
    },
    ("frameworks", "framework"): {
        "name = 'A', packages = ['a'], extends = 'A'": "extends names a framework that extends "
        "another",
        "name = 'B', packages = ['b'], extends = 'C'": "extends is not in frameworks.toml",
        "name = 'JAX'": "packages is missing",  # which must not fault the rows that refer to it
    },
    ("features", "feature"): {"framework = 'D', name = 'n'": "framework is not in frameworks.toml"},
    ("library_limits", "limit"): {
        "library = 'E', reason = 'r', fix = 'f'": "library is not in libraries.toml",
    },
    ("libraries", "library"): {
        "name = 'F', static_marker = 'ab'": 'static_marker has the invalid value "ab"; '
        "it must be 4 to 64 characters",
    },
    ("log_facts", "placeholder"): {
        "names = ['a'], regex = '(x'": "regex is invalid: missing ): (x",
        "names = ['b'], regex = '(?P<c>x)?'": "regex must not name its groups",
    },
    ("diagnoses", "diagnosis"): {
        "id = 'a', cause = 'gremlins'": "cause is not a cause",
        "id = 'b', like = 'b'": "like names no diagnosis, or leads in a circle",
        f"id = 'c', {ADVICE}, fixes = ['{{nope}}']": "fixes has {nope}, which is no placeholder "
        "in log_facts.toml",
        f"id = 'd', {ADVICE}, test = '{{word}}'": "test has {word}, which lacks an otherwise in "
        "log_facts.toml",
        f"id = 'e', {ADVICE}, likely_if = ['moon']": 'likely_if has "moon", which is neither a '
        "clue nor a comparison",
        f"id = 'no-driver', {ADVICE}": "cause must be the one that the id names",
    },
    ("signatures_cuda", "signature"): {
        "text = ['a'], means = 'nope'": "means names no diagnosis: nope",
        "text = ['b {n'], means = 'no-driver'": "text has a { that is not closed",
        "text = ['c <d|e'], means = 'no-driver'": "text has a <choice| that is not closed",
        "text = ['<f|> ...'], means = 'no-driver'": "text has a template that spells out nothing, "
        "and would match any log",
        "text = ['g'], numbering = 'cuda'": "text needs a {code} for its numbering",
    },
}


class Errors(TestCase):
    def problems(self, files):
        run = kernfit("help", "--data", ".", cwd=self.project(files))
        self.assertEqual((run.returncode, run.stdout), (2, ""))
        return [line.removeprefix("kernfit: ./") for line in run.stderr.splitlines()]

    def test_bad_rows(self):
        newest = kernfit("--version").stdout.partition("up to CUDA ")[2].split()[0]
        files, expected = {}, []
        for (name, array), rows in sorted(BAD_ROWS.items()):
            lines = [f"{array} = [", *(f"{{ {row} }}," for row in rows), "]"]
            files[f"{name}.toml"] = "\n".join(lines)
            for line, problem in enumerate(rows.values(), start=2):
                expected.append(f"{name}.toml:{line}: {problem.replace('13.5', newest)}")
        self.assertEqual(self.problems(files), expected)

    def test_bad_files_and_arrays(self):
        files = {
            "cloud.toml": "[[instances]]\n[[gpu]]\n",
            "features.toml": "[feature]\nname = 'x'\n",
            "gpu.toml": "",
            "images.toml": "version = '1'\nimage = ['x']\n",
            "libraries.toml": "library = [\n{ name = 'A' },\n{ name = 'A' },\n]\n",
            "toolkits.toml": "[[toolkit]]\nversion = '13\n",
        }
        *others, syntax = self.problems(files)
        self.assertRegex(syntax, r"^toolkits.toml:2: .*string")
        self.assertEqual(
            others,
            [
                "cloud.toml:1: [[instances]] is no array of this file; did you mean instance?",
                "cloud.toml:2: [[gpu]] belongs in gpus.toml",
                "features.toml:1: feature is no array of rows: start each row with [[its name]]",
                "gpu.toml: no table has this name; did you mean gpus.toml?",
                "images.toml:1: version must be a whole number from 1",
                "images.toml:2: image must list rows: { key = value }",
                "libraries.toml:3: this library repeats that of libraries.toml:2",
            ],
        )

    def test_a_later_version_is_the_only_complaint(self):
        self.assertEqual(
            self.problems({"cloud.toml": "[[novel]]\n", "novel.toml": "# later\nversion = 3\n"}),
            ["novel.toml:2: version 3 is for a newer kernfit; this one reads version 2"],
        )

    def test_a_built_in_row_that_it_breaks_is_named(self):
        problems = self.problems({"log_facts.toml": "[[placeholder]]\nnames=['arch']\nregex='x'"})
        self.assertRegex(problems[0], r"^kernfit: built-in diagnoses.toml:\d+: .* \{arch\}, which")


if __name__ == "__main__":
    unittest.main()
