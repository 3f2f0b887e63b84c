"""Thread dumps that grow in one respect each."""

import pathlib
from collections.abc import Callable

from measure import WORK
from shapes import letters


def java(size: int, holder_of: Callable[[int], int]) -> str:
    """Each thread holds a monitor, and wants its holder's unless that is its own."""
    parts = ["Full thread dump OpenJDK 64-Bit Server VM (17.0.8+7 mixed mode, sharing):\n\n"]
    for number in range(size):
        wanted = holder_of(number)
        state = "RUNNABLE" if wanted == number else "BLOCKED (on object monitor)"
        wait = f"\t- waiting to lock <0x{16 * wanted + 16:016x}> (a java.lang.Object)\n"
        parts.append(
            f'"worker-{number}" #{number + 1} prio=5 os_prio=0 tid=0x{number + 1:016x} '
            f"nid=0x{1000 + number:x} runnable\n   java.lang.Thread.State: {state}\n"
            f"\tat app.Shop.take(Shop.java:1)\n{'' if wanted == number else wait}"
            "\tat app.Shop.serve(Shop.java:2)\n"
            f"\t- locked <0x{16 * number + 16:016x}> (a java.lang.Object)\n\n"
        )
    return "".join(parts)


def convoy(size: int) -> str:
    return java(size, lambda _: 0)


def lock_chain(size: int) -> str:
    return java(size, lambda number: max(number - 1, 0))


def deadlocks(size: int) -> str:
    return java(size, lambda number: number ^ 1)


def goroutines(size: int) -> str:
    """Each with a stack of its own."""
    return "".join(
        f"goroutine {number + 1} [chan receive, 5 minutes]:\n"
        f"main.{letters(number)}(0xc000010000)\n\t/app/main.go:10 +0x1d\n\n"
        for number in range(size)
    )


DUMPS: list[Callable[[int], str]] = [convoy, lock_chain, deadlocks, goroutines]


def dump_file(shape: Callable[[int], str], size: int) -> pathlib.Path:
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / f"{shape.__name__}-{size}.txt"
    path.write_text(shape(size))
    return path
