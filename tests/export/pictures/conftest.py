import shutil

import pytest

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a text as a file. The test fails if the page reports an error or requests anything."""
    page = browser.new_page(viewport={"width": 1440, "height": 900}, offline=True)
    trouble, path = [], tmp_path / "tree"
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))

    def visit(text, suffix=".html"):
        path.with_suffix(suffix).write_text(text, encoding="utf-8")
        page.goto(path.with_suffix(suffix).as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []
