"""Whether pipeloom prints MLIR back as the module that it read, with `bishengir-opt` as the judge.

python bench/round_trip.py FOLDER [--verbose]

FOLDER is searched for `.mlir` files, such as `bishengir/test` of Ascend/AscendNPU-IR. Each `// -----` section that
mentions `hivm` and that `bishengir-opt` accepts is one module. It comes back the same if the judge's generic form of it
is unchanged after each route below. Each of its functions also goes through `pipeloom check`, which must not crash
or hang.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from common import ROOT, Word, pipeloom, table, tool

SEPARATOR = "\n// -----\n"
EXIT_CODES = (0, 1, 2, 3)
TIMEOUT = 120


def run(command: list[Word], text: str) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    try:
        return subprocess.run(
            words, input=text, capture_output=True, text=True, errors="replace", timeout=TIMEOUT, check=False
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(words, -1, "", "timed out")


def judge(opt: Path, modules: list[str]) -> list[str]:
    """The generic form of each module, or nothing for one that is refused."""
    flags = [
        "--split-input-file",
        "--allow-unregistered-dialect",
        "--mlir-print-op-generic",
        "--mlir-print-local-scope",
    ]
    done = run([opt, *flags], SEPARATOR.join(modules))
    forms = [form.strip() for form in re.split(r"^// -----$", done.stdout, flags=re.MULTILINE)]
    if done.returncode >= 0 and len(forms) == len(modules):
        return forms
    # The judge itself crashes on a few modules, and takes the batch with it.
    return [""] if len(modules) == 1 else [judge(opt, [module])[0] for module in modules]


def reprinter() -> Path:
    """The `reprint` example: $REPRINT, or a release build of it."""
    if "REPRINT" in os.environ:
        return Path(os.environ["REPRINT"])
    subprocess.run(
        ["cargo", "build", "-q", "--release", "-p", "pipeloom-ir", "--example", "reprint"], cwd=ROOT, check=True
    )
    return ROOT / "target" / "release" / "examples" / "reprint"


def measure_file(path: Path, opt: Path, reprint: Path, verbose: bool) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    sections = re.split(r"// -----.*", path.read_text(errors="replace"))
    sections = [text for text in sections if re.search(r"^(?!\s*//).*hivm", text, re.MULTILINE)]
    accepted = [(text, form) for text, form in zip(sections, judge(opt, sections), strict=False) if form]
    routes = [
        [run([reprint, "custom"], text) for text, _ in accepted],
        [run([reprint, "generic"], text) for text, _ in accepted],
        [run([reprint, "custom"], form) for _, form in accepted],
    ]
    verdicts = [judge(opt, [done.stdout for done in route]) for route in routes] if accepted else []
    for index, (text, form) in enumerate(accepted):
        kind = "with tensors" if "tensor<" in form else "bufferised"
        names = re.findall(r'sym_name = "(.*?)"}', form)
        runs = [route[index] for route in routes]
        runs += [run([pipeloom(), "check", "-", "--kernel", name], text) for name in names]
        crashes = [done for done in runs if done.returncode not in EXIT_CODES or "panicked" in done.stderr]
        changed = [route for route, forms in enumerate(verdicts) if forms[index] != form]
        counts.update({(kind, "modules"): 1, (kind, "crashes"): bool(crashes), (kind, "same"): not changed})
        if verbose and (crashes or changed):
            reason = next((f"{done.args[1:]} {done.stderr!r}" for done in crashes or runs[:3] if done.stderr), "")
            print(f"{path}: {names[:1]}: {kind}, {len(crashes)} crashes, routes {changed}: {reason}", flush=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--verbose", action="store_true", help="name each module that fails")
    options = parser.parse_args()
    opt = tool("bishengir-opt") or sys.exit("bishengir-opt is not installed: pip install ascendnpu-ir==1.2.0")
    reprint = reprinter()
    counts: Counter[tuple[str, str]] = Counter()
    for path in sorted(options.folder.rglob("*.mlir")):
        if "hivm" in path.read_text(errors="replace"):
            counts += measure_file(path, opt, reprint, options.verbose)
    kinds = ("bufferised", "with tensors")
    rows = [[kind, *(counts[kind, column] for column in ("modules", "same", "crashes"))] for kind in kinds]
    table(["Kind", "Modules", "Come back the same", "Crashes"], rows)


if __name__ == "__main__":
    main()
