"""The page in Chromium, and the server's guards, against a `derivant serve` that the tests start."""

import gzip
import json
import re
import shutil
import socket
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from reports.server.form import MOST_BYTES

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOUSES = Path(__file__).parents[3] / "examples" / "houses.csv"
MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE = 60_000  # milliseconds, for a machine that is busy with other tests


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, server):
    """Every test also finds that no script failed, and that nothing was asked of another host."""
    context = browser.new_context(base_url=server.address, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(PATIENCE)
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda r: r.url.startswith((server.address, "data:", "blob:")) or faults.append(r.url))
    page.goto("/")
    yield page
    context.close()
    assert faults == []


def finished(page):
    expect(page.locator("#downloads")).to_be_visible()


def gradient_is(page, text):
    expect(page.get_by_title("as you would type").first).to_have_attribute("data-copy", text)


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_deriving_by_keyboard_alone_with_the_input_in_the_address(page):
    page.keyboard.type("x'*A*x")
    gradient_is(page, "(A + A')*x")
    tabbed = (page.keyboard.press("Tab") or page.evaluate("document.activeElement.id") for _ in range(30))
    assert "assume.A" in tabbed  # which stops there
    page.keyboard.press("s")
    gradient_is(page, "2*A*x")
    expect(page.get_by_label("Assumption about A")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.type("3x3")
    expect(page.get_by_label("Shape of x")).to_have_attribute("placeholder", "3")
    expect(page.get_by_label("Shape of A")).to_be_focused()

    page.reload()
    gradient_is(page, "2*A*x")
    expect(page.get_by_label("Shape of A")).to_have_value("3x3")
    finished(page)
    page.get_by_title("The result, in LaTeX").first.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "2 A x"
    with page.expect_download() as download:
        page.get_by_role("button", name="Python module").press("Enter")
    exec(Path(download.value.path()).read_text(), module := {})
    assert module["gradient"](x=[1, 2, 3], A=[[1, 0, 0], [0, 1, 0], [0, 0, 2]]).tolist() == [2, 4, 12]
    page.go_back()
    page.go_back()
    gradient_is(page, "(A + A')*x")


def test_a_fault_is_underlined_where_it_is(page):
    page.fill("#objective", "𝐰'*𝐰 + foo(𝐰)")  # each of these letters is two units to JavaScript
    expect(page.locator("mark")).to_have_text(re.compile(r"^foo"))
    expect(page.locator("#problem")).to_contain_text("foo")
    page.fill("#objective", "w'*w")
    gradient_is(page, "2*w")
    expect(page.locator("mark, #problem li")).to_have_count(0)


def test_a_late_answer_is_dropped_and_a_slow_one_can_be_cancelled(page):
    held = []
    page.route(
        "**/run?*",
        lambda route: held.append(route) if "w%5E" in route.request.post_data else route.continue_(),
    )
    with page.expect_request("**/run?*"):
        page.fill("#objective", "w^3")
    with page.expect_event("requestfailed"):
        page.fill("#objective", "w'*w")
    finished(page)
    for route in held:
        route.fulfill(body=json.dumps({"region": "results", "html": "late"}) + "\n")
    with page.expect_request("**/run?*"):
        page.fill("#objective", "w^4")
    with page.expect_event("requestfailed"):
        page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#problem")).to_have_text("Cancelled.")
    expect(page.locator("#results")).to_have_attribute("inert", "")
    gradient_is(page, "2*w")


def test_checking_a_claim(page):
    page.get_by_role("link", name="Check").click()
    page.get_by_role("link", name="A quadratic form").click()
    expect(page.locator("#results")).to_contain_text(re.compile("Wrong.*symmetric", re.S))
    page.fill("#claim", r"(A + A^\top) x")
    expect(page.locator(".outcome")).to_contain_text("Right")
    page.get_by_text("Hessian", exact=True).first.click()
    expect(page.locator(".outcome")).to_contain_text("Wrong")


def test_marking_pasted_notes_and_dropped_files(page):
    notes = "Let $J = x^T x$. Then\n\n$$\\nabla_x J = {}$$\n\n" + MARKUP.replace("<", "\\<")
    page.goto("/#job=notes")
    page.fill("#notes", notes.format("x"))
    expect(page.locator(".line.failed")).to_contain_text(re.compile("^\\s*3.*factor", re.S))
    expect(page.locator("#results")).to_contain_text(MARKUP)

    page.get_by_role("link", name="Derive").click()
    files = {"right.md": notes.format("2x"), "wrong.md": notes.format("-2x"), "picture.md": "\0\1\2\0"}
    dropped = page.evaluate_handle(
        """files => Object.entries(files).reduce(
            (all, [name, text]) => (all.items.add(new File([text], name)), all), new DataTransfer())""",
        files,
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    expect(page.locator("#overview td:nth-child(2)")).to_have_text(["right", "wrong", "unreadable"])
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert '"wrong.md","wrong","3","sign"' in Path(download.value.path()).read_text(encoding="utf-8")


def test_fitting_a_table_that_outlasts_a_reload_but_not_a_bookmark(page):
    page.get_by_role("link", name="Fit").click()
    table = upload("houses.csv.gz", gzip.compress(HOUSES.read_bytes()))
    page.set_input_files("#files-fit", table)
    expect(page.locator("#results h2")).to_have_text("Linear regression of price in houses.csv.gz")
    expect(page.get_by_label("Use of id")).to_have_value("omit")
    page.locator("#target").select_option("sold")
    expect(page.locator("#results h2")).to_contain_text("Logistic regression of sold")
    page.get_by_role("link", name="中文").click()
    expect(page.locator("#results h2")).to_have_text("逻辑回归：houses.csv.gz 中的 sold")
    expect(page.locator("#results svg").first).to_be_visible()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390

    bookmark = page.context.new_page()
    bookmark.goto(page.url)
    expect(bookmark.locator("#problem")).to_contain_text("请重新选择")
    bookmark.set_input_files("#files-fit", table)
    expect(bookmark.locator("#target")).to_have_value("sold")


def test_users_text_stays_text(page):
    rows = "".join(f"{k % 4},{MARKUP}{k % 2},{k * k % 7}\n" for k in range(12))
    page.goto("/#job=fit")
    page.set_input_files("#files-fit", upload(f"{MARKUP}.csv", f"{MARKUP},'{MARKUP},y\n{rows}".encode()))
    finished(page)
    for place in (".chosen:visible", "#table", "#target", "#results"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0
    page.goto("/#" + urlencode({"objective": "w'*w", "shape.w": f'">{MARKUP}'}))
    expect(page.get_by_label("Shape of w")).to_have_value(f'">{MARKUP}')
    page.fill("#objective", MARKUP)
    expect(page.locator("mark")).to_be_attached()
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_no_screen_scrolls_sideways_on_a_phone_and_every_control_has_a_name(page, lang):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/?lang={lang}")
    for job in ("derive", "claim", "notes"):
        page.goto(f"/?lang={lang}#job={job}")
        page.locator(".examples:visible a").first.click()
        finished(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        unnamed = "all => all.filter(e => !e.labels.length && !e.ariaLabel).map(e => e.outerHTML)"
        assert page.eval_on_selector_all("input, select, textarea", unnamed) == []


def call(server, path="/", body=None, **headers):
    connection = HTTPConnection(urlsplit(server.address).netloc, timeout=PATIENCE / 1000)
    connection.request(
        "GET" if body is None else "POST", path, body, {k.replace("_", "-"): v for k, v in headers.items()}
    )
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_only_its_own_page_is_answered(server):
    port, body = urlsplit(server.address).port, "objective=w\n[]\n"
    assert call(server, Host=f"localhost:{port}", Origin=f"http://localhost:{port}")[0] == 200
    for host in (f"example.test:{port}", f"localhost.example.test:{port}", ""):
        assert call(server, Host=host)[0] == 403
    for origin in ("http://example.test", f"http://127.0.0.1:{port + 1}", "null"):
        assert call(server, "/run", body, Origin=origin)[0] == 403


def test_the_language_is_the_addresss_or_else_the_browsers(server):
    assert 'lang="zh-Hans"' in call(server, Accept_Language="de, zh-CN;q=0.9, en;q=0.8")[1]
    assert 'lang="zh-Hans"' not in call(server, "/?lang=en", Accept_Language="zh-CN")[1]


def test_a_request_that_is_too_large_or_malformed_is_refused(server):
    status, said = call(server, "/run", b"", Content_Length=str(MOST_BYTES + 1))
    assert (status, "200 MB" in said) == (413, True)
    for body in (b"", b"job=fit\n{\n", b'job=fit\n[["a.csv", 9]]\nabc'):
        assert "could not be read" in call(server, "/run", body)[1]


def test_no_file_is_read_that_a_request_names(server):
    for name in ("secret.csv", str(server.folder / "secret.csv")):
        said = call(server, "/run", f"job=fit\n{json.dumps([[name, 0]])}\n")[1]
        assert "is empty" in said
    for name in ("secret", server.folder / "secret.tex"):
        text = f"\\section{{One}}\n\\input{{{name}}}\n$$x + x = 2x$$"
        listed = json.dumps([[str(server.folder / "main.tex"), len(text)]])
        for body in (f"job=notes\n{listed}\n{text}", f"{urlencode({'job': 'notes', 'notes': text})}\n[]\n"):
            said = call(server, "/run", body)[1]
            assert "notes warning" in said
            assert "marmalade" not in said
    assert call(server, "/static/../app.py")[0] == call(server, "/secret.csv")[0] == 404


def test_it_listens_on_loopback_and_a_port_in_use_is_told(derivant, monkeypatch):
    bound = []
    monkeypatch.setattr(
        "reports.cli.serve.Server.run", lambda _, sockets: bound.append(sockets[0].getsockname())
    )
    assert derivant("serve", "--port", 0).status == 0
    assert [host for host, _ in bound] == ["127.0.0.1"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = derivant("serve", "--port", port, "--lang", "zh")
    assert (refused.status, refused.out) == (2, "")
    assert f"端口 {port} 已被占用" in refused.err
