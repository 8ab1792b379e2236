"""Real Chromium for tests of pages. The fixtures reach every test under tests/reports."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

HOSTILE = (
    '</script></style></title><script>window.pwned=1</script><img src=x onerror="window.pwned=1">'
    "'\"><svg onload=window.pwned=1>{{7*7}}[bold red]x[/]:smile:\x1b[2J\x1b]0;title\x07\u202egnp"
)


@pytest.fixture(scope="module")
def chromium():
    # Not for the whole session: Playwright keeps an event loop running, which breaks `asyncio.run`.
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, tmp_path):
    """Open HTML text, or `url=` of the test's own server, and return the Playwright page.

    Other keywords go to `Browser.new_page`. The test fails on a console error, a script error, a dialog,
    or a request for anything but the page.
    """
    problems, pages = [], []

    def open_page(html=None, *, url=None, **options):
        if url is None:
            file = tmp_path / f"page-{len(pages)}.html"
            file.write_text(html, encoding="utf-8")
            url = file.as_uri()

        def guard(route):
            if route.request.is_navigation_request() and route.request.url.startswith(url):
                route.continue_()
            else:
                problems.append(f"request for {route.request.url}")
                route.abort()

        page = chromium.new_page(**options)
        pages.append(page)
        page.route("**/*", guard)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("dialog", lambda dialog: (problems.append("a dialog opened"), dialog.dismiss()))
        page.goto(url, timeout=120_000)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


def broken_links(page):
    """Links within the page that point to no element, and ids that are used twice."""
    return page.evaluate("""() => {
        const ids = new Set(), twice = [];
        for (const {id} of document.querySelectorAll("[id]")) ids.has(id) ? twice.push(id) : ids.add(id);
        const links = [...document.querySelectorAll("a[href^='#']")].map((a) => a.getAttribute("href"));
        return [...twice, ...links.filter((href) => !ids.has(href.slice(1)))];
    }""")


def overflows(page):
    """Whether the page scrolls sideways."""
    return page.evaluate("() => document.documentElement.scrollWidth > document.documentElement.clientWidth")
