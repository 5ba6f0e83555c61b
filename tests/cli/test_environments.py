"""Which environment is meant, and what the report on it says."""

import shutil
import unittest

from in_venv import MODULE, InVenv, parts
from stand_ins import Venv, link, pack_zip, record, skip_unless_amd64, write
from support import kernfit, report, result


class Finding(InVenv):
    def test_kernfit_alone_names_the_package_and_the_command(self):
        self.venv.torch(code="sm70 cuda12")
        self.venv.extension("fastops", "0.3.1", code="sm80 cuda12", needs=["libc10.so"])
        env = self.stand_in_machine("Tesla T4,7,5,2") | {"VIRTUAL_ENV": str(self.venv.prefix)}
        run = kernfit(env=env, cwd=self.folder)
        self.assertEqual(
            run.stdout,
            f"""\
FAILS on Tesla T4 (sm_75), driver 535.104.05: 1 of 2 GPU packages fails
Environment: env

fastops 0.3.1 has no code for this GPU                         [no-code-for-gpu]
  file     env/lib/python3.11/site-packages/fastops/{MODULE}
  holds    sm_80 machine code and compute_80 PTX
  why      all of that is for newer GPUs, and code never runs on an older one
  you see  "no kernel image is available", "invalid device function" or "invalid device symbol"
  fix      rebuild it for this GPU:
           TORCH_CUDA_ARCH_LIST=7.5 pip install --no-cache-dir --no-build-isolation \\
               --force-reinstall --no-deps --no-binary fastops fastops==0.3.1

Fine: torch 2.4.1
""",
        )
        self.assertEqual(run.returncode, 1)

    def test_every_way_of_naming_it(self):
        self.venv.extension("fastops", code="sm80 cuda12")
        prefix, python = str(self.venv.prefix), str(self.venv.python)
        shutil.copytree(prefix, self.folder / "project/.venv", symlinks=True)
        pyenv = self.folder / "pyenv"
        write(pyenv / "shims/python", "#!/bin/sh")
        write(pyenv / "version", "mine\n")
        (pyenv / "versions").mkdir()
        (pyenv / "versions/mine").symlink_to(prefix)
        ways = [
            ([prefix + "/"], {}),
            ([python], {}),
            ([self.venv.site], {}),
            (["--python", python], {}),
            (["--python", prefix], {}),
            (["--python", "python"], {"env": {"PATH": f"{prefix}/bin"}}),
            ([], {"env": {"PATH": f"/nowhere:{prefix}/bin"}}),
            ([], {"env": {"PATH": f"{pyenv}/shims"}}),
            ([], {"env": {"CONDA_PREFIX": prefix}}),
            ([], {"env": {"VIRTUAL_ENV": prefix, "CONDA_PREFIX": "/nowhere"}}),
            ([], {"cwd": self.folder / "project"}),
        ]
        for arguments, options in ways:
            with self.subTest(arguments=arguments, options=options):
                found = report("--gpu", "t4", *arguments, **options)["results"][0]
                self.assertEqual(parts(found), {"fastops": "fails"})

    def test_a_name_that_leads_nowhere(self):
        cases = [
            (["--python", "/no/python"], {}, "--python /no/python: no such file or folder"),
            (["--python", self.venv.site], {}, "not a Python or its environment"),
            ([], {"VIRTUAL_ENV": "/gone"}, "VIRTUAL_ENV=/gone: no such file or folder"),
            ([], {"PATH": "/nowhere"}, "no Python environment is active"),
        ]
        for arguments, env, message in cases:
            run = kernfit("check", "--gpu", "t4", *arguments, env=env)
            self.assertEqual(run.returncode, 2)
            self.assertIn(message, run.stderr)

    def test_only(self):
        self.venv.torch(code="sm70 cuda12")
        self.venv.extension("Fast_Ops", code="sm70 cuda12", needs=["libc10.so"])
        self.venv.extension("other", code="sm80 cuda12")
        self.assertEqual(
            self.parts("t4", "--only", "fast-ops"), {"torch": "runs", "Fast_Ops": "runs"}
        )
        self.assertEqual(self.parts("t4", "--only", "PyTorch"), {"torch": "runs"})
        run = kernfit("check", self.venv.prefix, "--gpu", "t4", "--only", "fastop")
        self.assertEqual(run.returncode, 2)
        self.assertIn("--only fastop: no such package or file; nearest: Fast_Ops", run.stderr)

    def test_the_report_says_when_a_fix_would_go_to_another_environment(self):
        self.venv.extension("fastops", code="sm80 cuda12")
        run = kernfit("check", "env", "--gpu", "t4", cwd=self.folder, env={"VIRTUAL_ENV": "/other"})
        self.assertIn("\nEnvironment: env (activate it before you run a fix)\n", run.stdout)

    def test_two_environments_do_not_mix(self):
        self.venv.torch("2.4.1+cpu", None)
        other = Venv(self.folder / "other")
        other.torch("2.9.0", defines=["_ZN3c103newEv"])
        other.extension("ops", needs=["libc10.so"], imports=["_ZN3c103newEv"], code="sm70 cuda12")
        findings = result(self.venv.prefix, "v100", other.prefix)["findings"]
        self.assertEqual(
            [f["cause"] for f in findings if f["verdict"] != "runs"], ["cpu-only-build"]
        )

    def test_a_folder_that_only_resembles_an_environment_keeps_its_binaries(self):
        for number, name in enumerate(
            ("lib/python3.11/site-packages", ".", "artifacts/" + "a" * 40)
        ):
            prefix = self.folder / str(number)
            link(prefix / "bin/app", program=True, code="sm80 cuda12")
            record(
                prefix / name,
                "ops",
                "1",
                [link(prefix / name / "ops" / MODULE, code="sm70 cuda12")],
            )
            for subject in (prefix, pack_zip(prefix, self.folder / "x.zip")):
                (finding,) = result(subject, "t4")["findings"]
                self.assertEqual((finding["verdict"], finding["where"][-8:]), ("fails", "/bin/app"))

    def test_inspect_lists_what_nothing_loads_too(self):
        self.venv.extension("fastops", code="sm80 cuda12")
        link(self.venv.site / "fastops/libspare.so", code="sm70 cuda12")
        for arguments in ([self.venv.prefix], ["--python", self.venv.python]):
            self.assertEqual(len(report("inspect", *arguments)["files"]), 2)


if __name__ == "__main__":
    skip_unless_amd64()
    unittest.main()
