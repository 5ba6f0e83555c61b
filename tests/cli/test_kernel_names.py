"""Mangled names that stand for more text, or more work, than any machine has room for."""

import string
import unittest

from support import TestCase, report

LEVELS = 36
# S_ is A, and each of these is the A<X, X> of the one before it.
EARLIER = [f"S{digit}_" for digit in (string.digits + string.ascii_uppercase)[:LEVELS]]


class KernelNames(TestCase):
    def shown(self, symbol):
        ptx = f".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry {symbol}()\n{{\n}}\n"
        subject = self.project({"k.ptx": ptx}) / "k.ptx"
        (kernel,) = report("inspect", "--kernels", subject)["files"][0]["kernels"]
        return kernel["name"]

    def test_one_that_doubles_again_and_again_stays_mangled(self):
        doubling = [f"S_I{each}{each}E" for each in EARLIER]
        self.assertEqual(
            self.shown("_Z1f1AIiiE" + doubling[0]), "f(A<int, int>, A<A<int, int>, A<int, int> >)"
        )
        symbol = "_Z1f1AIiiE" + "".join(doubling)
        self.assertEqual(self.shown(symbol), f"f [{symbol}]")

    def test_so_does_one_that_doubles_the_work_without_any_output(self):
        pack = "_Z1fDp1AI" + "S_I" * LEVELS + "iiE" + "".join(f"{each}E" for each in EARLIER)
        self.assertEqual(self.shown(pack), f"f [{pack}]")
        conversion = "_ZN1AcvT_" + "IT_" * 60 + "E" * 60 + "Ev"
        self.assertEqual(self.shown(conversion), f"A [{conversion}]")

    def test_ordinary_packs_and_words_are_not_taken_for_those(self):
        name = "sparse_cv" + "_x" * 15
        self.assertEqual(
            self.shown(f"_Z{len(name)}{name}IJifEEvDpOT_"),
            f"void {name}<int, float>(int&&, float&&)",
        )


if __name__ == "__main__":
    unittest.main()
