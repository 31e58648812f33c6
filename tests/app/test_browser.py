"""The app and the report, used in Chromium as a person would."""

import re
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest

import graphclust
from graphclust.app.server import running

expect = pytest.importorskip("playwright.sync_api").expect
MARKUP = "<img src=x onerror=alert(1)></script><!--{{script}}&amp;"
INK = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    .data.filter((value, place) => place % 4 == 3 && value).length"""


def settled(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    page.locator("body:not(.saving) main[aria-busy=false]").wait_for()
    return page


def press(page, *keys):
    for key in keys:
        settled(page).keyboard.press(key)


def said(page, message):
    expect(page.get_by_role("status")).to_contain_text(message)
    settled(page)


def view(page, route):
    page.goto(f"{page.url.split('#')[0]}#/{route}")
    return settled(page).locator("main")


def report_of(result, folder, **options):
    result.export(folder / "report.html", **options)
    return (folder / "report.html").as_uri()


def test_naming_merging_moving_and_undoing_by_keyboard(visit, address, library):
    page = visit(address)
    press(page, "ArrowDown", "ArrowRight", "n")
    page.keyboard.type("Ada\n")
    said(page, "Named Cluster 1 (12) “Ada”.")
    press(page, "ArrowRight", "ArrowRight", "ArrowRight", "n")
    page.keyboard.type("ad")
    expect(page.get_by_role("listbox").get_by_role("option")).to_contain_text(
        ["Name it “ad”", "Merge with Ada"]
    )
    press(page, "ArrowDown", "Enter")
    said(page, "Merged Cluster 4 (6) and Ada (12) into Ada (18).")

    press(page, "ArrowDown", "ArrowRight", "ArrowRight", "Enter")
    expect(page.locator("h1")).to_have_text("Cluster 2")
    moving = library.show(2)["id"][:2]
    press(page, "ArrowDown", "Space", "ArrowRight", "Space", "m")
    page.keyboard.type("ada\n")
    said(page, "Moved 2 items from Cluster 2 (9) to Ada (20).")
    assert set(moving) < set(library.show("Ada")["id"])
    press(page, "Control+z")
    said(page, "Undone")
    expect(page.locator(".entry")).to_have_count(9)
    press(page, "Control+Shift+z")
    expect(page.locator(".entry")).to_have_count(7)

    press(page, "g")
    page.keyboard.type("#0\n")
    said(page, "into Cluster 0 (337).")
    expect(page.locator("h1")).to_have_text("Cluster 0")


def test_merging_two_names_and_hiding_by_touch_at_phone_width(visit, library, request):
    library.name(1, "Ada"), library.name(4, "Eve")
    page = visit(request.getfixturevalue("address"), width=360)
    for name in ("Ada", "Eve"):
        page.get_by_label(f"Select {name}").check()
    expect(page.get_by_role("button", name="Merge")).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Merge").click()
    page.get_by_role("dialog").get_by_role("option", name="Eve").click()
    said(page, "into Eve (18).")
    page.get_by_label("Select Cluster 2").check()
    page.get_by_label("Select Cluster 5").click(modifiers=["Shift"])
    page.get_by_role("button", name="Hide").click()
    expect(page.locator(".title")).to_have_text(["Cluster 0", "Eve"])
    page.get_by_role("link", name="Hidden").click()
    expect(page.locator(".title")).to_have_text(["Cluster 2", "Cluster 3", "Cluster 5"])
    assert library.list()["name"].to_list() == [None, "Eve"]
    for route in ("clusters", "cluster?id=0", "review", "map", "summary", "search?q=p1"):
        view(page, route)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_review_takes_one_key_for_each_answer(visit, address, library):
    first, _, third = library.review(3)["item", "other"].rows()
    page = visit(f"{address}#/review")
    press(page, "y")
    said(page, "Merged Cluster 4 (6) and Cluster 1 (12)")
    press(page, "s")
    expect(page.locator("main")).to_contain_text("Question 3 of")
    press(page, "n")
    expect(page.locator("main")).to_contain_text("Question 4 of")
    made = [(kind, set(items)) for _, kind, items in library.corrections().rows()]
    assert made == [("same", set(first)), ("different", set(third))]
    press(page, "Control+z")
    expect(page.locator("main")).to_contain_text("Question 3 of")
    expect(page.locator(".subject a").first).to_have_attribute("aria-label", third[0])


def test_a_stale_tab_overwrites_nothing_and_catches_up(visit, address, library):
    one, other = visit(f"{address}#/cluster?id=1"), visit(f"{address}#/cluster?id=1")
    for page in (one, other):
        press(page, "n")
    one.keyboard.type("Ada\n")
    said(one, "Named")
    other.keyboard.type("Bob\n")
    said(other, "Another tab has changed")
    expect(other.locator("h1")).to_have_text("Ada")
    assert library.result().names == {1: "Ada"}


def test_every_member_is_reached_and_back_retraces_the_steps(visit, library, tmp_path):
    page = visit(report_of(library.result(), tmp_path, images=library.path.parent))
    page.get_by_role("link", name="Cluster 0").click()
    seen = []
    for number in (1, 2, 3):
        expect(page.get_by_label("Page", exact=True)).to_have_value(str(number))
        seen += page.locator("[data-item]").evaluate_all("links => links.map((link) => link.title)")
        press(page, "]")
    assert seen == library.show(0)["id"].to_list()
    page.get_by_label(seen[-2], exact=True).click()
    expect(page.get_by_role("dialog").locator("h2")).to_have_text(seen[-2])
    press(page, "ArrowRight")
    expect(page.get_by_role("dialog").locator("h2")).to_have_text(seen[-1])
    page.reload()
    expect(page.get_by_role("dialog").get_by_alt_text(seen[-1])).to_have_js_property("naturalWidth", 96)
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    for _ in range(3):
        page.go_back()
    expect(page.locator("h1")).to_have_text("6 clusters")
    page.get_by_role("link", name="Cluster 2").focus()
    press(page, "Enter")
    expect(page.locator("h1")).to_have_text("Cluster 2")
    page.go_back()
    expect(page.get_by_role("link", name="Cluster 2")).to_be_focused()
    press(page, *["Shift+Tab"] * 9)
    assert page.evaluate("document.activeElement.closest('header') !== null")
    page.locator("#brand").focus()
    press(page, "/")
    page.keyboard.type("SÃO p2")
    expect(page.locator("h1")).to_have_text("Results for “SÃO p2”")
    expect(page.locator("main h2")).to_have_text(["9 items"])


def test_the_report_shows_what_the_app_shows(visit, library, request, tmp_path):
    library.name(2, "Ada"), library.hide(3), library.same("p0-1", "p0-2")
    report = visit(report_of(library.result(), tmp_path, images=library.path.parent, title="people"))
    app = visit(request.getfixturevalue("address"))
    shown = "h1, h2, .title, [data-item], .subject a, .chip, .keywords, .neighbors a, dialog dd"
    read = "nodes => nodes.map((node) => node.ariaLabel ?? node.innerText)"
    for route in (
        *(f"clusters?{query}" for query in ("", "show=named", "show=unnamed", "show=hidden", "level=1")),
        *("clusters?level=0&within=1,1", "cluster?id=0&order=least&page=2", "cluster?id=0&level=1"),
        *("search?q=p0-1", "search?q=lima", "search?q=%232", "review?n=2", "map?cluster=2", "cluster?id=99"),
        "cluster?id=2&item=p2-0",
    ):
        for page in (report, app):
            view(page, route)
            expect(page.get_by_role("dialog")).to_have_count(route.count("item="))
        assert report.locator(shown).evaluate_all(read) == app.locator(shown).evaluate_all(read), route
    assert "graphclust merge DB 4 1" in view(report, "review").inner_text()
    assert not report.get_by_role("button", name=re.compile("Yes|Undo")).count()


def test_text_stays_text(visit, people, tmp_path):
    x, y = people([6, 5])
    ids = [f"{MARKUP} #?%&{row}" for row in range(11)]
    table = pl.DataFrame({"id": ids, "vector": x, "note": MARKUP, MARKUP: MARKUP})
    with graphclust.Database(tmp_path / "notes.gcdb") as db:
        db.store(replace(graphclust.cluster(table, "threshold", text_column="note"), labels=y, tree=None))
        db.name(0, MARKUP)
        with running(db) as address:
            for page in map(visit, (address, report_of(db.result(), tmp_path, title=MARKUP))):
                page.get_by_role("link", name=MARKUP).last.click()
                expect(page.locator("h1")).to_have_text(MARKUP)
                page.locator("[data-item]").first.click()
                expect(page.get_by_role("dialog").locator("h2")).to_have_text(db.show(0)["id"][0])
                for route in ("review", "map", "summary", "search?q=<img"):
                    assert MARKUP in view(page, route).inner_text() and not page.locator("img").count()


def test_the_map_of_a_network_has_edges_and_each_nodes_neighbours(visit, tmp_path):
    graph = nx.les_miserables_graph()
    page = visit(report_of(graphclust.cluster(graph, "leiden"), tmp_path) + "#/map")
    canvas = page.locator("canvas")
    page.evaluate("""() => {
        window.drawn = [];
        for (const name of ["fillText", "lineTo"]) {
            const own = CanvasRenderingContext2D.prototype[name];
            CanvasRenderingContext2D.prototype[name] = function (...given) {
                drawn.push(name == "lineTo" ? name : given[0]);
                own.apply(this, given);
            };
        }
    }""")
    press(page, "0")
    drawn = settled(page).evaluate("drawn")
    assert drawn.count("lineTo") >= graph.number_of_edges() and len(set(drawn) & set(graph)) > 20
    whole = canvas.evaluate(INK)
    press(page, "-")
    assert 0 < settled(page).locator("canvas").evaluate(INK) < whole
    canvas.focus()
    press(page, "Enter")
    expect(page.locator("aside h3")).to_contain_text("neighbour")
    node = page.locator("aside h2").inner_text()
    listed = page.locator("aside .neighbors a > span").all_inner_texts()
    assert {text.split("\n")[0] for text in listed} == set(graph[node])
    page.go_back()
    expect(page.locator("aside h1")).to_have_text("Map")


def test_a_large_report_with_unclustered_items(visit, tmp_path):
    rows = np.arange(30_000)
    result = graphclust.cluster(pl.DataFrame({"source": rows, "target": rows // 6 * 6}), "threshold")
    labels = np.where(rows < 12, -1, rows // 6)
    page = visit(report_of(replace(result, labels=labels, tree=None), tmp_path))
    expect(page.locator(".entry")).to_have_count(60)
    assert view(page, "clusters?page=84").locator(".title").last.inner_text() == "In no cluster"
    assert view(page, "search?q=29999").locator(".chip").inner_text().startswith("Cluster 4999")
    assert settled(view(page, "map").page).locator("canvas").evaluate(INK) > 20_000
