"""What the tests of environments share."""

from stand_ins import Venv
from support import TestCase, result

MODULE = "_C.cpython-311-x86_64-linux-gnu.so"


def parts(found):
    return {part["name"]: part["verdict"] for part in found["parts"] if part["counts"]}


class InVenv(TestCase):
    def setUp(self):
        super().setUp()
        self.venv = Venv(self.folder / "env")

    def parts(self, gpu, *arguments, **options):
        return parts(result(self.venv.prefix, gpu, *arguments, **options))
