import pytest

SOFTMAX = ["examples/softmax/kernel.mlir", "--launch", "examples/softmax/launch.json"]

# The middle of the longest op of a panel, in the window's coordinates.
LONGEST_OP = """(index) => {
  const panel = data.panels[index], { start, end, track, line } = panel.slices;
  const length = (id) => (track[id] < 0 ? 0 : end[id] - start[id]);
  const id = start.reduce((best, _, id) => (length(id) > length(best) ? id : best), 0);
  const [top, height] = barOf(panel, id), box = canvas.getBoundingClientRect();
  const x = xOf((start[id] + end[id]) / 2);
  return { x: box.x + x, y: box.y + top + height / 2, line: line[id], name: panel.names[panel.slices.name[id]] };
}"""

# From a copy, as reading the canvas itself draws a console warning.
CORNER_RED = """() => {
  const copy = document.createElement("canvas").getContext("2d");
  copy.drawImage(canvas, 0, 0);
  return copy.getImageData(1, 1, 1, 1).data[0];
}"""


def span(page):
    return page.evaluate("view.to - view.from")


def picture(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    return page.evaluate("canvas.toDataURL()")


@pytest.fixture(scope="module")
def softmax(draw):
    return draw("html", "profile", *SOFTMAX)


def test_zoom_and_pan(visit, softmax):
    page = visit(softmax)
    whole, first = span(page), picture(page)
    page.click("#zoom-in")
    assert span(page) == pytest.approx(whole / 2)
    assert picture(page) != first
    page.mouse.move(700, 150)
    under_pointer = page.evaluate("timeOf(700)")
    page.mouse.wheel(0, -300)
    page.wait_for_function(f"() => view.to - view.from < {whole / 4}")
    assert page.evaluate("timeOf(700)") == pytest.approx(under_pointer)
    page.mouse.down()
    page.mouse.move(500, 150)
    page.mouse.up()
    assert page.evaluate("timeOf(500)") == pytest.approx(under_pointer)
    page.keyboard.press("0")
    assert span(page) == pytest.approx(whole)


def test_from_an_op_to_its_line_and_back(visit, softmax):
    page = visit(softmax)
    op = page.evaluate(LONGEST_OP, 0)
    page.mouse.click(op["x"], op["y"])
    chosen = page.locator(".line.chosen")
    assert chosen.get_attribute("data-line") == str(op["line"])
    assert f"hivm.hir.{op['name']}" in chosen.inner_text()

    page.keyboard.press("Escape")
    assert page.evaluate("view.chosen") is None
    for run in [1, 2]:
        page.click(f".line[data-line='{op['line']}']", position={"x": 100, "y": 5})
        assert f"Run {run} of" in page.inner_text("#details")
        assert page.evaluate("view.chosen.panel.slices.line[view.chosen.id]") == op["line"]


def test_light_and_dark(visit, softmax):
    def background(page):
        picture(page)
        return page.evaluate(CORNER_RED)

    light, dark = visit(softmax, color_scheme="light"), visit(softmax, color_scheme="dark")
    assert background(light) > 200 > 50 > background(dark)
    dark.click("#theme")
    assert background(dark) == background(light)


@pytest.mark.parametrize("program", [SOFTMAX, ["examples/mini/matmul_add_mul.npu"]])
def test_before_and_after_share_an_axis(visit, draw, program):
    page = visit(draw("html", "schedule", *program))
    assert page.evaluate("data.panels.map((panel) => panel.label)") == ["before", "after"]
    ends = page.evaluate("data.panels.map((panel) => Math.max(...panel.slices.end))")
    assert ends[1] <= ends[0] == pytest.approx(page.evaluate("view.to"), abs=0.01)
    op = page.evaluate(LONGEST_OP, 1)
    page.mouse.click(op["x"], op["y"])
    assert op["name"].split()[0] in page.inner_text(".line.chosen")


def test_users_text_stays_text(visit, draw, hostile):
    path, markup = hostile
    page = visit(draw("html", "profile", path, "--launch", "examples/race/launch.json"))
    assert path.name in page.inner_text("h1")
    assert page.locator("img, b").count() == 0
    page.click("summary")
    assert "race" in page.inner_text("summary")
    assert markup in page.inner_text("#lines")
    assert page.locator(".line.fault").count() >= 2


def test_a_frame_costs_the_same_however_many_ops_there_are(visit, draw):
    launch = ["--blocks", "1", "--arg", "zeros:6400000", "--arg", "zeros:6400000", "--arg", "25000"]
    page = visit(draw("html", "profile", "examples/race/kernel.mlir", *launch))
    assert page.evaluate("data.panels[0].slices.start.length") >= 200_000
    rectangles = """() => {
      let count = 0;
      context.fillRect = () => count++;
      draw();
      return count;
    }"""
    assert 1000 < page.evaluate(rectangles) < 20_000
