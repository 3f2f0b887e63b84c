"""Fails if an include points against the order of the layers in docs/architecture.md."""

import pathlib
import re
import sys

LAYERS = (
    "base input system model timeline explain symbol read write trace export live report api"
).split()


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


def main() -> int:
    faults = [
        f"{path}: must not include {included}"
        for path in sorted(pathlib.Path("src").rglob("*.[ch]"))
        for included in re.findall(r'^#include "(.*\.h)"', path.read_text(), re.M)
        if not is_allowed("cli" if "cli" in path.parts else path.parts[1], included)
    ]
    for fault in faults:
        print(fault, file=sys.stderr)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
