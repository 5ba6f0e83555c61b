"""The sources keep to the order of the layers, which CMakeLists.txt gives."""

import re
import unittest

from support import ROOT

SOURCES = {
    path.relative_to(ROOT / "src"): path.read_text()
    for path in (ROOT / "src").rglob("*")
    if path.suffix in (".h", ".cc", ".c")
}
LAYERS = re.findall(r"^kernfit_layer\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.M)
IN_C = ["probe", "capi"]
# The rules are pure, so they use none of the layers that read.
BARRED = {"rules": ["os", "io", "formats", "subjects", "targets"], "model": ["os", "io"]}


def allowed_for(layer):
    if layer in IN_C:
        return {layer}
    return set(LAYERS[: LAYERS.index(layer) + 1]) - set(BARRED.get(layer, [])) | {"embedded"}


class Layers(unittest.TestCase):
    def test_includes_follow_the_order(self):
        against = [
            f"{path} includes {included}"
            for path, text in SOURCES.items()
            for included in re.findall(r'^#include "(.*)"', text, re.M)
            if included.split("/")[0] not in allowed_for(path.parts[0])
        ]
        self.assertEqual(against, [])


if __name__ == "__main__":
    unittest.main()
