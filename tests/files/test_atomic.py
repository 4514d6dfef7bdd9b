"""Outputs are put in place together, or not at all."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from sharp.atomic import replacing
from sharp.cli.outputs import write_all

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("locked", ["a.csv", "c.png"])
def test_one_locked_output_leaves_none_replaced(tmp_path, monkeypatch, locked):
    def replace(source, target, move=Path.replace):
        if target.name == locked:
            raise PermissionError(errno.EACCES, "In use", str(source), None, str(target))
        return move(source, target)

    for name in ("a.csv", "c.png"):
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(Path, "replace", replace)
    paths = [tmp_path / name for name in ("a.csv", "b.csv", "c.png")]
    with pytest.raises(PermissionError, match=locked) as caught:
        write_all(dict.fromkeys(paths, lambda draft: draft.write_text("new")))
    assert ".sharp-" not in str(caught.value)
    assert contents(tmp_path) == {"a.csv": "old", "c.png": "old"}


@pytest.mark.parametrize(
    "fault", [lambda path: ValueError(f"{path} is too large"), lambda _: OSError(28, "No space")]
)
def test_a_failure_names_the_users_file(tmp_path, fault):
    def write(path):
        with replacing(path) as draft:
            raise fault(draft)

    with pytest.raises((ValueError, OSError)) as caught:
        write_all({tmp_path / "out.csv": write})
    assert str(tmp_path / "out.csv") in str(caught.value)
    assert contents(tmp_path) == {}


@posix
def test_a_draft_has_the_permissions_that_its_file_will(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "private").touch(0o600)
    for name, like in (("new", "usual"), ("private", "private")):
        with replacing(tmp_path / name) as draft:
            assert draft.parent == tmp_path
            assert draft.stat().st_mode == (tmp_path / like).stat().st_mode


@posix
def test_a_closed_terminal_leaves_no_draft(tmp_path):
    code = f"""
import os, pathlib, signal, time, sharp.cli.process, sharp.atomic
signal.signal(signal.SIGHUP, signal.SIG_DFL)
def command():
    with sharp.atomic.replacing(pathlib.Path({str(tmp_path)!r}) / "out.csv"):
        os.kill(os.getpid(), {int(signal.SIGHUP)})
        time.sleep(9)
sharp.cli.process.own_process(command)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert b"KeyboardInterrupt" in done.stderr
    assert contents(tmp_path) == {}
