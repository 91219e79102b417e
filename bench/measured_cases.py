"""The launches in bench/measured, whose times on real devices are published."""

from __future__ import annotations

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from common import ROOT, Word

FOLDER = ROOT / "bench" / "measured"


@dataclass(frozen=True)
class Case:
    name: str
    family: str
    device: str
    measured_us: float
    pipe_ratios: dict[str, float]
    # The file and the launch, as arguments of `pipeloom profile`.
    words: list[Word]


def cases() -> list[Case]:
    """Every case whose IR is at hand. Those that are not are named on standard error."""
    found = []
    for entry in json.loads((FOLDER / "cases.json").read_text()):
        published = Path(os.environ.get("PIPELOOM_DATA", ROOT.parent / "shared")) / "measured" / entry["name"]
        kernel = FOLDER / "ir" / f"{entry['ir']}.mlir" if entry["ir"] else published / "kernel.mlir"
        if not kernel.exists():
            print(f"skipped {entry['name']}: its IR is its author's, and is not at {kernel}", file=sys.stderr)
            continue
        words: list[Word] = [kernel, "--grid", ",".join(map(str, entry["grid"]))]
        words += [f"--arg={arg}" for arg in entry["args"]]
        ratios = entry.get("pipe_ratios", {})
        found.append(Case(entry["name"], entry["family"], entry["device"], entry["measured_us"], ratios, words))
    return found
