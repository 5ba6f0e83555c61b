"""The forms of an inventory, and the nodes whose GPU is not stated plainly."""

import json
import unittest

from stand_ins import CODE, write
from support import TestCase, kernfit, report

SM80 = CODE["sm80 cuda12"]
TYPE = "node.kubernetes.io/instance-type"
PRODUCT = "nvidia.com/gpu.product"


class InventoryCase(TestCase):
    def check(self, text, subject=SM80):
        text = text if isinstance(text, str) else json.dumps(text)
        self.answer = report("check", subject, "--targets", write(self.folder / "nodes", text))
        return [
            (",".join(each["nodes"]), each["target"]["capability"], each["target"]["driver"])
            for each in self.answer["results"]
        ]

    def refusal(self, text):
        run = kernfit("check", SM80, "--targets", write(self.folder / "nodes", text))
        self.assertEqual(run.returncode, 2, text)
        return run.stderr


def node(name, labels, **capacity):
    return {"metadata": {"name": name, "labels": labels}, "status": {"capacity": capacity}}


class Kubernetes(InventoryCase):
    def test_the_affinity_has_the_hostname_labels_own_value(self):
        labels = {PRODUCT: "NVIDIA-A100-SXM4-80GB"}
        old = {"nvidia.com/cuda.driver-version.full": "470.82.01"}
        nodes = [
            node("ip-1.ec2.internal", labels | {"kubernetes.io/hostname": "ip-1"}),
            node("ip-2.ec2.internal", labels | old | {"kubernetes.io/hostname": "ip-2"}),
            node("ip-3.ec2.internal", labels),
        ]
        self.check({"items": nodes})
        self.assertEqual(
            [line.strip() for line in self.answer["cluster"]["kubernetes"].splitlines()[4:]],
            [
                "- matchExpressions:",
                '- {key: kubernetes.io/hostname, operator: In, values: ["ip-1"]}',
                "- matchFields:",
                '- {key: metadata.name, operator: In, values: ["ip-3.ec2.internal"]}',
            ],
        )

    def test_instance_types(self):
        types = ["Standard_NC24ads_A100_v4", "g4dn.xlarge", "t4g.medium", "m5.large", "g4ad.xlarge"]
        nodes = [node(each, {TYPE: each}) for each in types]
        self.assertEqual(self.check(nodes), [(types[0], "8.0", None), (types[1], "7.5", None)])
        self.assertIn(f'{TYPE}, operator: In, values: ["{types[0]}"]', str(self.answer["cluster"]))

    def test_a_type_does_not_select_if_a_failing_node_may_have_it(self):
        old = {PRODUCT: "NVIDIA-A10G", "nvidia.com/cuda.driver-version.full": "470.82.01"}
        self.check([node("a", {TYPE: "g5.xlarge"}), node("b", {TYPE: "g5.xlarge"} | old)])
        self.assertEqual(self.answer["cluster"]["able"], ["a"])
        self.assertNotIn(TYPE, self.answer["cluster"]["kubernetes"])

    def test_slices_virtual_gpus_and_other_makers(self):
        nodes = [
            node("mig", {}, **{"nvidia.com/mig-1g.5gb": "7", "nvidia.com/gpu": "0"}),
            node("named", {"nvidia.com/mig-1g.5gb.product": "A100-SXM4-40GB-MIG-1g.5gb"}),
            node("t4", {PRODUCT: "GRID-T4-16Q"}),
            node("a100", {PRODUCT: "GRID-A100D-40C-SHARED"}),
            node("desktop", {PRODUCT: "GRID-T4-2B"}),
            node("amd", {"karpenter.k8s.aws/instance-gpu-name": "radeon-pro-v520"}),
            node("network", {}, **{"nvidia.com/hostdev": "8"}),
        ]
        self.assertEqual(
            [each[:2] for each in self.check(nodes)],
            [("mig", None), ("named", "8.0"), ("t4", "7.5"), ("a100", "8.0"), ("desktop", None)],
        )


class Slurm(InventoryCase):
    WANTED = (("gpu01,gpu02,gpu07", "8.0", "535"), ("r1n9,r1n10,r2n9,r2n10", "7.0", None))

    def test_features_and_types(self):
        for gres, features, wanted in [
            ("gpu:4", "40gb,v100", "7.0"),
            ("gpu:4", "sxm4,80g,pcie", None),
            ("gpu:4", "rack:a2,h100", "9.0"),
            ("gpu:4", "a2,gpu_h100", "9.0"),
            ("gpu:4", "a2,h100", None),
            ("gpu:4", "amd,CPU_SKU:6000,GPU_MEM:32GB,GPU_SKU:V100_SXM2", "7.0"),
            ("gpu:1g.5gb:7", "a100", "8.0"),
            ("gpu:a6000_ada:2", "", "8.9"),
            ("gpu:a6000:2", "", "8.6"),
            ("gpu:a6000_blackwell:2", "", None),
            ("gpu:v100_volta:2", "", "7.0"),
        ]:
            found = self.check(f"NodeName=a AvailableFeatures={features} Gres={gres}")
            self.assertEqual(found, [("a", wanted, None)], (gres, features))

    def test_other_makers_are_not_judged_but_kept_clear_of(self):
        text = "NodeName=a Gres=gpu:mi250:8\nNodeName=b Gres=gpu:8 Features=mi300x\n"
        self.assertIn("no node has an NVIDIA GPU", self.refusal(text))
        found = self.check(text + "NodeName=c Gres=gpu:2 Features=amd,a100")
        self.assertEqual(found, [("c", "8.0", None)])
        self.assertEqual(self.answer["cluster"]["slurm"], "--exclude=a,b")

    def test_sinfo(self):
        rows = [
            ("NODELIST", "GRES", "AVAIL_FEATURES"),
            ("gpu[01-02,07]", "gpu:a100:4(S:0,1),shard:8", "ib,driver535"),
            ("cpu[1-900]", "(null)", "(null)"),
            ("r[1-2]n[9-10]", "gpu:4", "v100"),
            ("gpu01", "gpu:a100:4(S:0,1),shard:8", "ib,driver535"),
        ]
        plain = "".join(" ".join(row) + "\n" for row in rows)
        for text in (
            plain,
            plain.partition("\n")[2],
            plain.replace(" ", "|"),
            f"```text\n{plain}```\n",
            plain.replace("\n", "\r"),
            "Tue Dec 29 10:00:00 2026\n" + plain.replace("\n", "\r\n"),
            "".join(f"{'main':10}{c:25}{a:20}{b:30}\n" for a, b, c in rows),
        ):
            self.assertEqual(tuple(self.check(text)), self.WANTED, text)

    def test_what_sinfo_has_cut_short(self):
        text = "NODELIST AVAIL_FEATURES  GRES\nn1       icelake,hdr,a10 gpu:4\n"
        self.assertEqual(self.check(text), [("n1", None, None)])
        for text, words in [
            ("NODELIST GRES\nn1 gpu:a10", 'line 2: "gpu:a10" is cut short'),
            ("NODELIST GRES\nn[01-0 gpu:t4:1", 'line 2: "n[01-0" is cut short'),
            ("NODELIST GRES\nn[9-1] gpu:t4:1", "is no range"),
            ("NODELIST GRES\nn[1-999999999] gpu:t4:1", "too large"),
            ("NODELIST GRES STATE\nn1 gpu:t4:1idle", "its columns"),
            ("PARTITION AVAIL NODELIST\ngpu* up n1", 'the GPUs; use sinfo -o "%N %G %f"'),
        ]:
            self.assertIn(words, self.refusal(text))

    def test_json(self):
        kinds = [
            (self.WANTED[0][0].split(","), "gpu:a100:4(S:0-1)", "ib,driver535"),
            (["cpu1"], "", ""),
            (self.WANTED[1][0].split(","), "gpu:4", "v100"),
        ]
        old = [
            {"name": name, "architecture": "x86_64", "gres": gres, "features": features}
            for names, gres, features in kinds
            for name in names
        ]
        new = [each | {"features": each["features"].split(",")} for each in old]
        sinfo = [
            {"nodes": {"nodes": names}, "gres": {"total": gres}, "features": {"total": features}}
            for names, gres, features in kinds * 2
        ]
        for document in ({"nodes": old}, {"nodes": new}, {"sinfo": sinfo}):
            self.assertEqual(tuple(self.check({"meta": {}, **document, "errors": []})), self.WANTED)


class NvidiaSmi(InventoryCase):
    def test_with_and_without_header_and_units(self):
        header = "index, name, memory.total [MiB], driver_version, power.limit [W]\n"
        rows = (
            "0, NVIDIA A100-SXM4-40GB, 40960 MiB, 595.84, 400.00 W\n"
            "1, NVIDIA A100-SXM4-40GB, 40960 MiB, 595.84, 400.00 W\n"
            "2, Tesla T4, 15360 MiB, 595.84, [N/A]\n"
        )
        bare = rows.replace(" MiB", "").replace(" W", "")
        for text in (header + rows, rows, header + bare, bare, (header + rows).replace(", ", ";")):
            wanted = [("host 1", "8.0", "595.84"), ("host 1", "7.5", "595.84")]
            self.assertEqual(self.check(text), wanted, text)

    def test_several_machines(self):
        header = "name, driver_version, compute_cap\n"
        text = f"{header}NVIDIA Unheard, 580.65.06, 8.6\n{header}Tesla T4, 535.104.05, 7.5\n"
        wanted = [("host 1", "8.6", "580.65.06"), ("host 2", "7.5", "535.104.05")]
        self.assertEqual(self.check(text), wanted)
        self.assertIsNone(self.answer["cluster"]["slurm"])
        text = "n1: NVIDIA L4, 580.65.06\nn2: Tesla T4, 580.65.06\nn1: NVIDIA L4, 580.65.06\n"
        self.assertEqual(self.check(text), [("n1", "8.9", "580.65.06"), ("n2", "7.5", "580.65.06")])
        self.assertEqual(self.answer["cluster"]["slurm"], "--exclude=n2")

    def test_its_list(self):
        text = (
            "GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-5d)\n  MIG 1g.5gb Device 0: (UUID: MIG-c6)\n"
        )
        self.assertEqual(self.check(text), [("host 1", "8.0", None)])

    def test_what_is_refused(self):
        for text, words in [
            ("name, driver_version\nTesla T4\n", "line 2: it has 1 value"),
            ("name, driver_version\nTesla T4, new\n", 'line 2: "new" is no driver version'),
            ("Unheard, 595.84\nTesla T4, 595.84\n", "line 1: it names no GPU"),
            ("NVIDIA H100, 595.84, 612.37\n", "could each be the driver"),
            ("Tesla T4, 535.104.05\nUnable to determine the device handle\n", "line 2"),
            ("NVIDIA-SMI has failed because it couldn't communicate\n", "not the output of"),
        ]:
            self.assertIn(words, self.refusal(text))


if __name__ == "__main__":
    unittest.main()
