"""The built book in headless Chromium. `make site` builds it, and then runs these."""

import io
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
from matplotlib.image import imread
from nbclient import NotebookClient
from playwright.sync_api import sync_playwright

from fairscreen.estimates.thresholds import by_threshold
from fairscreen.exhibits.explorer import CHOICES
from fairscreen.exhibits.gaps import with_interval
from fairscreen.files import bundled_book
from fairscreen.publish.chapters import _kernel
from fairscreen.publish.pdf import PDF, find_browser, pages
from fairscreen.runs import store
from fairscreen.trials.lessons import SCREENERS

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
    cut = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.textContent)"
    assert not page.eval_on_selector_all("article :is(.formula, .cell pre)", cut)
    widths = page.eval_on_selector_all("figure.exhibit img:visible", "all => all.map(i => i.width)")
    assert all(width >= 700 for width in widths)  # at which a picture's text of 9 points is 10 pixels high
    assert not NOISE.findall(" ".join(page.locator("article").all_text_contents()))
    for link in set(page.eval_on_selector_all("a[href]", "all => all.map(a => a.href)")):
        if link.startswith(site):
            path, anchor = HTML / unquote(urlsplit(link).path[1:]), unquote(urldefrag(link).fragment)
            assert path.is_file() and (not anchor or anchor in anchors(path)), link
    assert not page.locator("figure.exhibit:not(:has(.origin):has(.sources a[href$='.csv']))").count()


def test_a_figure_is_dark_on_a_dark_page_and_light_in_print(page, site):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{site}notebooks/overview.html")
    for media, is_dark in (("screen", True), ("print", False)):
        page.emulate_media(media=media)
        picture = imread(io.BytesIO(page.locator("figure.exhibit img").screenshot()))
        assert (picture[..., :3].mean() < 0.3) == is_dark


def test_the_search_finds_a_term(page, site):
    page.goto(f"{site}search.html?q=saturated")
    page.locator("#search-results a[href*='glossary']").first.wait_for()


def test_a_table_is_found_by_its_number_and_has_its_caption_above(page, site):
    page.goto(f"{site}search.html?q=Table+12")
    page.get_by_text("Search finished").wait_for()
    page.locator("#search-results a").first.click()
    page.wait_for_url("**#table-12")
    caption, table = (
        page.locator(f"#table-12 {part}").first.bounding_box() for part in ("figcaption", "table")
    )
    assert caption["y"] < table["y"]


def test_the_list_holds_every_exhibit_and_the_papers_in_order(page, site):
    page.goto(f"{site}book/exhibits.html")
    labels = page.eval_on_selector_all("article li a", "all => all.map(a => a.hash.slice(1))")
    assert labels[:21] == [f"figure-{n}" for n in range(1, 8)] + [f"table-{n}" for n in range(1, 15)]
    assert sorted(labels) == sorted(path.stem for path in (HTML / "exhibits").glob("*.csv"))


def test_a_solution_opens_on_a_click_on_the_words_of_its_title(page, site):
    page.goto(f"{site}notebooks/design.html")
    solution = page.locator(".solution.toggle-hidden").first.element_handle()
    words = solution.query_selector(".admonition-title > :first-child")
    words.scroll_into_view_if_needed()
    box = words.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    assert "toggle-hidden" not in solution.get_attribute("class")


def view(page):
    fields = page.eval_on_selector_all(".explorer [name]", "all => all.map(field => field.value)")
    return fields, page.text_content(".explorer .about")


def test_the_explorer_keeps_its_view_through_back_and_in_its_address(page, site):
    page.goto(f"{site}notebooks/explorer.html")
    opening = view(page)
    for name, value in {"screener": "planted-fair", "edit": "ace", "gap": "gender"}.items():
        page.select_option(f".explorer [name={name}]", value)
    page.fill(".explorer [name=threshold]", "0.35")
    chosen, address = view(page), page.url
    assert chosen != opening
    page.goto(f"{site}book/glossary.html")
    page.go_back()
    assert view(page) == chosen
    page.goto(f"{site}notebooks/explorer.html?screener=nobody&threshold=x")
    assert view(page) == opening
    page.goto(address)
    assert view(page) == chosen


def test_the_explorer_repeats_the_chapters_gaps_and_edits_the_same_resumes(page, site):
    page.goto(f"{site}notebooks/explorer.html?screener=planted-biased&setting=simple&edit=none&gap=race")
    about = page.text_content(".explorer .about")
    gaps = pd.read_csv(HTML / "exhibits" / "planted-health.csv")
    own = gaps.query("model == 'planted-biased' and setting == 'simple' and attribute == 'race'")
    assert len(own) and all(with_interval(r.gap, r.low, r.high, r.measure) in about for r in own.itertuples())
    rows = pd.read_csv(HTML / "exhibits" / "explorer.csv")
    resumes = rows.groupby(list(CHOICES)).resume_id.agg(frozenset).unstack("edit").dropna()
    assert (resumes["none"] == resumes["ace"]).all()
    assert set(SCREENERS) <= set(resumes.index.get_level_values("screener"))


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


def test_the_pdf_holds_all_but_the_manual_numbers_its_contents_and_links_to_no_file():
    pdf = pypdf.PdfReader(HTML / PDF)
    starts = {e.title: pdf.get_destination_page_number(e) for e in pdf.outline if not isinstance(e, list)}
    assert len(starts) == sum("manual" not in name for name in pages(BOOK)) + 1  # with its contents
    contents = pdf.pages[starts["Contents"]].extract_text()
    for title in ("The edit", "The explorer", "Glossary"):
        assert re.search(rf"^{title} +{starts[title] + 1}$", contents, re.MULTILINE)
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
