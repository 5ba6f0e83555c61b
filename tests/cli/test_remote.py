"""A wheel at an address, from a server on loopback."""

import contextlib
import os
import pty
import socket
import subprocess
import time
import unittest
from email.utils import formatdate

from servers import WithWheel, range_asked
from stand_ins import skip_unless_amd64
from support import KERNFIT, kernfit, result


class Remote(WithWheel):
    def test_ranges_spare_it_the_members_that_it_does_not_need(self):
        server = self.serve(lambda handler: handler.send_range(cut_after=1_000_000))
        self.assertEqual(result(server.url, "t4")["findings"][0]["where"].split("!")[0], server.url)
        self.assertLess(len(server.requests), 12)

    def test_ranges_that_are_shorter_than_was_asked(self):
        server = self.serve(lambda handler: handler.send_range(longest=3000))
        self.assert_read(server.url)
        server = self.serve(lambda handler: handler.send_range(longest=1))
        self.assert_refused(server.url, "the server sent another range than was asked")

    def test_ranges_that_state_no_size(self):
        def without_size(handler):
            if not handler.headers["Range"]:
                return handler.answer(200, self.wheel)
            start, end = range_asked(handler.headers, len(self.wheel))
            stated = f"bytes {start}-{end - 1}/*"
            return handler.answer(206, self.wheel[start:end], Content_Range=stated)

        self.assert_read(self.serve(without_size).url)

    def test_a_file_that_changes_while_it_is_read(self):
        def growing(handler):
            handler.server.wheel += b"x"
            handler.send_range()

        self.assert_refused(self.serve(growing).url, "it changed on the server while it was read")

    def test_interim_responses_and_folded_headers(self):
        def wordy(handler):
            handler.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLocation: /wrong\r\n\r\n")
            if handler.path == "/ops.whl":
                return handler.answer(302, Location="\r\n\t/right")
            return handler.send_range() if handler.path == "/right" else handler.answer(404)

        self.assert_read(self.serve(wordy).url)

    def test_endless_headers(self):
        for start, line in [
            (b"HTTP/1.1 200 OK\r\n", b"Name: value\r\n"),
            (b"", b"HTTP/1.1 103 Early Hints\r\n\r\n"),
        ]:
            text = start + line * 20_000
            server = self.serve(lambda handler, text=text: handler.wfile.write(text))
            self.assert_refused(server.url, "too large: the server's headers are over 64 KiB")

    def test_it_waits_as_long_as_the_server_asks(self):
        def busy_at_first(handler):
            server = handler.server
            if len(server.requests) == 1:
                server.ready = time.time() + 2
            if time.time() >= server.ready:
                return handler.send_range()
            return handler.answer(429, Retry_After=server.wording(server.ready))

        for wording in (lambda _: "2", lambda ready: formatdate(ready + 1, usegmt=True)):
            server = self.serve(busy_at_first)
            server.wording = wording
            self.assert_read(server.url)

    def test_a_long_wait_is_left_to_the_user(self):
        server = self.serve(lambda handler: handler.answer(503, Retry_After=3600))
        self.assert_refused(server.url, "the server answered HTTP 503; try again in 3600 s")
        self.assertEqual(len(server.requests), 1)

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
                    cut_after=10 if turn == 2 and len(handler.server.requests) < 4 else None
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
        message = "the server's certificate is not trusted (hostname mismatch)"
        self.assert_refused(url, message, env=trusting)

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
