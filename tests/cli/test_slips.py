"""What newcomers type by mistake gets a way on."""

import unittest

from support import BIN, TestCase, kernfit, outcome


class Slips(TestCase):
    def test_each_is_told_what_to_type(self):
        (self.folder / "train.log").write_text("loss 0.1\n")
        (self.folder / "env").mkdir()
        for words, advice in {
            "chekc env": "did you mean check?",
            "check env --gpus a100": "check has no option --gpus; did you mean --gpu?",
            "fix env --only x": "fix has no option --only",
            "check train.log --gpu t4": "use kernfit explain",
            "explain env": "with --in",
            "check xgboost --gpu t4": "--only xgboost",
            "check torch==2.5.1 --gpu t4": "pip:torch==2.5.1",
            "check env --gpu a100,t4": "--gpu a100 --gpu t4",
        }.items():
            run = kernfit(*words.split(), cwd=self.folder)
            self.assertEqual(run.returncode, 2, words)
            self.assertIn(advice, run.stderr)

    def test_a_path_needs_no_command(self):
        words = (BIN / "sm80.so", "--gpu", "t4")
        run = kernfit(*words)
        self.assertEqual((run.returncode, run.stdout), (1, kernfit("check", *words).stdout))

    def test_brackets_in_a_name_make_no_list(self):
        self.copy("sm80.so", "[a,b]")
        self.assertEqual(outcome("[a,b]", "a100", cwd=self.folder), "runs")

    def test_nothing_for_a_gpu_needs_no_matrix(self):
        run = kernfit("check", self.folder)
        self.assertEqual((run.returncode, run.stdout.count("\n")), (3, 1))


if __name__ == "__main__":
    unittest.main()
