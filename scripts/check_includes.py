"""Fails if an include points against the order of the layers in docs/architecture.md, or if files
of `explain` call each other in a circle."""

import graphlib
import pathlib
import re
import sys

LAYERS = (
    "base input system model timeline explain symbol read write trace export live report api"
).split()
STEPS_OF_EXPLAIN = ["role", "cause", "incident", "wording"]


def is_allowed(folder: str, included: str) -> bool:
    target = included.split("/")[0]
    if folder == "cli" or target not in LAYERS:
        return target == folder
    if folder in ("timeline", "explain") and included in ("model/machine.h", "model/stream.h"):
        return False
    if included in ("model/machine_parts.h", "model/transitions.h"):
        return folder == "model"
    if folder in ("report", "export") and target == "read":
        # A thread dump is no trace, so `dump` has to name that parser itself. The Perfetto export
        # shares its field numbers with the reader.
        return included.startswith(
            ("read/thread_dump/", "read/perfetto/extension.h", "read/perfetto/stored")
        )
    return LAYERS.index(target) <= LAYERS.index(folder)


def goes_one_way(path: pathlib.Path, included: str) -> bool:
    if path.parts[1] != "explain" or not included.startswith("explain/"):
        return True
    return STEPS_OF_EXPLAIN.index(included.split("/")[1]) <= STEPS_OF_EXPLAIN.index(path.parts[2])


def find_circle() -> list[str]:
    """The files of `explain` that call each other in a circle, if any do."""
    texts = {str(path): path.read_text() for path in pathlib.Path("src/explain").rglob("*.c")}
    homes = {
        name: path
        for path, text in texts.items()
        for name in re.findall(r"^(?!static)\w[^\n(;]*\b(ww_\w+)\(", text, re.M)
    }
    uses = {
        path: {homes[name] for name in re.findall(r"\bww_\w+", text) if name in homes} - {path}
        for path, text in texts.items()
    }
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


def main() -> int:
    faults = [
        f"{path}: must not include {included}"
        for path in sorted(pathlib.Path("src").rglob("*.[ch]"))
        for included in re.findall(r'^#include "(.*\.h)"', path.read_text(), re.M)
        if not is_allowed("cli" if "cli" in path.parts else path.parts[1], included)
        or not goes_one_way(path, included)
    ]
    if circle := find_circle():
        faults.append("these call each other: " + " <- ".join(circle))
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
