"""Images in a registry: a real one, and one that misbehaves on request."""

import base64
import json
import os
import random
import ssl
import unittest

from images import Image, Registry, tar
from in_venv import InVenv, parts
from real_registry import build_with_umoci, serving
from servers import Handler, WithServers
from stand_ins import CODE, link, skip_unless_amd64, write
from support import kernfit, needs, outcome, result


class StandIn(WithServers):
    def setUp(self):
        super().setUp()
        self.base = {"noise": random.Random(1).randbytes(2_000_000), "a.so": CODE["sm70 cuda12"]}
        self.env = {
            "HOME": str(self.folder),
            "KERNFIT_CACHE": "",
            "PATH": f"{self.folder}:{os.defpath}",
        }
        self.start(Image(self.base))

    def start(self, image, *tls):
        self.registry = Registry(image, *tls)
        self.addCleanup(self.registry.stop)
        self.subject = f"docker://{self.registry.host}/lab/app:v1"
        self.log_in("ada:s3cret")

    def log_in(self, login, server=None, **more):
        entry = {"auth": base64.b64encode(login.encode()).decode()} | more
        logins = {"auths": {server or self.registry.host: entry}}
        write(self.folder / ".docker/config.json", json.dumps(logins))

    def assert_runs(self, subject=None, *options):
        self.assertEqual(outcome(subject or self.subject, "t4", *options, env=self.env), "runs")

    def refusal(self, subject=None):
        run = kernfit("check", subject or self.subject, "--gpu=t4", env=self.env)
        self.assertEqual((run.returncode, run.stdout), (2, ""))
        self.assertNotRegex(run.stderr, "s3cret|wr0ng|t0ken|r3fresh")
        return run.stderr

    def test_a_token_is_fetched_and_goes_to_no_other_server(self):
        self.assertEqual(outcome(self.subject, "t4", env=self.env), "runs")
        by_digest = f"registry:{self.registry.host}/lab/app@{self.registry.image.top['digest']}"
        self.assertEqual(outcome(by_digest, "t4", env=self.env), "runs")

    def test_several_and_oddly_spaced_challenges(self):
        realm, service = f"{self.registry.origin}/token", r'"a, \"b\""'
        bearer = f'Bearer realm="{realm}",service={service}'
        for challenges in [
            ["Negotiate", bearer, 'Basic realm="x"'],
            [f'Basic realm="Bearer realm=x", NTLM YQ==, {bearer}'],
            [f'bearer  Service = {service} ,, xrealm="no" , REALM\t=\t{realm}'],
        ]:
            self.registry.challenges = challenges
            self.assert_runs()
            self.assertEqual(self.registry.token_requests[-1]["service"], ['a, "b"'])

    def test_the_challenges_scopes_are_asked_for_first(self):
        own, challenge = "repository:lab/app:pull", self.registry.challenges[0]
        for stated, wanted in {own: [own], "aws a:b&c:pull": ["aws", "a:b&c:pull", own]}.items():
            self.registry.challenges = [f'{challenge},scope="{stated}"']
            self.assert_runs()
            self.assertEqual(self.registry.token_requests[-1]["scope"], wanted)

    def test_an_access_token(self):
        self.registry.token_answer = {"token": "", "access_token": "t0ken"}
        self.assert_runs()
        for answer in ({"token": ""}, {"token": "t0ken\r\nX: y"}, [], {"token": 1}):
            self.registry.token_answer = answer
            self.assertIn("gave no token", self.refusal())

    def test_an_identity_token_from_a_file_or_a_helper(self):
        self.log_in("00000000-0000-0000-0000-000000000000:", identitytoken="r3fresh+/=")
        self.assert_runs()
        wanted = {
            "grant_type": ["refresh_token"],
            "refresh_token": ["r3fresh+/="],
            "client_id": ["kernfit"],
            "service": ["here"],
            "scope": ["repository:lab/app:pull"],
        }
        self.assertEqual(self.registry.token_requests, [wanted])
        answer = json.dumps({"Username": "<token>", "Secret": "r3fresh+/="})
        write(self.folder / "docker-credential-lab", f"#!/bin/sh\necho '{answer}'").chmod(0o755)
        write(self.folder / ".docker/config.json", '{"credsStore": "lab"}')
        self.assert_runs()

    def test_an_identity_token_follows_no_redirect_to_another_server(self):
        class Redirecting(Handler):
            do_POST = Handler.do_GET

        place = f"{self.registry.origin}/token"
        first = self.serve(lambda handler: handler.answer(307, Location=place), handler=Redirecting)
        self.registry.challenges = [f'Bearer realm="{first.url}"']
        self.log_in("ada:", identitytoken="r3fresh+/=")
        self.assertIn("redirects a login to another server", self.refusal())
        self.assertEqual(self.registry.token_requests, [])

    def test_netrc_is_not_for_registries(self):
        write(self.folder / ".docker/config.json", "{}")
        write(self.folder / ".netrc", "machine 127.0.0.1 login ada password s3cret")
        self.assertIn("refused without a login", self.refusal())

    def test_the_registrys_own_words_are_shown_without_secrets(self):
        def refusal_with(name, status, message):
            errors = {"errors": [{"code": "DENIED", "message": message}]}
            self.registry.refusals = {name: (status, json.dumps(errors).encode())}
            return self.refusal()

        self.assertIn(
            "HTTP 429 (the registry says: pull rate limit reached) (3 attempts)",
            refusal_with("v1", 429, "pull rate limit reached"),
        )
        self.assertIn(
            "(the registry says: [removed] and [removed] have expired)",
            refusal_with("v1", 403, "t0ken and s3cret\nhave expired"),
        )
        layer = self.registry.image.layers[0]["digest"]
        self.assertIn("(the registry says: quarantined)", refusal_with(layer, 403, "quarantined"))
        hostile = refusal_with("v1", 400, "\x1b[2J" + "long " * 1000)
        self.assertNotIn("\x1b", hostile)
        self.assertLess(len(hostile), 500)
        self.log_in("ada:wr0ng")
        self.assertIn("(the registry says: incorrect username or password)", self.refusal())

    def test_certs_d_gives_the_authority_and_the_clients_certificate(self):
        context, _ = self.certificate("IP:127.0.0.1")
        self.certificate("DNS:client.test", "client.pem")
        context.load_verify_locations(self.folder / "client.pem")
        # The store, to which the registry redirects, would refuse the client's certificate.
        of_store = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        of_store.load_cert_chain(self.folder / "server.pem")
        of_store.verify_mode = ssl.CERT_OPTIONAL
        self.start(Image(self.base), context, of_store)
        self.assertIn("not trusted", self.refusal())
        for parent in (".config/containers", ".config/docker", ".docker"):
            folder = self.folder / parent / "certs.d" / self.registry.host
            authority = write(folder / "ca.crt", (self.folder / "server.pem").read_text())
            self.assert_runs()
            authority.rename(self.folder / "ca.crt")
        (self.folder / "ca.crt").rename(authority)

        context.verify_mode = ssl.CERT_REQUIRED
        self.refusal()
        write(folder / "me.cert", (self.folder / "client.pem").read_text())
        self.assertIn("me.cert, or its key, cannot be used", self.refusal())
        write(folder / "me.key", (self.folder / "client.pem").read_text())
        self.assert_runs()

    def test_docker_hubs_other_names(self):
        """The proxy leads these names to the stand-in, so nothing leaves this machine."""
        context, trusting = self.certificate("DNS:registry-1.docker.io,IP:127.0.0.1")
        self.start(Image(self.base), context)
        proxy = self.serve(behind=self.registry.server_address)
        self.env |= trusting | {"https_proxy": proxy.origin}
        self.log_in("ada:s3cret", "https://index.docker.io/v1/")
        for host in ("", "docker.io/", "index.docker.io/", "registry-1.docker.io/"):
            self.registry.paths.clear()
            self.assert_runs(f"docker://{host}app:v1")
            self.assertEqual(self.registry.paths[0], "/v2/library/app/manifests/v1")
        self.assertEqual({name for name, _ in proxy.requests}, {"registry-1.docker.io:443"})

    def test_sha512_digests(self):
        self.start(Image(self.base, algorithm="sha512"))
        image = self.registry.image
        by_digest = self.subject.replace(":v1", "@" + image.top["digest"])
        self.assert_runs(by_digest)
        (self.folder / "image.tar").write_bytes(tar(image.files()))
        self.assert_runs(self.folder / "image.tar")
        other = Image({"a.so": CODE["sm70 cuda12"]})
        image.blobs[image.layers[0]["digest"]] = other.blobs[other.layers[0]["digest"]]
        self.assertIn("its digest is sha512:", self.refusal())
        image.blobs[image.top["digest"]] += b" "
        self.assertIn("has another digest", self.refusal(by_digest))

    def test_a_platform_with_its_variant(self):
        arm = Image({"a.txt": b""}, cpu="arm64")
        arm.platform["variant"] = "v8"
        self.start(Image(self.base).join(arm))
        found = outcome(self.subject, "gh200", "--platform=linux/arm64/v8", env=self.env)
        self.assertEqual(found, "no-gpu-code")
        self.assertIn(arm.layers[0]["digest"], dict(self.registry.requests))

    def test_layers_that_are_read_at_once_share_connections(self):
        noise = random.Random(2)
        layers = [{f"{n}.txt": noise.randbytes(400_000)} for n in range(24)]
        self.start(Image(self.base, *layers))
        self.assert_runs()
        self.assertLess(len(self.registry.clients), len(self.registry.paths) * 0.6)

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
        self.registry.faults = [503, "cut", None, "cut", "cut"]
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
