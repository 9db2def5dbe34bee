import base64
import re
import shutil

import pytest

import waystop

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")


@pytest.fixture(scope="session")
def fleet():
    """The result for a small simulated fleet."""
    simulation = waystop.simulate(vehicles=4, days=5, seed=1)
    return waystop.run(simulation.fixes, sites=simulation.sites)


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def read(browser):
    """Open a report with the network off. The test fails if the console is not clean afterwards."""
    context, complaints = browser.new_context(offline=True, timezone_id="Asia/Tokyo"), []
    context.route(re.compile("^http"), lambda route: route.fulfill(body=PIXEL, content_type="image/gif"))
    context.set_default_timeout(90_000)

    def open_report(path):
        page = context.new_page()
        page.requested = []
        page.on("request", lambda sent: sent.url.startswith("http") and page.requested.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error.stack))
        page.goto(path.as_uri())
        page.wait_for_selector("body:not([aria-busy])")
        return page

    yield open_report
    context.close()
    assert complaints == []
