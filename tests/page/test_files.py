import json
from collections import defaultdict
from itertools import pairwise
from xml.etree import ElementTree

import pytest

ATTENTION = ["examples/flash_attention/kernel.mlir", "--launch", "examples/flash_attention/launch.json"]
MINI = ["examples/mini/matmul_add_mul.npu"]
SVG = "{http://www.w3.org/2000/svg}"


def events(path, phase):
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] in phase]


def nanoseconds(event):
    start = round(event["ts"] * 1000)
    return start, start + round(event.get("dur", 0) * 1000)


@pytest.mark.parametrize("command", [["profile", *ATTENTION], ["schedule", *MINI]])
def test_the_trace_keeps_perfettos_rules(draw, command):
    path = draw("json", *command)
    threads = defaultdict(list)
    for event in events(path, "X"):
        threads[event["pid"], event["tid"]].append(nanoseconds(event))
    named = {(event["pid"], event["tid"]) for event in events(path, "M") if event["name"] == "thread_name"}
    assert set(threads) <= named
    for slices in threads.values():
        assert all(earlier[1] <= later[0] for earlier, later in pairwise(sorted(slices))), "slices must nest"

    flows = defaultdict(list)
    for event in events(path, "sf"):
        at = nanoseconds(event)[0]
        assert any(start <= at < end for start, end in threads[event["pid"], event["tid"]]), "a flow needs a slice"
        flows[event["id"]].append(event)
    assert flows
    for start, finish in flows.values():
        assert (start["ph"], finish["ph"], finish["bp"]) == ("s", "f", "e")
        assert (start["cat"], start["name"]) == (finish["cat"], finish["name"])
        assert start["ts"] <= finish["ts"]


def test_the_trace_has_the_vendors_pipe_names(draw):
    names = {event["args"].get("name") for event in events(draw("json", "profile", *ATTENTION), "M")}
    assert {"SCALAR", "VECTOR", "CUBE", "MTE1", "MTE2", "MTE3", "FIXP"} <= names


def test_a_small_figure_has_labels_and_arrows(draw):
    figure = ElementTree.parse(draw("svg", "profile", *MINI))
    assert any(text.text.startswith("MM") for text in figure.iter(f"{SVG}text"))
    assert sum("marker-end" in path.attrib for path in figure.iter(f"{SVG}path")) >= 5


def test_users_text_stays_text_in_a_figure(draw, hostile):
    path, _ = hostile
    figure = ElementTree.parse(draw("svg", "profile", path, "--launch", "examples/race/launch.json"))
    assert path.name in figure.find(f"{SVG}title").text
