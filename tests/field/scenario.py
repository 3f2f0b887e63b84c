"""Runs a script of scenarios/ on this machine."""

import os
import pathlib
import subprocess
import tempfile

from field_answers import read_expected
from harness import BUILD, PROGRAM

HERE = pathlib.Path(__file__).resolve().parent
SCRIPTS = sorted((HERE / "scenarios").glob("*.sh"))


def output_of(script):
    """The stem of the files that a script leaves."""
    return BUILD / "field" / script.stem


def run_bash(commands, out, **settings):
    """Runs them after lib.sh, in a folder that is gone by the time that a recording is read."""
    with tempfile.TemporaryDirectory() as work, out.with_suffix(".log").open("w") as log:
        os.chmod(work, 0o755)  # some servers drop their rights
        path = f"{work}:{os.environ['PATH']}:/usr/sbin"
        status = subprocess.run(
            ["bash", "-c", f'. "$0"; {commands}', HERE / "lib.sh"],
            cwd=work,
            env=os.environ | {"WHYWAIT": str(PROGRAM), "OUT": str(out), "PATH": path} | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            timeout=180,
        ).returncode
    assert status == 0, f"see {log.name}"


def run_scenario(script, **settings):
    """Returns what the script expects."""
    out = output_of(script)
    out.parent.mkdir(exist_ok=True)
    for old in out.parent.glob(f"{script.stem}.*"):
        old.unlink()
    run_bash(f'. "{script}"', out, **settings)
    return read_expected(out)
