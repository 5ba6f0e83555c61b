"""A wheel at an address, from a server on loopback."""

import contextlib
import os
import pty
import random
import shutil
import socket
import ssl
import subprocess
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from stand_ins import Venv, pack_zip, skip_unless_amd64
from support import KERNFIT, TestCase, kernfit, outcome, result


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def send_range(self, most=None):
        data = self.server.wheel
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        headers = {"Content-Range": f"bytes {start}-{len(data) - 1}/{len(data)}"}
        self.answer(206, data[start:][:most], **headers, **{"Content-Length": len(data) - start})

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.close_connection = True
        with contextlib.suppress(OSError):
            self.server.behave(self)

    def do_CONNECT(self):
        """As a proxy, towards the test's other server."""
        self.server.requests.append((self.path, self.headers))
        self.close_connection = True
        with socket.create_connection(self.server.behind) as far:
            self.send_response(200)
            self.end_headers()
            threading.Thread(target=relay, args=(self.connection, far), daemon=True).start()
            relay(far, self.connection)


def relay(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)


class Remote(TestCase):
    def setUp(self):
        super().setUp()
        venv = Venv(self.folder / "env")
        venv.extension("ops", code="sm80 cuda12")
        (venv.site / "ops/weights.csv").write_bytes(random.Random(1).randbytes(3_000_000))
        self.wheel = pack_zip(venv.site, self.folder / "ops.whl").read_bytes()
        self.released = threading.Event()
        self.addCleanup(self.released.set)

    def serve(self, behave=Handler.send_range, tls=None):
        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        server.wheel, server.behave, server.requests = self.wheel, behave, []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}/ops.whl"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return server

    def assert_read(self, url, **options):
        self.assertEqual(outcome(url, "t4", **options), "fails no-code-for-gpu")

    def assert_refused(self, url, message, **options):
        run = kernfit("check", url, "--gpu", "t4", "--network-timeout", "1", **options)
        self.assertEqual((run.returncode, run.stdout), (2, ""))
        self.assertIn(f"kernfit: {url}: {message}", run.stderr)

    def certificate(self, name):
        if not shutil.which("openssl"):
            self.skipTest("it needs openssl")
        pem = self.folder / "server.pem"
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test"]
        command += ["-addext", f"subjectAltName={name}", "-keyout", pem, "-out", pem]
        subprocess.run(command, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem)
        return context, {"SSL_CERT_FILE": str(pem)}

    def test_ranges_spare_it_the_members_that_it_does_not_need(self):
        server = self.serve(lambda handler: handler.send_range(most=1_000_000))
        self.assertEqual(result(server.url, "t4")["findings"][0]["where"].split("!")[0], server.url)
        self.assertLess(len(server.requests), 12)

    def test_a_server_without_ranges(self):
        def in_chunks(handler):
            handler.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            for start in range(0, len(self.wheel) + 70000, 70000):
                chunk = self.wheel[start : start + 70000]
                handler.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

        ways = [
            lambda handler: handler.answer(200, self.wheel),
            lambda handler: handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + self.wheel),
            in_chunks,
        ]
        (self.folder / "tmp").mkdir()
        for behave in ways:
            server = self.serve(behave)
            self.assert_read(server.url, env={"TMPDIR": str(self.folder / "tmp")})
            self.assertEqual((len(server.requests), list(self.folder.glob("tmp/*"))), (1, []))

    def test_credentials_are_neither_printed_nor_passed_on(self):
        target = self.serve()
        first = self.serve(lambda handler: handler.answer(302, Location=target.url))
        url = first.url.replace("//", "//me:s%40cret@") + "?token=cret#sha256=0"
        run = kernfit("check", url, "--gpu", "t4", "--json")
        self.assertEqual(run.returncode, 1)
        self.assertNotIn("cret", run.stdout + run.stderr)
        self.assertEqual(first.requests[0][0], "/ops.whl?token=cret")
        self.assertEqual(first.requests[0][1]["Authorization"], "Basic bWU6c0BjcmV0")
        self.assertEqual({headers["Authorization"] for _, headers in target.requests}, {None})

    def test_endless_redirects(self):
        server = self.serve(lambda handler: handler.answer(301, Location="again/../ops.whl"))
        self.assert_refused(server.url, "the server redirects more than 10 times")
        self.assertEqual([path for path, _ in server.requests], ["/ops.whl"] * 11)

    def test_a_redirect_to_a_file(self):
        server = self.serve(
            lambda handler: handler.answer(302, Location=f"file://{self.folder}/ops.whl")
        )
        self.assert_refused(server.url, "not an HTTP or HTTPS address")

    def test_failures_get_three_attempts_and_refusals_one(self):
        cases = [
            (503, " (3 attempts)", 3),
            (404, ": there is no such file", 1),
            (403, ": access is refused", 1),
        ]
        for status, message, attempts in cases:
            server = self.serve(lambda handler, status=status: handler.answer(status))
            self.assert_refused(server.url, f"the server answered HTTP {status}{message}")
            self.assertEqual(len(server.requests), attempts)

    def test_it_recovers_from_passing_failures(self):
        def every_third(handler):
            turn = len(handler.server.requests) % 3
            if turn == 1:
                handler.answer(500)
            else:
                handler.send_range(
                    most=10 if turn == 2 and len(handler.server.requests) < 4 else None
                )

        self.assert_read(self.serve(every_third).url)

    def test_a_download_that_is_always_cut_off(self):
        server = self.serve(
            lambda handler: handler.answer(
                200, self.wheel[:999], **{"Content-Length": len(self.wheel)}
            )
        )
        self.assert_refused(server.url, "the download was cut off (3 attempts)")

    def test_a_server_that_stalls_or_trickles(self):
        def trickle(handler):
            handler.answer(200, **{"Content-Length": 1 << 20})
            while not self.released.wait(0.1):
                handler.wfile.write(b"x")

        for behave in (lambda _: self.released.wait(), trickle):
            self.assert_refused(
                self.serve(behave).url, "timed out: the server stalled for 1 s (3 attempts)"
            )

    def test_what_is_no_package_or_no_server(self):
        self.assert_refused(
            self.serve(lambda handler: handler.answer(200, b"<html>")).url, "a web page"
        )
        self.assert_refused(
            self.serve(lambda handler: handler.wfile.write(b"hello\r\n\r\n")).url,
            "the server's answer is not valid HTTP",
        )
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{unused.getsockname()[1]}/x.whl"
            self.assert_refused(url, "cannot connect to 127.0.0.1: connection refused")

    def test_tls(self):
        context, trusting = self.certificate("IP:127.0.0.1")
        server = self.serve(tls=context)
        self.assert_read(server.url, env=trusting)
        self.assert_refused(server.url, "the server's certificate is not trusted")
        plain = self.serve()
        downgrade = self.serve(lambda handler: handler.answer(302, Location=plain.url), tls=context)
        self.assert_refused(downgrade.url, "the server redirects from HTTPS to HTTP", env=trusting)

    def test_the_certificate_must_be_for_that_name(self):
        context, trusting = self.certificate("DNS:localhost")
        url = self.serve(tls=context).url
        self.assert_read(url.replace("127.0.0.1", "localhost"), env=trusting)
        self.assert_refused(url, "the server's certificate is not trusted", env=trusting)

    def test_a_proxy(self):
        context, trusting = self.certificate("IP:127.0.0.1")
        secure, plain, proxy = self.serve(tls=context), self.serve(), self.serve()
        proxy.behind = secure.server_address
        address = proxy.url.removesuffix("/ops.whl")
        self.assert_read(plain.url, env={"http_proxy": address, "no_proxy": "a.test, 127.0.0.1"})
        self.assertEqual(proxy.requests, [])
        self.assert_read(plain.url, env={"http_proxy": address})
        self.assertEqual(proxy.requests[-1][0], plain.url)
        self.assert_read(secure.url, env=trusting | {"HTTPS_PROXY": address})
        self.assertEqual(proxy.requests[-1][0], f"127.0.0.1:{secure.server_port}")

    def test_a_slow_read_shows_a_bar_on_a_terminal_and_wipes_it(self):
        def until_released(handler):
            handler.answer(200, self.wheel[:2_000_000], **{"Content-Length": len(self.wheel)})
            self.released.wait()
            handler.wfile.write(self.wheel[2_000_000:])

        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = [KERNFIT, "check", self.serve(until_released).url, "--gpu", "t4"]
        with subprocess.Popen(command, stderr=terminal, stdout=subprocess.PIPE, env={}) as process:
            os.close(terminal)
            shown = os.read(screen, 4096)
            self.released.set()
            self.assertTrue(process.stdout.read().startswith(b"FAILS"))
        with contextlib.suppress(OSError):
            while data := os.read(screen, 4096):
                shown += data
        self.assertRegex(shown, rb"^\rReading \[#+ +\] 2.0 MB of 3.0 MB(?s:.*)\r +\r$")


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
