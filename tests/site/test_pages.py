"""The built book in headless Chromium. `make site` builds it, and then runs these."""

import re
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlsplit

import nbformat
import pandas as pd
import pypdf
import pytest
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

from fairscreen.estimates.thresholds import by_threshold
from fairscreen.exhibits.explorer import CHOICES
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import _kernel
from fairscreen.publish.pdf import PDF, find_browser, pages
from fairscreen.runs import store

pytestmark = pytest.mark.site
BOOK = bundled_book()
HTML = BOOK / "_build" / "html"
NOISE = re.compile(
    rf"\w+Warning\b|Traceback|\d+%\||\bit/s\b|site-packages|{re.escape(str(BOOK))}/|{Path.home()}/"
)


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=HTML)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_browser())


@pytest.fixture
def page(browser, site):
    """A tab that fails its test on any error. A request to another host is stopped, and is such an error."""
    tab, faults = browser.new_page(), []
    tab.route(lambda url: not url.startswith(site), lambda route: route.abort())
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on(
        "request", lambda r: r.url.startswith("http") and not r.url.startswith(site) and faults.append(r.url)
    )
    tab.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    yield tab
    tab.close()
    assert not faults


@cache
def anchors(path):
    return set(re.findall(r'\bid="([^"]+)"', path.read_text()))


@pytest.mark.parametrize("name", pages(BOOK))
def test_a_page_is_whole_at_desktop_and_phone_widths(page, site, name):
    page.goto(f"{site}{name}.html")
    for width in (1366, 375):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"document.documentElement.scrollWidth <= {width}", timeout=10_000)
        images = page.eval_on_selector_all("article img", "all => all.map(i => [i.alt, i.naturalWidth])")
        assert all(len(alt) > 20 and size for alt, size in images)
    assert not NOISE.findall(" ".join(page.locator("article").all_text_contents()))
    for link in set(page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")):
        if link.startswith(site):
            path, anchor = HTML / unquote(urlsplit(link).path[1:]), unquote(urldefrag(link).fragment)
            assert path.is_file() and (not anchor or anchor in anchors(path)), link
    assert not page.locator("figure.exhibit:not(:has(.origin):has(figcaption a[href$='.csv']))").count()


def test_the_search_finds_a_term(page, site):
    page.goto(f"{site}search.html?q=saturated")
    page.locator("#search-results a[href*='glossary']").first.wait_for()


def test_the_explorer_gives_the_librarys_numbers(page, site):
    page.goto(f"{site}notebooks/explorer.html")
    cells = pd.read_csv(HTML / "exhibits" / "explorer.csv")[[*CHOICES, "source"]].drop_duplicates()
    assert all(cells[name].nunique() > 1 for name in CHOICES)
    chosen = pd.concat(cells.drop_duplicates(name) for name in CHOICES).drop_duplicates()
    for cell in chosen.to_dict("records"):
        for name in CHOICES:
            page.select_option(f".explorer [name={name}]", cell[name])
        scores = store.read(store.book_runs() / cell["source"]).table()
        bar = round(scores.query("role == 'variant'").margin.median(), 2)
        page.fill(".explorer [name=threshold]", f"{bar + 0:g}")
        for number, row in enumerate(by_threshold(scores, [bar]).itertuples()):
            page.select_option(".explorer [name=gap]", index=number)
            texts = (page.text_content(f".explorer [name={name}]") for name in ("acceptance", "net", "flips"))
            shown = [float(re.match(r"[-+\d.]+", text)[0]) / 100 for text in texts]
            assert shown == pytest.approx([row.acceptance, row.gap, row.flips], abs=0.00051), cell
    assert page.locator(".explorer .pairs .point").count()


def test_the_pdf_holds_every_page_and_links_to_no_file():
    titles = [entry.title for entry in pypdf.PdfReader(HTML / PDF).outline if not isinstance(entry, list)]
    assert len(titles) == len(pages(BOOK)) + 1 and "Glossary" in titles  # with its contents
    assert b"file://" not in (HTML / PDF).read_bytes()


def test_a_downloaded_notebook_runs_anywhere(tmp_path):
    notebook = nbformat.read(HTML / "_sources" / "notebooks" / "design.ipynb", 4)
    assert "{cite" not in str(notebook)
    NotebookClient(
        notebook, kernel_manager_class=_kernel({}), resources={"metadata": {"path": tmp_path}}
    ).execute()
    assert any(
        "exhibit" in out.get("metadata", {}) for cell in notebook.cells for out in cell.get("outputs", ())
    )
