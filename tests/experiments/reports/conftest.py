import shutil
from pathlib import Path

import pytest

import dmmkit


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not installed")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    """Open a result's page, or a file. It must fetch nothing and make no complaint."""
    pages, noise = [], []

    def open_page(result, size=(1280, 800), **context):
        path = result if isinstance(result, Path) else tmp_path / "page.html"
        if path is not result:
            dmmkit.report(result, path)
        page = browser.new_page(viewport={"width": size[0], "height": size[1]}, **context)
        pages.append(page)
        page.set_default_timeout(15_000)
        page.on("request", lambda asked: asked.is_navigation_request() or noise.append(asked.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: noise.append(what))
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert noise == []
