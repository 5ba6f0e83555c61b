"""Whom kernfit asks about packages, and what it makes of an index that fails."""

import base64
import json
import random
import socket
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from indexes import WithIndex, serve_index, skip_without_uv, summary, versions, wheel
from stand_ins import skip_unless_amd64
from support import BIN

UNKNOWN = "unknown not-checked"


def ops(version="1.0", padding=0, library="sm80.so"):
    files = {"ops/_C.so": (BIN / library).read_bytes()}
    return wheel(
        "ops", version, (), files | {"ops/weights.dat": random.Random(1).randbytes(padding)}
    )


def asked_for(server, part):
    return [headers for path, headers in server.requests if part in path]


class Permission(WithIndex):
    def test_an_index_that_only_the_project_names(self):
        own, other = self.index([ops()]), self.index([ops("2.0")])
        for line in (f"--extra-index-url {other.url}", f"-i {other.url}", f"-f {other.url}/ops/"):
            root = self.project({"requirements.txt": f"{line}\nops"})
            found = self.judge(own, root, gpu="a100")
            self.assertEqual(summary(found), UNKNOWN)
            self.assertIn("--allow-index", json.dumps(found))
        address = f"ops @ {other.url}/ops-2.0-py3-none-any.whl"
        direct = self.project({"requirements.txt": address})
        self.assertEqual(summary(self.judge(own, direct, gpu="a100")), UNKNOWN)
        self.assertEqual((own.requests, other.requests), ([], []))

        for subject in (direct, self.project({"requirements.txt": f"-i {other.url}\nops"})):
            found = self.judge(own, subject, "--allow-index", other.url, gpu="a100")
            self.assertEqual((summary(found), versions(found)), ("runs", {"ops": "2.0"}))

    def test_an_allowed_address_does_not_allow_its_neighbours(self):
        own, other = self.index(), self.index([ops()])
        for address in (
            f"{other.url}-private",
            f"{other.url}/../private",
            f"{other.origin}/a?/../simple",
        ):
            root = self.project({"requirements.txt": f"-i {address}\nops"})
            self.assertEqual(summary(self.judge(own, root, "--allow-index", other.url)), UNKNOWN)
        self.assertEqual(other.requests, [])

    def test_no_text_of_the_project_leads_uv_elsewhere(self):
        other = self.index([ops()])
        away = f"{other.url}/ops-1.0-py3-none-any.whl"
        own = self.index([ops(), wheel("front", "1.0", [f"ops @ {away}"])])
        package = f'name = "ops @ {away}"\nversion = "1.0"'
        for files in [
            {"requirements.txt": f"front @ {own.url}/front-1.0-py3-none-any.whl"},
            {"requirements.txt": f"ops @ {own.url}/ops-1.0-py3-none-any.whl?${{HOME}}"},
            {"pylock.toml": f'lock-version = "1.0"\n[[packages]]\n{package}'},
        ]:
            words = [self.project(files), "--allow-index", own.url]
            self.assertEqual(summary(self.judge(own, *words, env={"HOME": "/FAKE"})), UNKNOWN)
        self.assertEqual((other.requests, asked_for(own, "FAKE")), ([], []))

    def test_a_name_from_a_repository_is_not_sent_to_the_index(self):
        server = self.index([ops(), wheel("user", "1.0", ["inner", "ops"])])
        root = self.project({"requirements.txt": "user\ninner @ git+https://x.test/inner"})
        self.assertEqual(summary(self.judge(server, root, gpu="a100")), "runs")
        self.assertEqual(asked_for(server, "inner"), [])

    def test_who_asks_nothing(self):
        server = self.index([ops()])
        root = self.project({"requirements.txt": "ops", "log": "CUDA error: out of memory"})
        for words, variables in [
            (["check", root, "--offline"], {}),
            (["check", "pip:ops"], {"KERNFIT_OFFLINE": "1"}),
            (["check", "pip:ops"], {"PIP_NO_INDEX": "1"}),
            (["check", root, "--preflight"], {}),
            (["fix", root, "--offline"], {}),
            (["explain", root / "log", "--in", root], {}),
        ]:
            self.assertEqual(self.ask(server, *words, "--gpu", "a100", env=variables).stderr, "")
        self.assertEqual(server.requests, [])

    def test_logins(self):
        login = "Basic " + base64.b64encode(b"me:FAKEsecret123").decode()

        def guarded(request):
            is_known = request.headers["Authorization"] == login
            return serve_index(request) if is_known else request.answer(401)

        server, other = self.index([ops()], guarded), self.index([ops("2.0")])
        address = server.url.replace("//", "//me:FAKEsecret123@")
        settings = self.folder / "pip.conf"
        settings.write_text(f"[global]\nindex-url = {address}\n")
        variables = {"PIP_INDEX_URL": "", "PIP_CONFIG_FILE": str(settings), "TOKEN": "FAKEtoken"}
        found = self.judge(server, "pip:ops", gpu="a100", env=variables)
        self.assertEqual(summary(found), "runs")
        self.assertNotIn("FAKE", json.dumps(found))
        self.assertEqual(summary(self.judge(server, "pip:ops")), UNKNOWN)

        named = other.url.replace("//", "//me:${TOKEN}@")
        root = self.project({"requirements.txt": f"-i {named}\nops"})
        self.judge(server, root, "--allow-index", other.url, env=variables)
        self.assertEqual({each["Authorization"] for each in asked_for(other, "/")}, {None})


class Failures(WithIndex):
    def test_without_uv_or_a_network_the_catalogue_answers(self):
        server = self.index()
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            nobody = f"http://127.0.0.1:{closed.getsockname()[1]}/simple"
            for variables, reason in [
                ({"KERNFIT_UV": "/absent"}, "uv is not installed"),
                ({"PIP_INDEX_URL": nobody}, "cannot be reached"),
            ]:
                for gpu, wanted in [("a100", "runs"), ("5090", "fails no-code-for-gpu")]:
                    found = self.judge(server, "pip:torch==2.5.1", gpu=gpu, env=variables)
                    self.assertEqual(summary(found), wanted)
                    self.assertIn(reason, json.dumps(found))

    def test_a_broken_index_never_gives_runs(self):
        over = threading.Event()
        self.addCleanup(over.set)

        def loses_wheels(request):
            is_kernfit = "uv/" not in request.headers.get("User-Agent", "")
            return request.answer(404) if is_kernfit else serve_index(request)

        for behave, reason in [
            (lambda request: request.answer(500), "500"),
            (lambda request: request.answer(200, b"\xff", Content_Type="image/png"), "image/png"),
            (lambda request: over.wait(), "time"),
            (loses_wheels, "torch-2.5.1-py3-none-any.whl: the server answered HTTP 404"),
        ]:
            server = self.index([wheel("torch", "2.5.1")], behave)
            found = self.judge(server, "pip:torch==2.5.1", "--network-timeout=1", gpu="a100")
            self.assertEqual(summary(found), UNKNOWN)
            self.assertIn(reason, json.dumps(found))

    def test_a_wheel_that_does_not_match_its_hash(self):
        name, data = ops()

        def swaps(request):
            is_uv = "uv/" in request.headers.get("User-Agent", "")
            request.server.swapped = {} if is_uv else {name: ops(library="zstd_cuda12.so")[1]}
            serve_index(request)

        found = self.judge(self.index([(name, data)], swaps), "pip:ops", gpu="a100")
        self.assertEqual(summary(found), UNKNOWN)
        self.assertIn("SHA-256", json.dumps(found))


class Cache(WithIndex):
    def test_only_what_matters_is_fetched_and_only_once(self):
        server = self.index([ops(padding=4 << 20)])
        self.assertEqual(summary(self.judge(server, "pip:ops", gpu="a100")), "runs")
        own = [each for each in asked_for(server, ".whl") if "uv/" not in each["User-Agent"]]
        self.assertTrue(own and all("Range" in each for each in own))
        server.requests.clear()
        self.assertEqual(summary(self.judge(server, "pip:ops", gpu="a100")), "runs")
        self.assertEqual(server.requests, [])

    def test_facts_from_ranges_are_not_trusted_for_another_index(self):
        file = ops(padding=1 << 20)
        for server in (self.index([file]), self.index([file])):
            self.judge(server, "pip:ops")
            self.assertTrue(any("uv/" not in h["User-Agent"] for h in asked_for(server, ".whl")))

    def test_damage_and_several_processes(self):
        server = self.index([ops()])
        with ThreadPoolExecutor(3) as pool:
            results = list(pool.map(lambda _: self.judge(server, "pip:ops", gpu="a100"), range(3)))
        self.assertEqual([summary(each) for each in results], ["runs"] * 3)
        stored = list(self.folder.glob("cache/*/*.kernfit"))
        self.assertEqual(len(stored), 2)
        for damage in (lambda data: data[:-9] + b"x" * 9, lambda data: data[:5]):
            for path in stored:
                path.write_bytes(damage(path.read_bytes()))
            self.assertEqual(self.judge(server, "pip:ops", gpu="a100"), results[0])


if __name__ == "__main__":
    skip_unless_amd64()
    skip_without_uv()
    unittest.main()
