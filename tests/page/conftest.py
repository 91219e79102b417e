import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def draw(tmp_path_factory):
    """Runs a command with `--timeline`, and gives the file."""
    program = os.environ.get("PIPELOOM") or shutil.which("pipeloom") or ROOT / "target/release/pipeloom"

    def run(ending, *arguments):
        path = tmp_path_factory.mktemp("timeline") / f"timeline.{ending}"
        done = subprocess.run([program, *arguments, "--timeline", path], cwd=ROOT, capture_output=True, text=True)
        assert path.exists(), done.stderr
        return path

    return run


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    names = ["chromium", "chromium-browser", "google-chrome"]
    program = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("the page tests need Chromium on PATH, or its path in CHROMIUM")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails on any console message, script error, dialog or further request."""
    complaints, pages = [], []

    def open_page(path, **options):
        page = browser.new_page(viewport={"width": 1280, "height": 900}, **options)
        pages.append(page)
        for event in ["console", "pageerror", "dialog"]:
            page.on(event, lambda what: complaints.append(str(what)))
        page.on("request", lambda request: request.url == path.as_uri() or complaints.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A racy kernel whose file name, function name and locations try to be markup."""
    markup = "</script><img src=x onerror=alert(1)>'@@DATA@@<!--&amp;"
    text = (ROOT / "examples/race/kernel.mlir").read_text().replace("@exp_tiles", f'@"{markup}\\22"')
    located = f' loc("{markup}\\22.py":3:4)'
    lines = [line + located if "hivm.hir.load" in line else line for line in text.splitlines()]
    path = tmp_path_factory.mktemp("hostile") / ("k'&amp;.mlir" if os.name == "nt" else "<b>\"k'&amp;.mlir")
    path.write_text("\n".join(lines))
    return path, markup
