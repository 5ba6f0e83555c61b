"""Proxies, certificates, .netrc and the reuse of connections. Every server is on loopback."""

import base64
import netrc
import socket
import subprocess
import unittest

from servers import SocksHandler, WithWheel
from stand_ins import skip_unless_amd64, write

# Only the tests' own proxies are asked for this name. tests/unit/net_test.cc has no_proxy.
NAME = "files.test"


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def logins_sent(server):
    return {headers["Authorization"] for _, headers in server.requests}


class Proxies(WithWheel):
    def test_plain_http_is_relayed(self):
        for variable in ("http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"):
            proxy = self.serve()
            address = proxy.origin.replace("http://", "me@lab:p%2Fw@")
            self.assert_read(f"http://{NAME}/ops.whl", env={variable: address})
            path, headers = proxy.requests[-1]
            self.assertEqual(path, f"http://{NAME}/ops.whl")
            self.assertEqual(headers["Proxy-Authorization"], basic("me@lab:p/w"))

    def test_https_is_tunnelled_and_each_login_reaches_only_its_server(self):
        context, trusting = self.certificate(f"DNS:{NAME},IP:127.0.0.1")
        for variable, tls in [("HTTPS_PROXY", None), ("ALL_PROXY", None), ("https_proxy", context)]:
            secure = self.serve(tls=context)
            proxy = self.serve(tls=tls, behind=secure.server_address)
            env = trusting | {variable: proxy.origin.replace("//", "//a:b@")}
            self.assert_read(f"https://c:d@{NAME}/ops.whl", env=env)
            self.assertEqual(proxy.requests[-1][0], f"{NAME}:443")
            self.assertEqual(proxy.requests[-1][1]["Proxy-Authorization"], basic("a:b"))
            self.assertEqual((logins_sent(proxy), logins_sent(secure)), ({None}, {basic("c:d")}))
            self.assertIsNone(secure.requests[-1][1]["Proxy-Authorization"])

    def test_socks(self):
        proxy = self.serve(handler=SocksHandler, behind=self.serve().server_address)
        env = {"ALL_PROXY": proxy.origin.replace("http", "socks5h")}
        self.assert_read(f"http://{NAME}/ops.whl", env=env)
        self.assertEqual(proxy.requests[0][0], NAME)

    def test_loopback_is_not_proxied(self):
        proxy, url = self.serve(), self.serve().url
        for address in (url, url.replace("127.0.0.1", "localhost")):
            self.assert_read(address, env={"http_proxy": proxy.origin, "ALL_PROXY": proxy.origin})
        self.assertEqual(proxy.requests, [])

    def test_a_proxy_or_a_tls_server_that_stays_silent(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            server = f"127.0.0.1:{silent.getsockname()[1]}"
            message = "cannot connect to {}: connection timed out (3 attempts)"
            self.assert_refused(f"https://{server}/x.whl", message.format("127.0.0.1"))
            for proxy in (f"http://{server}", f"socks5h://{server}"):
                env = {"ALL_PROXY": proxy}
                self.assert_refused(f"https://{NAME}/x.whl", message.format("the proxy"), env=env)

    def test_a_proxy_that_refuses_or_is_mistyped(self):
        address = self.serve().origin.replace("//", "//me:s3cret@")
        for proxy, message in {
            address: "the proxy refused, with HTTP 407",
            address.replace("http", "htp"): "the proxy's address is not a valid",
        }.items():
            error = self.assert_refused(
                f"https://{NAME}/x.whl", message, env={"https_proxy": proxy}
            )
            self.assertNotIn("s3cret", error)


class Certificates(WithWheel):
    def test_a_list_of_folders(self):
        context, _ = self.certificate("IP:127.0.0.1", "b/server.pem")
        self.certificate("IP:127.0.0.1", "a/other.pem")
        a, b = self.folder / "a", self.folder / "b"
        subprocess.run(["openssl", "rehash", a, b], check=True)
        url = self.serve(tls=context).url
        self.assert_read(url, env={"SSL_CERT_DIR": f"{a}:{self.folder}/absent:{b}"})
        message = "the server's certificate is not trusted (self-signed certificate)"
        self.assert_refused(url, message, env={"SSL_CERT_DIR": str(a)})

    def test_every_variable_counts(self):
        context, trusting = self.certificate("IP:127.0.0.1")
        _, other = self.certificate("IP:127.0.0.1", "other.pem")
        url = self.serve(tls=context).url
        for name in ("PIP_CERT", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            self.assert_read(url, env=other | {name: trusting["SSL_CERT_FILE"]})

    def test_the_systems_openssl_settings_are_not_loaded(self):
        context, trusting = self.certificate("IP:127.0.0.1")
        only_a_missing_module = "openssl_conf=a\n[a]\nproviders=b\n[b]\nnull=c\n[c]\nactivate=1\n"
        settings = write(self.folder / "openssl.cnf", only_a_missing_module)
        self.assert_read(
            self.serve(tls=context).url, env=trusting | {"OPENSSL_CONF": str(settings)}
        )


class Netrc(WithWheel):
    def test_it_agrees_with_the_reader_that_pip_uses(self):
        texts = [
            "machine 127.0.0.1 login ada password pw",
            "machine a login x password default\nmachine 127.0.0.1\n\tpassword p#w\n\tuser ada\n",
            '# machine 127.0.0.1 login x password y\ndefault login ada password "a \\"b\\""\n',
            "default login x password y\r\nmachine 127.0.0.1 account ada password pw # mine\r\n",
            "machine 127.0.0.1 login a password b\nmacdef m\nmachine 127.0.0.1 login x\n\n",
            "machine 127.0.0.1 login o password o\nmachine 127.0.0.1 login new password a\\ b\n",
            "machine 127.0.0.10 login x password y\n",
        ]
        for text in texts:
            path, server = write(self.folder / ".netrc", text), self.serve()
            found = netrc.netrc(path).authenticators("127.0.0.1")
            self.assert_read(server.url, env={"HOME": str(self.folder)})
            wanted = found and basic(f"{found[0] or found[1]}:{found[2]}")
            self.assertEqual(logins_sent(server), {wanted}, text)

    def test_a_password_in_the_address_comes_first(self):
        path = write(self.folder / "logins", "machine 127.0.0.1 login ada password pw")
        for in_address, wanted in {"me:own@": "me:own", "ada@": "ada:pw", "": "ada:pw"}.items():
            server = self.serve()
            self.assert_read(server.url.replace("//", "//" + in_address), env={"NETRC": str(path)})
            self.assertEqual(logins_sent(server), {basic(wanted)})

    def test_a_redirect_leads_only_to_a_servers_own_login_and_only_over_https(self):
        context, trusting = self.certificate("DNS:localhost")
        own, default = "machine localhost login own password pw", "default login any password pw"
        for text, tls, wanted in [
            (default, context, None),
            (own, None, None),
            (own, context, basic("own:pw")),
        ]:
            target = self.serve(tls=tls)
            place = target.url.replace("127.0.0.1", "localhost")
            first = self.serve(lambda handler, place=place: handler.answer(302, Location=place))
            path = write(self.folder / "logins", text)
            self.assert_read(first.url, env=trusting | {"NETRC": str(path)})
            self.assertEqual(logins_sent(target), {wanted})


class Reuse(WithWheel):
    def test_redirects_and_ranges_share_a_connection_to_each_server(self):
        context, trusting = self.certificate("IP:127.0.0.1")
        target = self.serve(lambda handler: handler.send_range(longest=100_000), tls=context)
        first = self.serve(lambda handler: handler.answer(302, b"moved", Location=target.url))
        first.keeps_alive = target.keeps_alive = True
        self.assert_read(first.url, env=trusting)
        for server in (first, target):
            self.assertGreater(len(server.requests), 2)
            self.assertEqual(len(server.clients), 1)

    def test_a_seek_leaves_the_connection_reusable(self):
        server = self.serve()
        server.keeps_alive = True
        self.assert_read(server.url)
        self.assertGreater(len(server.requests), 2)
        self.assertEqual(len(server.clients), 1)


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
