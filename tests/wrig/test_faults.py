"""What the machine may do to a run: it ends cleanly, and damages nothing."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import wrig

WRIG = [sys.executable, "-m", "wrig"]
ROOT = Path(wrig.__file__).parent.parent
SLOW = {
    "spans": ('S -> S S @ 0.4 | "x" @ 0.6', 5000),
    "tuples": (
        'grammar g : cftg\nS -> A("")\nA(x) -> A(A(x)) @ 0.1 | "g"("x", "f"(x)) | "g"("f"(x), "x")',
        300,
    ),
}


def listen():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("chart", SLOW)
def test_an_interruption_stops_a_compiled_loop(chart, tmp_path):
    """Left alone, each would take many minutes, or run into a limit."""
    text, length = SLOW[chart]
    wrig.score(wrig.loads(text), ["x"])
    (tmp_path / "g.wrig").write_text(text)
    (tmp_path / "in").write_text(("x " * length + "\n") * 50)
    command = [*WRIG, "score", tmp_path / "g.wrig", tmp_path / "in", "-o", tmp_path / "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=listen) as process:
        while not list(tmp_path.glob(".out*")):
            assert process.poll() is None
            time.sleep(0.05)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[1], process.returncode) == (b"", 130)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.wrig", "in"]


def test_an_install_with_nowhere_to_keep_compiled_code(tmp_path):
    """A file stands where each folder would be made, which stops root too."""
    for package in ("wrig", "grammar_lang", "formalisms"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    for path in [folder / "__pycache__" for folder in tmp_path.rglob("*") if folder.is_dir()] + [
        tmp_path / "home"
    ]:
        path.touch()
    env = {"HOME": str(tmp_path / "home"), "PYTHONPATH": str(tmp_path), "PATH": os.environ["PATH"]}
    command = [*WRIG, "info", "-", "--max-length", "100", "--json"]
    result = subprocess.run(command, input=b'S -> S S | "a" @ 3', env=env, cwd=tmp_path, capture_output=True)
    assert (result.returncode, result.stderr.count(b"\n"), b"compiling" in result.stderr) == (0, 1, True)
    assert b"0.140625" in result.stdout
    assert not list(tmp_path.rglob("*.nb[ic]"))


def test_two_first_runs_at_once_leave_a_sound_cache(tmp_path):
    (path := tmp_path / "g.wrig").write_text('S -> "a" S | "b"')
    command, env = (
        [*WRIG, "generate", path, "--seed", "1", "-n", "50000"],
        {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)},
    )

    def start():
        return subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    (first, told), (second, _) = [process.communicate() for process in [start(), start()]]
    assert first == second != b""
    assert b"compiling" in told
    assert start().communicate() == (first, b"")
    for index in tmp_path.rglob("*.nbi"):
        index.write_bytes(index.read_bytes()[:40])
    assert start().communicate()[0] == first
