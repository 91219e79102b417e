"""Random straight-line programs in the mini ISA, for the benchmarks."""

from __future__ import annotations

import random
from collections.abc import Iterator

REGISTERS = 15


def block(length: int, seed: int) -> Iterator[str]:
    """Lines in which a value is read once or a few times, and a register is reused as soon as its turn comes."""
    rng = random.Random(seed)
    free, live = list(range(1, REGISTERS + 1)), list[int]()

    def operand() -> int:
        register = rng.choice(live)
        if rng.random() < 0.7 or len(free) < 2:
            live.remove(register)
            free.append(register)
        return register

    def result() -> int:
        live.append(free.pop(0))
        return live[-1]

    for line in range(length):
        kind = rng.random()
        if len(live) < 2 or (kind < 0.35 and free):
            yield f"LOAD  R{result()}, [in+{line}]\n"
        elif kind < 0.47:
            yield f"STORE R{operand()}, [out+{line}]\n"
        else:
            first, second = operand(), operand()
            yield f"{rng.choice(['MM', 'VADD', 'VMUL']):5} R{result()}, R{first}, R{second}\n"
