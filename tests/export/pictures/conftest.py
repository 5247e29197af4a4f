"""The tests that need a browser use Chromium, or Firefox if TEST_BROWSER=firefox is set."""

import os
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
# These keep Firefox from calling its own services while the tests run.
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "app.normandy.enabled": False,
    "messaging-system.rsexperimentloader.enabled": False,
}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    name = os.environ.get("TEST_BROWSER", "chromium")
    program = next(filter(None, map(shutil.which, (name, f"{name}-browser", f"{name}-esr"))), None)
    if program is None:
        pytest.skip(f"needs {name} on PATH")
    with playwright.sync_playwright() as driver:
        if name == "firefox":
            browser = driver.firefox.launch(
                executable_path=program,
                channel="moz-firefox",
                firefox_user_prefs=FIREFOX_PREFERENCES,
            )
        else:
            browser = driver.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a text as a file. The test fails if the page reports an error or requests anything."""
    page = browser.new_page(offline=True)
    trouble, path = [], tmp_path / "tree"
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r.url))

    def visit(text, suffix=".html", size=(1440, 900)):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        path.with_suffix(suffix).write_text(text, encoding="utf-8")
        page.goto(path.with_suffix(suffix).as_uri())
        return page

    yield visit
    page.close()
    assert trouble == []
