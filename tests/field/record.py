"""Remakes tests/data/field: runs the scenarios, or those named, in QEMU guests.

A guest's clock counts its instructions, one to a nanosecond, and skips idle time. So a recording
does not depend on this machine's load, and waiting costs nothing. QEMU does that for one CPU only.

The scenarios of kernel/ are named kernel-NAME. Each boots a guest of its own, on the real clock.
"""

import concurrent.futures
import lzma
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tarfile

from field_answers import RECORDINGS
from harness import BUILD, PROGRAM, ROOT
from scenario import HERE, SCRIPTS, run_bash

WORK = BUILD / "field-guest"
IMAGE = WORK / "root.img"
PREPARED = WORK / "prepared"
COMPILES = re.compile(
    r"^(gcc|g\+\+|musl-gcc|rustc|javac|start_(go|java|mariadb)|GOCACHE)[ =\n]", re.M
)
NOT_RECORDED = {
    "healthy-chromium": "too large",
    "make": "the guest has no compiler",
    "pg-commit": "the guest's files are in memory",
}
OF_THIS_MACHINE = re.compile(rb"/(?:root|home)/|" + re.escape(bytes(ROOT.parent)) + rb"/")


def is_stale(path: pathlib.Path, *sources: pathlib.Path) -> bool:
    return not path.exists() or any(s.stat().st_mtime > path.stat().st_mtime for s in sources)


def prepare(script: pathlib.Path) -> None:
    """Makes outside the guest what in_guest.sh takes."""
    done = PREPARED / f"{script.stem}.done"
    if COMPILES.search(script.read_text()) and is_stale(done, script, *HERE.glob("[ail]*.sh")):
        for old in PREPARED.glob(f"{script.stem}.*"):
            old.unlink()
        commands = f'. "{HERE}/in_guest.sh"; . "{script}"'
        run_bash(commands, WORK / script.stem, PREPARING="yes", PREPARED=str(PREPARED))
        done.touch()


def run_guest(folder: pathlib.Path, names: list[str]) -> None:
    shutil.rmtree(folder / "out", ignore_errors=True)
    folder.mkdir(exist_ok=True)
    (folder / "names").write_text("\n".join(names))
    with tarfile.open(folder / "field.tar", "w") as archive:
        archive.add(HERE, "field")
        archive.add(folder / "names", "names")
        for path in PREPARED.iterdir():
            if path.name.split(".")[0] in (*names, "postgres"):
                archive.add(path, f"prepared/{path.name}")
    qemu = (
        "-icount shift=0,sleep=off -cpu Nehalem -m 3G,slots=2,maxmem=16G "
        f"-object memory-backend-file,id=root,mem-path={IMAGE},size={IMAGE.stat().st_size} "
        "-device virtio-pmem-pci,memdev=root"
    )
    files = [HERE / "guest_init.sh", WORK / "whywait", folder / "field.tar"]
    boot = [ROOT / "tests/guest/boot.sh", folder, "1", *files]
    subprocess.run(boot, env=os.environ | {"QEMU_ARGS": qemu, "TIMEOUT": "3600"})


def keep(out: pathlib.Path) -> bool:
    """Moves a scenario's files to tests/data/field, if they are whole and hold nothing private."""
    if not out.with_suffix(".expect").exists():
        print(f"{out.name} failed: see {out}.log", file=sys.stderr)
        return False
    recording = out.with_suffix(".data").read_bytes()
    if found := OF_THIS_MACHINE.search(recording):
        print(f"{out}.data holds {found[0].decode()}", file=sys.stderr)
        return False
    (RECORDINGS / f"{out.name}.data.xz").write_bytes(lzma.compress(recording))
    pids = sorted(set(out.with_suffix(".pids").read_text().split()), key=lambda p: (len(p), p))
    (RECORDINGS / f"{out.name}.pids").write_text("".join(f"{pid}\n" for pid in pids))
    shutil.copy(out.with_suffix(".expect"), RECORDINGS)
    return True


def record(folder: pathlib.Path, names: list[str]) -> bool:
    run_guest(folder, names)
    return all([keep(folder / "out" / name) for name in names])


def record_kernel_scenario(name: str, script: pathlib.Path) -> bool:
    out = WORK / name
    out.with_suffix(".expect").unlink(missing_ok=True)
    run_bash(f'. "{HERE}/guests.sh"; . "{script}"', out, GUESTS=str(WORK))
    return keep(out)


def record_programs(names: list[str], scripts: dict[str, pathlib.Path]) -> bool:
    if is_stale(IMAGE, HERE / "make_root.sh", ROOT / "scripts/packages/field"):
        subprocess.run([HERE / "make_root.sh", IMAGE, PROGRAM], cwd=ROOT, check=True)
    if is_stale(PREPARED / "postgres.tar", HERE / "lib.sh"):
        commands = 'choose_postgres_port; make_postgres_folder; tar cf "$PREPARED/postgres.tar" db'
        run_bash(commands, WORK / "postgres", PREPARED=str(PREPARED))
    # Debug information would put this machine's paths into the recordings.
    subprocess.run(["strip", "--strip-debug", "-o", WORK / "whywait", PROGRAM], check=True)
    guests = min(len(names), os.cpu_count() or 1, 4)
    with concurrent.futures.ThreadPoolExecutor(guests) as pool:
        list(pool.map(prepare, [scripts[name] for name in names]))
        runs = [pool.submit(record, WORK / str(n), names[n::guests]) for n in range(guests)]
    return all(run.result() for run in runs)


def main() -> None:
    scripts = {script.stem: script for script in SCRIPTS if script.stem not in NOT_RECORDED}
    kernel = {f"kernel-{script.stem}": script for script in sorted(HERE.glob("kernel/*.sh"))}
    names = sys.argv[1:] or [*scripts, *kernel]
    if unknown := set(names) - {*scripts, *kernel}:
        sys.exit(f"no scenario to record: {', '.join(sorted(unknown))}")
    PREPARED.mkdir(parents=True, exist_ok=True)
    RECORDINGS.mkdir(exist_ok=True)
    kept = [record_kernel_scenario(name, kernel[name]) for name in names if name in kernel]
    if programs := [name for name in names if name in scripts]:
        kept.append(record_programs(programs, scripts))
    sys.exit(not all(kept))


if __name__ == "__main__":
    main()
