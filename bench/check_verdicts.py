"""Counts the checker's verdicts on the full test sets, with their launches and with none. `-v` names each miss."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from common import report, shared, table

# The older sync pass leaves a real race here.
RACY_VENDOR_FILE = "while_linked_list_f32/inject.mlir"


@dataclass(frozen=True)
class Case:
    """A kernel, and the kinds of error of which it must have one. With no kinds, it must have no error."""

    name: str
    text: str
    launch: Path
    kinds: list[str]


def faults(twin: str) -> Iterator[Case]:
    for launch in sorted(shared("faults").glob("*/case.json")):
        kinds = [json.loads(launch.read_text())["finding"]] if twin == "bad" else []
        yield Case(f"{launch.parent.name}/{twin}.mlir", launch.with_name(f"{twin}.mlir").read_text(), launch, kinds)


def mutants(harmful: bool) -> Iterator[Case]:
    for name, changes in json.loads(shared("kernels/mutants.json").read_text()).items():
        folder = shared("kernels/cases") / name
        lines = (folder / "final.mlir").read_text().splitlines()
        for change in changes:
            if bool(change["findings"]) == harmful:
                text = "\n".join("" if number in change["delete"] else line for number, line in enumerate(lines, 1))
                yield Case(f"{name} without {change['delete']}", text, folder / "case.json", change["findings"])


def stages(*names: str) -> Iterator[Case]:
    for path in sorted(path for name in names for path in shared("kernels/cases").glob(f"*/{name}.mlir")):
        name = f"{path.parent.name}/{path.name}"
        is_racy = path.stem == "unsynced" or name == RACY_VENDOR_FILE
        yield Case(name, path.read_text(), path.with_name("case.json"), ["race"] if is_racy else [])


def miscompiled() -> Iterator[Case]:
    for path in sorted(shared("kernels/miscompiled/cases").glob("*/final.mlir")):
        if path.parent.name != "doubled_atomic":
            yield Case(path.parent.name, path.read_text(), path.with_name("case.json"), ["uninitialized-read"])


def agrees(case: Case, with_launch: bool) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "kernel.mlir"
        path.write_text(case.text)
        findings = report("check", path, *(["--launch", case.launch] if with_launch else []))["findings"]
    errors = {finding["kind"] for finding in findings if finding["severity"] == "error"}
    is_right = bool(errors & set(case.kinds)) if case.kinds else not errors
    if "-v" in sys.argv and not (is_right and errors <= set(case.kinds)):
        launch = "its launch" if with_launch else "no launch"
        print(f"{case.name}, {launch}: expected {case.kinds}, found {sorted(errors)}", file=sys.stderr)
    return is_right


def main() -> None:
    sets = {
        "Faulty kernels get their finding": faults("bad"),
        "Their repairs get no error": faults("good"),
        "Mutants with a needed sync deleted get a listed finding": mutants(harmful=True),
        "Mutants that are harmless for their launch get no error": mutants(harmful=False),
        "Vendor output before sync gets a race": stages("unsynced"),
        "Vendor output after sync gets no error, but for one real race": stages(
            "synced", "final", "inject", "unitflag"
        ),
        "Miscompiled kernels get `uninitialized-read`": miscompiled(),
    }
    rows = []
    for title, members in sets.items():
        cases = list(members)
        rows.append([title, len(cases), *(sum(agrees(case, launch) for case in cases) for launch in (True, False))])
    table(["Verdict", "Files", "With their launch", "With no launch"], rows)


if __name__ == "__main__":
    main()
