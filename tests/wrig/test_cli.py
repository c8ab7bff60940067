import gzip
import os
import pty
import re
import signal
import subprocess
import sys
import time

import pytest

import wrig

WRIG = [sys.executable, "-m", "wrig"]


@pytest.fixture
def grammar(tmp_path):
    (path := tmp_path / "g.wrig").write_text('switch s\nparam p = 1\nS -> "a" "b" flip s | "c" @ p\n')
    return path


def test_example_lists_and_prints(run):
    assert {"toy", "german", "word-order"} <= {line.split()[0] for line in run("example").stdout.splitlines()}
    result = run("generate", "-", "-n", 5, "--seed", 1, stdin=run("example", "german").stdout)
    expected = wrig.generate(wrig.loads(wrig.example("german")), 5, seed=1)
    assert result.stdout.splitlines() == [" ".join(sentence) for sentence in expected]


def test_a_fresh_seed_is_printed_and_repeats_the_run(run, grammar):
    first = run("generate", grammar, "-n", 99)
    (seed,) = re.findall(r"seed (\d+)", first.stderr)
    assert run("generate", grammar, "-n", 99, "--seed", seed).stdout == first.stdout


def test_switches_and_params(run, grammar):
    assert run("generate", grammar, "-n", 2, "--on", "s", "--set", "p=0").stdout == "b a\nb a\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["--on", "t"],
        ["--set", "q=1"],
        ["--set", "p=x"],
        ["--set", "p"],
        ["-n", "-1"],
        ["--format", "xml"],
        ["--encoding", "nothing"],
        ["--min-length", 3, "--max-length", 2],
    ],
)
def test_a_wrong_call_exits_with_2(run, grammar, arguments):
    result = run("generate", grammar, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")


def test_a_fault_in_a_file_exits_with_1_and_keeps_the_old_output(run, grammar, tmp_path):
    (out := tmp_path / "out.txt").write_text("old")
    for path, text in [
        (tmp_path / "none.wrig", "cannot read"),
        (tmp_path, "cannot read"),
        (out, "out.txt:1:4"),
    ]:
        result = run("generate", path, "-o", out)
        assert (result.exit_code, text in result.stderr, out.read_text()) == (1, True, "old")
    assert "cannot write" in run("generate", grammar, "-o", tmp_path / "no/out.txt").stderr


def test_output_files(run, grammar, tmp_path):
    expected = run("generate", grammar, "-n", 2_000_000, "--seed", 1).stdout_bytes
    (tmp_path / "link").symlink_to(tmp_path / "out")
    for name, threads in [("link", 2), ("a.gz", 1), ("b.gz", 3)]:
        run("generate", grammar, "-n", 2_000_000, "--seed", 1, "--threads", threads, "-o", tmp_path / name)
    assert (tmp_path / "out").read_bytes() == expected == gzip.decompress((tmp_path / "a.gz").read_bytes())
    assert (tmp_path / "a.gz").read_bytes() == (tmp_path / "b.gz").read_bytes()


def endless(grammar, *more, **streams):
    return subprocess.Popen([*WRIG, "generate", grammar, "-n", str(10**15), "--seed", "1", *more], **streams)


def complaints(process):
    return [line for line in process.stderr.read().decode().splitlines() if "compiling" not in line]


def test_a_closed_pipe_ends_quietly(grammar):
    with endless(grammar, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (complaints(process), process.wait()) == ([], 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_file(grammar, tmp_path, number):
    def listen():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with endless(grammar, "-o", tmp_path / "out.gz", stderr=subprocess.PIPE, preexec_fn=listen) as process:
        while not any(path.stat().st_size for path in tmp_path.glob(".out*")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(number)
        assert (complaints(process), process.wait()) == ([], 128 + number)
    assert list(tmp_path.iterdir()) == [grammar]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk(grammar):
    with open("/dev/full", "wb") as full, endless(grammar, stdout=full, stderr=subprocess.PIPE) as process:
        assert (complaints(process), process.wait()) == (["error: No space left on device"], 1)


def test_a_long_run_shows_a_bar_on_a_terminal(grammar):
    ours, theirs = pty.openpty()
    with endless(grammar, "-o", os.devnull, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        while b"sentences" not in shown:
            shown += os.read(ours, 4096)
        process.kill()
    os.close(ours)
    assert b"of 1,000,000,000,000,000" in shown
