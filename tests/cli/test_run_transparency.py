"""A command must not be able to tell that `run` watches it. Most tests run it both ways."""

import os
import re
import signal
import subprocess
import sys
import termios
import textwrap
import unittest

from support import KERNFIT, TestCase, kernfit
from terminal import PROMPT, Terminal

WATCHED = [KERNFIT, "run", "--"]
COUNT_SIGNALS = """
    import signal, sys, time
    seen = []
    signal.signal(signal.{0}, lambda *_: seen.append(1))
    print("started", flush=True)
    while not seen:
        time.sleep(0.01)
    time.sleep(0.4)
    print("got", len(seen))
    sys.exit(7)
    """


class InTerminal(TestCase):
    def both_ways(self, code, use, redirection=""):
        """Gives what `use` returns, which must be the same with and without kernfit."""
        (self.folder / "job.py").write_text(textwrap.dedent(code))
        answers = []
        for prefix in ("", " ".join(WATCHED)):
            terminal = Terminal(self.folder)
            try:
                terminal.enter(f"{prefix} {sys.executable} -S job.py {redirection}")
                answers.append(use(terminal))
            finally:
                terminal.close()
        self.assertEqual(answers[0], answers[1])
        return answers[1]

    @staticmethod
    def to_the_end(terminal):
        return terminal.expect(PROMPT).removesuffix(PROMPT), terminal.status()

    def press(self, key):
        def use(terminal):
            terminal.expect("started\r\n")
            terminal.type(key)
            return self.to_the_end(terminal)

        return use

    def test_colours_line_ends_and_order(self):
        code = """
            import os
            print([os.isatty(n) for n in range(3)], tuple(os.get_terminal_size(1)), flush=True)
            for i in range(200):
                os.write(1 + i % 2, b"\\x1b[31m%d\\xff\\r\\t\\n" % i)
            """
        shown, status = self.both_ways(code, self.to_the_end)
        self.assertTrue(shown.startswith("[True, True, True] (80, 24)\r\n\x1b[31m0\xff\r\t\r\n"))
        self.assertEqual(status, 0)

    def test_ctrl_c_kills_by_its_signal(self):
        code = """
            import signal, time
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            print("started")
            time.sleep(60)
            """
        self.assertEqual(self.both_ways(code, self.press("\x03"))[1], 130)

    def test_ctrl_c_arrives_once(self):
        shown = self.both_ways(COUNT_SIGNALS.format("SIGINT"), self.press("\x03"))
        self.assertEqual(shown, ("^Cgot 1\r\n", 7))

    def test_ctrl_z_and_fg(self):
        def use(terminal):
            terminal.expect("started\r\n")
            terminal.type("\x1a")
            is_stopped = "Stopped" in terminal.expect(PROMPT)
            status = terminal.status()
            terminal.enter("fg >/dev/null")
            terminal.enter("more")
            return is_stopped, status, self.to_the_end(terminal)

        answer = self.both_ways("print('started'); print(input().upper())", use)
        self.assertEqual(answer, (True, 128 + signal.SIGTSTP, ("MORE\r\n", 0)))

    def test_reading_in_the_background_stops_the_job(self):
        def use(terminal):
            terminal.expect(PROMPT)
            terminal.enter("wait %1; jobs -l")
            return re.search(r"Stopped \(.*?\)", terminal.expect(PROMPT))[0]

        self.assertEqual(self.both_ways("input()", use, "&"), "Stopped (tty input)")

    def test_resizing(self):
        code = """
            import os, signal
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
            print("started")
            while signal.sigwait([signal.SIGWINCH]) and os.get_terminal_size(1).lines == 24:
                pass
            print(tuple(os.get_terminal_size(1)), tuple(os.get_terminal_size(2)))
            """

        def use(terminal):
            terminal.expect("started\r\n")
            terminal.resize(50, 132)
            return self.to_the_end(terminal)

        self.assertEqual(self.both_ways(code, use), ("(132, 50) (132, 50)\r\n", 0))

    def test_a_password_is_not_shown(self):
        def use(terminal):
            terminal.expect("Password: ")
            terminal.type("hunter2\n")
            return self.to_the_end(terminal)

        code = "import getpass; print(len(getpass.getpass()))"
        self.assertEqual(self.both_ways(code, use), ("\r\n7\r\n", 0))

    def test_modes_that_are_set_through_the_output(self):
        code = """
            import os, termios, tty
            before = termios.tcgetattr(1)
            tty.setcbreak(1)
            print("started")
            print(os.read(0, 1))
            termios.tcsetattr(1, termios.TCSADRAIN, before)
            """

        def use(terminal):
            return self.press("q")(terminal), termios.tcgetattr(terminal.master)

        self.assertEqual(self.both_ways(code, use)[0], ("b'q'\r\n", 0))

    def test_the_outputs_stay_apart(self):
        code = """
            import os
            os.write(1, b'out %d\\n' % os.isatty(1))
            os.write(2, b'err %d\\n' % os.isatty(2))
            """

        def use(terminal):
            return self.to_the_end(terminal), (self.folder / "file").read_text()

        self.assertEqual(self.both_ways(code, use, ">file"), (("err 1\r\n", 0), "out 0\n"))
        self.assertEqual(self.both_ways(code, use, "2>file"), (("out 1\r\n", 0), "err 0\n"))

    def test_death_by_a_signal(self):
        def use(terminal):
            shown, status = self.to_the_end(terminal)
            return shown.split()[:2], status

        code = """
            import os, resource, signal
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            os.kill(os.getpid(), signal.SIGSEGV)
            """
        self.assertEqual(self.both_ways(code, use), (["Segmentation", "fault"], 139))

    def test_a_grandchild_keeps_the_terminal(self):
        code = """
            import os
            os.mkfifo("go")
            if os.fork() == 0:
                open("go").read()
                os.unlink("go")
                print("late")
            """

        def use(terminal):
            ending = self.to_the_end(terminal)
            (self.folder / "go").write_text("")
            return ending, terminal.expect("\r\n")

        self.assertEqual(self.both_ways(code, use), (("", 0), "late\r\n"))


class InPipes(TestCase):
    def shell(self, line, **options):
        """The same line with $RUN empty, and as kernfit."""
        runs = [
            subprocess.run(
                ["bash", "-c", line],
                env={"PATH": os.defpath, "RUN": prefix},
                cwd=self.folder,
                capture_output=True,
                timeout=60,
                check=False,
                **options,
            )
            for prefix in ("", " ".join(WATCHED))
        ]
        plain, watched = ((run.returncode, run.stdout, run.stderr) for run in runs)
        self.assertEqual(watched, plain)
        return watched

    def test_binary_data_passes_both_ways(self):
        data = os.urandom(3_000_000)
        self.assertEqual(self.shell("$RUN tee >(cat >&2)", input=data), (0, data, data))

    def test_exit_codes_pass_in_silence(self):
        self.assertEqual(self.shell("$RUN sh -c 'echo no >&2; exit 42'"), (42, b"", b"no\n"))

    def test_the_commands_options_are_its_own(self):
        run = kernfit("run", "echo", "--report", "--", "-h")
        self.assertEqual((run.returncode, run.stdout), (0, "--report -- -h\n"))

    def test_a_closed_pipe(self):
        self.assertEqual(self.shell("$RUN yes | head -1; echo ${PIPESTATUS[0]}")[1], b"y\n141\n")

    def test_an_output_that_refuses_writes(self):
        for redirection in (">/dev/full", "1</dev/null", ">/dev/full 2>&1"):
            self.assertEqual(self.shell(f"$RUN /bin/echo hi {redirection}")[0], 1, redirection)
        self.assertEqual(self.shell("$RUN sh -c '/bin/echo hi >&2' 2>/dev/full")[0], 1)
        self.assertEqual(self.shell("$RUN sh -c '/bin/echo hi; true' >/dev/full")[0], 0)

    def test_a_reader_that_has_gone(self):
        line = "exec 5> >(true); wait $!; $RUN /bin/echo hi >&5"
        self.assertEqual(self.shell(line + "; echo $?")[1], b"141\n")

    def test_output_that_fits_the_relay_but_not_the_reader(self):
        line = "$RUN head -c 300000 /dev/zero | (sleep 0.3; head -c 1 >/dev/null)"
        self.assertEqual(self.shell(line + "; echo ${PIPESTATUS[0]}")[1], b"141\n")

    def test_what_goes_to_dev_null_is_still_heard(self):
        line = f"{' '.join(WATCHED)} sh -c 'echo CUDA error: out of memory; exit 1' >/dev/null"
        run = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
        self.assertIn("[out-of-memory]", run.stderr)

    def test_closed_descriptors_stay_closed(self):
        line = "$RUN sh -c 'for n in 0 1 3 4; do test -e /proc/$$/fd/$n; echo $? >&2; done' <&- >&-"
        self.assertEqual(self.shell(line)[2], b"1\n1\n1\n1\n")

    def test_a_file_stays_a_file(self):
        line = "$RUN sh -c 'test -f /dev/stdout && echo a; echo b >&2' >log 2>&1; cat log"
        self.assertEqual(self.shell(line)[1], b"a\nb\n")

    def test_ignored_signals_stay_ignored(self):
        self.shell("trap '' HUP CHLD; $RUN grep -E 'Sig(Ign|Blk)' /proc/self/status")

    def test_a_grandchild_that_never_stops_writing(self):
        run = subprocess.run(
            [*WATCHED, "sh", "-c", "timeout 5 yes & exit 3"],
            stdout=subprocess.DEVNULL,
            timeout=60,
            check=False,
        )
        self.assertEqual(run.returncode, 3)

    def test_a_signal_arrives_once_whether_sent_to_kernfit_or_to_its_group(self):
        code = textwrap.dedent(COUNT_SIGNALS.format("SIGTERM"))
        for send in (os.kill, os.killpg):
            with subprocess.Popen(
                [*WATCHED, sys.executable, "-c", code],
                stdout=subprocess.PIPE,
                start_new_session=True,
            ) as job:
                job.stdout.readline()
                send(job.pid, signal.SIGTERM)
                self.assertEqual((job.stdout.read(), job.wait()), (b"got 1\n", 7))

    def test_killing_kernfit_kills_the_command(self):
        command = [*WATCHED, "sh", "-c", "echo; exec sleep 600"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
            job.stdout.readline()
            job.kill()
            with self.assertRaises(BrokenPipeError):
                while True:
                    os.write(job.stdin.fileno(), b"x" * 4096)

    def test_a_command_that_cannot_start(self):
        (self.folder / "text").write_text("")
        for name, code in [("no-such-command", 127), (self.folder / "text", 126)]:
            run = kernfit("run", "--", name)
            self.assertEqual(run.returncode, code)
            self.assertIn(f"{name}: ", run.stderr)
        self.assertEqual(kernfit("run").returncode, 2)

    def test_a_driver_that_hangs_or_crashes_changes_nothing(self):
        env = self.stand_in_machine("NVIDIA A100,8,0,14")
        for fault in ("hang", "crash"):
            run = kernfit("run", "sh", "-c", "echo hi; exit 5", env=env | {"STAND_IN_NVML": fault})
            self.assertEqual((run.returncode, run.stdout, run.stderr), (5, "hi\n", ""))

    def test_only_an_unset_logging_variable_is_added(self):
        added = set(kernfit("run", "env").stdout.splitlines())
        self.assertEqual(
            {line.split("=")[0] for line in added},
            {"PATH", "ASAN_OPTIONS", "KERNFIT_OFFLINE", "CUDA_LOG_FILE"},
        )
        self.assertIn(
            "CUDA_LOG_FILE=stderr\n", kernfit("run", "env", env={"CUDA_LOG_FILE": "stderr"}).stdout
        )


if __name__ == "__main__":
    unittest.main()
