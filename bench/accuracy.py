"""Compares `pipeloom profile` with published times of real devices, for the tables in docs/timing.md.

python bench/accuracy.py          errors by case and by family, rank correlations and pipe shares
python bench/accuracy.py --fit    fits the model's one fitted constant, leaving out each family in turn
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from common import Word, report, table
from measured_cases import Case, cases

FITTED_KEY = "launch.argument_line_ns"
FITTED_VALUES = range(31, 44, 3)

# msprof's name for each pipe.
PIPES = {
    "aic_mac": "cube M",
    "aic_mte1": "cube MTE1",
    "aic_mte2": "cube MTE2",
    "aic_fixpipe": "cube FIX",
    "aic_scalar": "cube S",
    "aiv_vec": "vector V",
    "aiv_mte2": "vector MTE2",
    "aiv_mte3": "vector MTE3",
    "aiv_scalar": "vector S",
}

Profile = dict[str, Any]


def profile(case: Case, machine: Word) -> Profile:
    return report("profile", *case.words, "--machine", machine)


def error(case: Case, profile: Profile) -> float:
    return float(profile["time_us"]) / case.measured_us - 1


def by_family(pairs: Iterable[tuple[Case, Profile]]) -> dict[str, list[tuple[Case, Profile]]]:
    families: dict[str, list[tuple[Case, Profile]]] = {}
    for case, result in pairs:
        families.setdefault(case.family, []).append((case, result))
    return families


def median_error(pairs: Iterable[tuple[Case, Profile]]) -> float:
    return statistics.median(abs(error(*pair)) for pair in pairs)


def ranks(values: Sequence[float]) -> list[float]:
    """Equal values share the mean of their ranks."""
    return [sum(other < value for other in values) + values.count(value) / 2 for value in values]


def rank_correlation(pairs: Sequence[tuple[Case, Profile]]) -> str:
    if len(pairs) < 5:
        return ""
    measured, predicted = [case.measured_us for case, _ in pairs], [result["time_us"] for _, result in pairs]
    return f"{statistics.correlation(ranks(measured), ranks(predicted)):.2f}"


def share(result: Profile, unit: str) -> float:
    """As msprof counts it: of the time for which such a core holds a block, with the scalar unit's waits for memory."""
    used = next(each for each in result["units"] if each["unit"] == unit)
    starting = [stall for stall in result["stalls"] if stall["unit"] == unit and stall["line"] is None]
    busy = used["busy_cycles"] + (sum(stall["cycles"] for stall in starting) if unit.endswith(" S") else 0)
    return float(busy / used["active_cycles"])


def family_row(name: str, pairs: Sequence[tuple[Case, Profile]]) -> list[object]:
    worst = max((error(*pair) for pair in pairs), key=abs)
    return [name, len(pairs), f"{median_error(pairs):.1%}", f"{worst:+.1%}", rank_correlation(pairs)]


def print_accuracy() -> None:
    pairs = [(case, profile(case, case.device)) for case in cases()]
    families = by_family(pairs)
    table(
        ["Family", "Cases", "Median error", "Worst error", "Rank correlation"],
        (family_row(name, own) for name, own in families.items()),
    )
    print(f"\nMedian over the families: {statistics.median(map(median_error, families.values())):.1%}\n")
    table(
        ["Case", "Measured us", "Estimated us", "Error"],
        (
            [case.name, f"{case.measured_us:.1f}", f"{result['time_us']:.1f}", f"{error(case, result):+.1%}"]
            for case, result in pairs
        ),
    )
    print()
    print_shares([(case, result) for case, result in pairs if case.pipe_ratios])


def print_shares(pairs: Sequence[tuple[Case, Profile]]) -> None:
    def cell(case: Case, result: Profile, pipe: str) -> str:
        published = case.pipe_ratios.get(pipe)
        return "" if published is None else f"{100 * published:.1f} / {100 * share(result, PIPES[pipe]):.1f}"

    table(["Case", *PIPES.values()], ([pair[0].name, *(cell(*pair, pipe) for pipe in PIPES)] for pair in pairs))


def errors_with(value: int, all_cases: Sequence[Case], folder: Path) -> dict[str, float]:
    """Each family's error when the fitted constant has this value."""
    for device in {case.device for case in all_cases}:
        (folder / f"{device}.toml").write_text(f'format = 1\nbase = "{device}"\n{FITTED_KEY} = {value}\n')
    pairs = ((case, profile(case, folder / f"{case.device}.toml")) for case in all_cases)
    return {name: median_error(own) for name, own in by_family(pairs).items()}


def print_fit() -> None:
    all_cases = cases()
    with tempfile.TemporaryDirectory() as folder:
        errors = {value: errors_with(value, all_cases, Path(folder)) for value in FITTED_VALUES}

    def fit(left_out: str) -> int:
        return min(errors, key=lambda value: sum(e**2 for name, e in errors[value].items() if name != left_out))

    print(f"With every family, {FITTED_KEY} = {fit('')}\n")
    rows = ([name, fit(name), f"{errors[fit(name)][name]:.1%}"] for name in errors[fit("")])
    table(["Family left out", "Fitted value", "Its error"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fit", action="store_true")
    (print_fit if parser.parse_args().fit else print_accuracy)()


if __name__ == "__main__":
    main()
