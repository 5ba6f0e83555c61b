"""Python's manifests and lock files, with the extras and groups that a command selects."""

import json
import unittest

from projects import INDEX, NO_CODE, ProjectCase

OLD = "torch==2.5.1"  # it has no code for a 5090
UNKNOWN = "unknown not-checked"
IMAGE = "FROM python:3.11\nWORKDIR /app\nCOPY . .\nRUN "


def project(needs, rest=""):
    return {"pyproject.toml": f'[project]\nname = "p"\ndependencies = [{needs}]\n{rest}'}


def package(name, version, rest="", key="package"):
    return f'[[{key}]]\nname = "{name}"\nversion = "{version}"\n{rest}\n'


class Case(ProjectCase):
    def commands(self, files, *cases):
        for command, wanted in cases:
            built = files | {"Dockerfile": IMAGE + command}
            self.expect(built, "5090", wanted, "--only=Dockerfile")


class Selections(Case):
    def test_extras_and_groups(self):
        rest = f"""
            [project.optional-dependencies]
            cuda_12 = ["{OLD}"]
            all = ["p[cuda-12]"]
            [dependency-groups]
            ml = ["{OLD}"]
            dev = [{{ include-group = "ml" }}]
            """
        self.commands(
            project('"torch"', rest),
            ("uv sync", NO_CODE),
            ("uv run a.py", NO_CODE),
            ("uv sync --no-dev", "runs"),
            ("uv sync --no-dev --extra all", NO_CODE),
            ("uv sync --no-dev --all-extras", NO_CODE),
            ("uv sync --only-group ml", NO_CODE),
            ("uv sync --no-dev --extra $(cat which)", UNKNOWN),
            ("uv sync && uv pip install torch==2.8.0 && uv run a.py", NO_CODE),
            ("uv add torch==2.8.0 && uv run a.py", "runs"),
            ("pdm install --prod", "runs"),
            ("pdm sync --prod -G all", NO_CODE),
            ("pip install .", "runs"),
            ("pip install '.[all]'", NO_CODE),
            ("pip install --group ml", NO_CODE),
        )

    def test_the_groups_of_poetry(self):
        text = '[tool.poetry.dependencies]\ntorch = "*"\n[tool.poetry.group.ml]\n'
        text += 'dependencies.torch = "2.5.1"\n'
        self.commands(
            {"pyproject.toml": text},
            ("poetry sync", NO_CODE),
            ("poetry install --without ml", "runs"),
            ("poetry install --only main", "runs"),
        )
        self.commands(
            {"pyproject.toml": text + "optional = true"},
            ("poetry install", "runs"),
            ("poetry install --with ml", NO_CODE),
        )

    def test_the_members_of_a_workspace(self):
        table = '[tool.uv]\nworkspace.members = ["libs/*"]\nsources.m.workspace = true'
        member = {"libs/a/pyproject.toml": f'[project]\nname = "m"\ndependencies = ["{OLD}"]'}
        self.commands(project('"m"', table) | member, ("uv sync", NO_CODE))
        self.commands(
            project('"torch"', table) | member,
            ("uv sync", "runs"),
            ("uv sync --all-packages", NO_CODE),
            ("uv sync --package m", NO_CODE),
        )


class Settings(Case):
    def test_those_of_uv(self):
        for setting in [
            f'index = [{{ url = "{INDEX}/cu128" }}]',
            f'extra-index-url = ["{INDEX}/cu128"]',
            'pip.torch-backend = "cu128"',
            'override-dependencies = ["torch==2.8.0"]',
        ]:
            self.expect(project('"torch==2.7.1"', "[tool.uv]\n" + setting), "5090", "runs")

    def test_a_settings_file(self):
        install = "pip install torch==2.7.1"
        self.commands({"uv.toml": f'index-url = "{INDEX}/cu128"'}, ("uv " + install, "runs"))
        self.commands(
            {"pip.conf": f"[global]\nindex-url = {INDEX}/cu128"},
            ("PIP_CONFIG_FILE=pip.conf " + install, "runs"),
        )


class Locks(Case):
    def test_uv_locks_a_build_for_each_extra(self):
        def need(variant):
            return (
                f'{{ name = "torch", version = "2.7.1+{variant}", marker = '
                f"\"extra == 'extra-1-p-{variant}'\", "
                f'source = {{ registry = "{INDEX}/{variant}" }} }}'
            )

        extras = "optional-dependencies = { cu126 = [], cu128 = [] }"
        root = 'source = { virtual = "." }\ndependencies = [{ name = "a", extra = ["t"] }]\n'
        lock = package("p", "1", root + extras)
        lock += package("a", "1", f"optional-dependencies.t = [{need('cu126')}, {need('cu128')}]")
        for each in ("cu126", "cu128"):
            lock += package("torch", f"2.7.1+{each}", f'source.registry = "{INDEX}/{each}"')
        self.commands(
            project('"a[t]"', extras) | {"uv.lock": lock},
            ("uv sync --extra cu126", NO_CODE),
            ("uv sync --extra cu128", "runs"),
        )

    def test_a_stale_lock_counts_only_if_it_is_frozen(self):
        self.commands(
            project('"torch>=2.8"') | {"uv.lock": package("torch", "2.5.1")},
            ("uv sync --frozen", NO_CODE),
            ("uv sync", UNKNOWN),
        )

    def test_both_formats_of_poetry(self):
        manifest = {"pyproject.toml": '[tool.poetry.dependencies]\na = {version="*", extras=["t"]}'}
        needs = (
            'dependencies.torch = { version = "*", optional = true }\nextras.t = ["torch (>=2)"]'
        )
        main = 'groups = ["main"]'
        for lock in [
            package("a", "1", needs) + package("torch", "2.5.1"),
            package("a", "1", main) + package("torch", "2.5.1", main),
        ]:
            self.expect(manifest | {"poetry.lock": lock}, "5090", NO_CODE)

    def test_the_other_formats(self):
        pipenv = json.dumps({"default": {"torch": {"version": "==2.5.1"}}}, indent=4)
        pylock = package("torch", "2.5.1", key="packages")
        for files, command in [
            ({"Pipfile": '[packages]\ntorch = "*"', "Pipfile.lock": pipenv}, "pipenv sync"),
            ({"pdm.lock": package("torch", "2.5.1", 'groups = ["default"]')}, "pdm sync"),
            ({"pylock.toml": pylock}, "pip install -r pylock.toml"),
        ]:
            whole = files if "Pipfile" in files else files | project('"torch"')
            self.expect(whole, "5090", NO_CODE)
            self.expect(whole, "4090", "runs", "--driver=550")
            self.commands(whole, (command, NO_CODE))

    def test_options_that_set_it_aside(self):
        root = package("p", "1", 'source = { virtual = "." }\ndependencies = [{ name = "torch" }]')
        self.commands(
            project('"torch"') | {"uv.lock": root + package("torch", "2.5.1")},
            ("uv sync --upgrade", "runs"),
            ("uv sync --upgrade-package torch", "unknown no-code-for-gpu"),
            ("uv sync -P tqdm", NO_CODE),
            ("uv sync --no-install-package torch && uv pip install torch", "runs"),
        )
        lock = json.dumps({"default": {"torch": {"version": "==2.5.1"}}})
        files = {"Pipfile": '[packages]\ntorch = "*"', "Pipfile.lock": lock}
        self.commands(files, ("pipenv install --skip-lock", "runs"))

    def test_a_header_with_spaces(self):
        text = package("numpy", "2.0", key="packages") + package("torch", "2.5.1", key=" packages ")
        self.expect({"pylock.toml": text}, "5090", NO_CODE)

    def test_a_package_without_an_index_comes_from_where_its_files_are(self):
        for folder, name, wanted in [
            (f"packages/ab/cd/{'0' * 60}", "torch-2.7.1", NO_CODE),
            ("whl/cu128", "torch-2.7.1%2Bcu128", "runs"),
        ]:
            url = f'url = "https://files.example/{folder}/{name}-cp311-cp311-linux_x86_64.whl"'
            for wheels in [f"[[packages.wheels]]\n{url}", f"wheels = [\n{{ {url} }},\n]"]:
                text = package("torch", "2.7.1", wheels, key="packages")
                self.expect({"pylock.toml": text}, "5090", wanted)

    def test_one_that_is_damaged(self):
        for name in ("Pipfile.lock", "pylock.toml", "pdm.lock"):
            self.expect({name: "[[package"}, "5090", "unknown unreadable")


class OtherManifests(Case):
    def test_pixi(self):
        text = '[dependencies]\npython = "3.11.*"\n[pypi-dependencies]\ntorch = "==2.5.1"'
        self.expect({"pixi.toml": text}, "5090", NO_CODE, where="pixi.toml:4")
        self.commands({"pixi.toml": text}, ("pixi install", NO_CODE))

    def test_pip_sync(self):
        self.commands({"requirements.txt": OLD}, ("pip-sync", NO_CODE))
        self.commands({"a.txt": OLD}, ("uv pip sync a.txt", NO_CODE))

    def test_the_extras_of_setuptools(self):
        for files in [
            {"setup.py": f"setup(install_requires=['torch'], extras_require={{'a': ['{OLD}']}})"},
            {"setup.cfg": f"[options]\ninstall_requires=torch\n[options.extras_require]\na={OLD}"},
        ]:
            self.commands(files, ("pip install .", "runs"), ("pip install .[a]", NO_CODE))

    def test_a_list_on_one_line_of_setup_cfg(self):
        for value in [f"numpy; {OLD}", f"\n  {OLD}; python_version > '3'"]:
            self.expect({"setup.cfg": f"[options]\ninstall_requires = {value}"}, "5090", NO_CODE)

    def test_a_list_that_setup_py_computes(self):
        for start, wanted in [
            (f"r = ['numpy']\nr.append('{OLD}')", NO_CODE),
            (f"r = []\nr += ['{OLD}']\nr.extend(['numpy'])", NO_CODE),
            ("V = '2.5.1'\nr = [f'torch=={V}']", NO_CODE),
            ("with open('pins.txt') as f:\n  r = [x.strip() for x in f if x]", NO_CODE),
            ("def read(name):\n  return open(name).readlines()\nr = read('pins.txt')", NO_CODE),
            (
                f"A = ['{OLD}']\nd = {{name(x): x for x in A}}\n"
                "def of(*all):\n  return [d[x] for x in all]\nr = of('torch')",
                NO_CODE,
            ),
            (f"r = ['torch']\nif old():\n  r.append('{OLD}')", UNKNOWN),
            (f"r = ['{OLD}']\nr.remove('{OLD}')", UNKNOWN),
            (f"r = [x for x in ['{OLD}'] if wanted(x)]", UNKNOWN),
            (f"r = ['torch']\ndef add(to):\n  to.append('{OLD}')\nadd(r)", UNKNOWN),
            ("r = [x for x in open('pins.txt') if 'torch' not in x] + ['torch']", UNKNOWN),
            (
                "r = ['torch']\nfor x in open('pins.txt'):\n if 'torch' not in x:\n  r.append(x)",
                UNKNOWN,
            ),
            ("r = []\nfor x in open('pins.txt'):\n if '#' not in x:\n  r.append(x)", NO_CODE),
            (f"r = ['{OLD}'] if old else ['torch']", UNKNOWN),
        ]:
            files = {"setup.py": start + "\nsetup(install_requires=r)", "pins.txt": OLD}
            self.commands(files, ("pip install .", wanted))


if __name__ == "__main__":
    unittest.main()
