"""Images in a registry: a real one, and one that misbehaves on request."""

import base64
import json
import os
import random
import unittest

from images import Image, Registry
from in_venv import InVenv, parts
from real_registry import build_with_umoci, serving
from stand_ins import CODE, link, skip_unless_amd64, write
from support import TestCase, kernfit, needs, outcome, result


class StandIn(TestCase):
    def setUp(self):
        super().setUp()
        self.base = {"noise": random.Random(1).randbytes(2_000_000), "a.so": CODE["sm70 cuda12"]}
        self.registry = Registry(Image(self.base))
        self.addCleanup(self.registry.stop)
        self.subject = f"docker://{self.registry.host}/lab/app:v1"
        self.env = {
            "HOME": str(self.folder),
            "KERNFIT_CACHE": "",
            "PATH": f"{self.folder}:{os.defpath}",
        }
        self.log_in("ada:s3cret")

    def log_in(self, login):
        entry = {"auth": base64.b64encode(login.encode()).decode()}
        write(
            self.folder / ".docker/config.json", json.dumps({"auths": {self.registry.host: entry}})
        )

    def refusal(self, subject=None):
        run = kernfit("check", subject or self.subject, "--gpu=t4", env=self.env)
        self.assertEqual((run.returncode, run.stdout), (2, ""))
        self.assertNotRegex(run.stderr, "s3cret|wr0ng|t0ken")
        return run.stderr

    def test_a_token_is_fetched_and_goes_to_no_other_server(self):
        self.assertEqual(outcome(self.subject, "t4", env=self.env), "runs")
        by_digest = f"registry:{self.registry.host}/lab/app@{self.registry.image.top['digest']}"
        self.assertEqual(outcome(by_digest, "t4", env=self.env), "runs")

    def test_a_credential_helper(self):
        answer = json.dumps({"Username": "ada", "Secret": "s3cret"})
        script = f"#!/bin/sh\n[ \"$1 $(cat)\" = 'get {self.registry.host}' ] && echo '{answer}'\n"
        write(self.folder / "docker-credential-lab", script).chmod(0o755)
        for settings in ({"credsStore": "lab"}, {"credHelpers": {self.registry.host: "lab"}}):
            write(self.folder / ".docker/config.json", json.dumps(settings))
            self.assertEqual(outcome(self.subject, "t4", env=self.env), "runs")

    def test_a_credential_helper_that_hangs_or_floods_is_ended(self):
        write(self.folder / ".docker/config.json", '{"credsStore": "lab"}')
        for command, reason in [("sleep 200", "gave no answer in 3 s"), ("yes", "over 1 MiB")]:
            write(self.folder / "docker-credential-lab", f"#!/bin/sh\nexec {command}").chmod(0o755)
            run = kernfit("check", self.subject, "--gpu=t4", "--network-timeout=1", env=self.env)
            self.assertRegex(run.stderr, "docker-credential-lab .*" + reason)
            self.assertEqual(run.returncode, 2)

    def test_a_file_of_logins_that_is_nested_too_deeply(self):
        write(
            self.folder / ".docker/config.json", '{"auths":' + "[" * 400_000 + "]" * 400_000 + "}"
        )
        self.assertRegex(self.refusal(), "config.json: .*nested too deeply")

    def test_a_refused_login(self):
        self.log_in("ada:wr0ng")
        self.assertIn("the login was refused", self.refusal())
        write(self.folder / ".docker/config.json", '{"auths": {"x": "s3cret')
        self.assertIn("config.json", self.refusal())
        write(self.folder / ".docker/config.json", "{}")
        self.assertIn("refused without a login", self.refusal())
        self.assertIn("docker login", self.refusal(self.subject.replace("//", "//ada:s3cret@")))

    def test_a_download_is_retried_and_resumed(self):
        self.registry.faults = [503, "cut", "cut"]
        self.assertEqual(outcome(self.subject, "t4", env=self.env), "runs")
        self.assertGreater(max(start for _, start in self.registry.requests), 500_000)

    def test_one_that_stays_cut_off_or_missing(self):
        self.registry.faults = ["cut"] * 99
        self.assertIn("cut off", self.refusal())
        self.registry.faults = [404]
        self.assertIn("cannot be had", self.refusal())
        self.assertIn("no such image", self.refusal(self.subject + "0"))

    def test_a_layer_with_other_content(self):
        blobs, layer = self.registry.image.blobs, self.registry.image.layers[0]["digest"]
        other = Image({"a.so": CODE["sm70 cuda12"]})
        blobs[layer] = other.blobs[other.layers[0]["digest"]]
        self.assertIn("its digest", self.refusal())

    def test_an_image_on_a_known_base_costs_only_its_new_layers(self):
        del self.env["KERNFIT_CACHE"]
        outcome(self.subject, "t4", env=self.env)
        old = self.registry.image
        new = self.registry.image = Image(self.base, {"b.so": CODE["sm80 cuda12"]})
        self.assertEqual(old.layers[0], new.layers[0])
        self.registry.requests.clear()
        self.assertEqual(
            parts(result(self.subject, "t4", env=self.env)), {"/a.so": "runs", "/b.so": "fails"}
        )
        self.assertNotIn(old.layers[0]["digest"], dict(self.registry.requests))


class Real(InVenv):
    @needs("umoci", "docker-registry")
    def test_an_image_by_umoci_in_a_real_registry(self):
        self.venv.torch()
        module = self.venv.extension("fastops", code="sm80 cuda12")
        whole = [self.venv.prefix, "/opt/env"]
        layout = build_with_umoci(self.folder / "layout", whole)
        wanted = parts(result(self.venv.prefix, "t4"))
        self.assertEqual(wanted, {"torch": "runs", "fastops": "fails"})
        with serving(layout, self.folder) as (reference, env):
            self.assertEqual(parts(result(reference, "t4", env=env)), wanted)
            self.assertIn("refused", kernfit("check", reference, "--gpu=t4").stderr)
        inside = f"/opt/env/{module.relative_to(self.venv.prefix)}"
        # The package's RECORD still lists a module that a later layer deleted.
        for name, step, verdict in [
            ("deleted", ["--whiteout", inside], "unknown"),
            ("replaced", [link(self.folder / "new.so", code="sm70 cuda12"), inside], "runs"),
        ]:
            found = result(build_with_umoci(self.folder / name, whole, step), "t4")
            self.assertEqual(found["verdict"], verdict)
            self.assertNotIn("no-code-for-gpu", [each["cause"] for each in found["findings"]])


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
