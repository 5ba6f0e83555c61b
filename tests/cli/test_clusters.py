"""`--targets`. The files in fixtures/slurm are the output of Slurm 22.05's scontrol."""

import json
import unittest

from stand_ins import CODE, write
from support import BIN, ROOT, TestCase, kernfit, report

SLURM = ROOT / "tests/fixtures/slurm"
SM80 = CODE["sm80 cuda12"]


def node(name, product=None, driver="535.104.05", **labels):
    major, minor, rev = driver.split(".")
    if product:
        labels |= {
            "gpu.product": product,
            "cuda.driver.major": major,
            "cuda.driver.minor": minor,
            "cuda.driver.rev": rev,
        }
    labels = {f"nvidia.com/{key}": value for key, value in labels.items()}
    return {
        "kind": "Node",
        "metadata": {"name": name, "labels": labels | {"kubernetes.io/arch": "amd64"}},
    }


def groups(answer):
    return {
        ",".join(each["nodes"]): (each["target"]["capability"], each["verdict"])
        for each in answer["results"]
    }


class Inventories(TestCase):
    def check(self, subject, text, *options):
        return report("check", subject, "--targets", write(self.folder / "nodes", text), *options)

    def test_slurm(self):
        for name in ("nodes.txt", "oneliner.txt"):
            answer = report("check", SM80, "--targets", SLURM / name)
            self.assertEqual(
                [
                    (
                        each["nodes"],
                        each["target"]["capability"],
                        each["target"]["driver"],
                        each["verdict"],
                    )
                    for each in answer["results"]
                ],
                [
                    (["gpu01", "gpu02"], "8.0", "535", "runs"),
                    (["gpu03"], "8.0", "535", "runs"),
                    (["mixed1"], "7.5", None, "fails"),
                    (["mixed1"], "7.0", None, "fails"),
                    (["odd1"], None, None, "unknown"),
                    (["old9", "old10"], "6.1", None, "fails"),
                    (["plain1"], "8.6", None, "runs"),
                ],
            )
            self.assertEqual(answer["cluster"]["able"], ["gpu01", "gpu02", "gpu03", "plain1"])
            self.assertEqual(answer["cluster"]["slurm"], "--exclude=mixed1,odd1,old9,old10")

    def test_a_type_selects_where_it_can(self):
        text = "NodeName=a Gres=gpu:a100:4(S:0,1),gpu:t4:1\nNodeName=b Gres=gpu:t4:2\n"
        cluster = self.check(SM80, text)["cluster"]
        self.assertEqual((cluster["able"], cluster["slurm"]), ([], "--gres=gpu:a100:1"))

    def test_many_equal_nodes_are_one_line(self):
        text = "".join(
            f"NodeName=n{n:05} Gres=gpu:{'t4' if n % 5000 else 'a100'}:1\n" for n in range(10_000)
        )
        run = kernfit("check", SM80, "--targets", "-", input=text)
        self.assertIn("9998 nodes: n[00001-04999,05001-09999]\n", run.stdout)
        self.assertIn("2 of 10000 GPU nodes can run it: n[00000,05000]\n", run.stdout)

    def test_kubernetes(self):
        nodes = [
            node("cpu"),
            node("a", "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "580.65.06"),
            node("b", "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb", "580.65.06"),
            node("c", "NVIDIA-A100-SXM4-40GB-MIG-1g.5gb"),
            node("d", "Tesla-T4-SHARED", "580.65.06"),
            node(
                "e",
                "NVIDIA-Unheard",
                "580.65.06",
                **{"gpu.compute.major": "8", "gpu.compute.minor": "6"},
            ),
        ]
        answer = self.check(BIN / "sm80.so", json.dumps({"kind": "List", "items": nodes}))
        self.assertEqual(
            groups(answer),
            {
                "a,b": ("8.0", "runs"),
                "c": ("8.0", "fails"),
                "d": ("7.5", "fails"),
                "e": ("8.6", "runs"),
            },
        )
        terms = answer["cluster"]["kubernetes"].split("- matchExpressions:\n")[1:]

        def selects(term, labels):
            conditions = [
                line.strip(" -{}").removeprefix("key: ").split(", operator: In, values: ")
                for line in term.strip().splitlines()
            ]
            return all(labels.get(key) in json.loads(values) for key, values in conditions)

        chosen = [
            each["metadata"]["name"]
            for each in nodes
            if any(selects(term, each["metadata"]["labels"]) for term in terms)
        ]
        self.assertEqual(chosen, ["a", "b", "e"])

    def test_the_output_of_host_from_many_machines(self):
        env = self.stand_in_machine("NVIDIA A100,8,0,14;NVIDIA A100,8,0,14")
        hosts = {
            "n1": env,
            "n2": env,
            "t4": env | {"STAND_IN_GPUS": "Tesla T4,7,5,2"},
            "ill": env | {"STAND_IN_CUDA": "803"},
        }
        documents = [report("host", env=variables) for variables in hosts.values()]
        for name, document in zip(hosts, documents, strict=True):
            for target in document["targets"]:
                target["host"] = name
        wanted = {"n1,n2": ("8.0", "runs"), "t4": ("7.5", "fails"), "ill": ("8.0", "fails")}
        in_a_row = "".join(json.dumps(each, indent=2) + "\n" for each in documents)
        for text in (json.dumps(documents), in_a_row, "\ufeff" + in_a_row.replace("\n", "\r\n")):
            answer = self.check(SM80, text)
            self.assertEqual(groups(answer), wanted)
        self.assertEqual(answer["results"][2]["findings"][0]["cause"], "driver-mismatch")
        self.assertIn('values: ["n1", "n2"]', answer["cluster"]["kubernetes"])

    def test_bad_inventories(self):
        for text, words in [
            ("", "not the output of"),
            ('{"targets": []}\n{"targets": [', "line 2"),
            ('{"targets": [{"capability": "new"}]}', '"new"'),
            ('{"schema": 2, "targets": []}', "newer kernfit"),
            ('{"items": [' + json.dumps(node("a", "Tesla-T4")), "cut off"),
            ('{"items": [' + json.dumps(node("a", "Tesla-T4")) + "]", "line 1"),
            ("[" + json.dumps(node("a", "Tesla-T4")) * 2 + "]", "lacks a comma"),
            ('[{"metadata": {}},\n{"metadata": {]}]', "line 2"),
            ('{"note": "\\"items\\": [", "items" : [ ]}', "no node has"),
            ("NodeName=cpu Gres=(null)", "no node has"),
        ]:
            run = kernfit("check", SM80, "--targets", write(self.folder / "nodes", text))
            self.assertEqual(run.returncode, 2)
            self.assertRegex(run.stderr, f"nodes: .*{words}")


if __name__ == "__main__":
    unittest.main()
