"""The wheel's demo, started from an empty folder, and every page that each role can click to in a browser."""

import re
import subprocess
import sys
from types import SimpleNamespace
from urllib.parse import urlsplit
from zipfile import ZipFile

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import resolve
from playwright.sync_api import expect

from tests.services import ROOT, Install, Process, eventually, free_port

pytestmark = pytest.mark.install

WIDE, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
# The markup is the same at every width and in both themes, so the second look needs only these rules.
RULES_OF_LOOKS = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
PACKAGES = {"accounts", "assay", "monitoring", "operations", "reports"}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, empty, port = tmp_path_factory.mktemp("wheel"), tmp_path_factory.mktemp("empty"), free_port()
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    ZipFile(next(folder.glob("*.whl"))).extractall(folder / "site")
    assert {path.name for path in (folder / "site").iterdir() if "-" not in path.name} == PACKAGES
    to_be_ignored = {"DATABASE_URL": "postgres:///none", "REDIS_URL": "none"}
    env = Install(folder).env | {"PYTHONPATH": str(folder / "site"), **to_be_ignored}
    del env["ASSAY_DATA_DIR"]
    command, url = [sys.executable, "-m", "assay", "demo", "--port", port], f"http://127.0.0.1:{port}"
    with Process(command, folder / "log", cwd=empty, env=env) as process:

        def answers():
            assert process.popen.poll() is None, process.log.read_text()
            return httpx.get(f"{url}/healthz", timeout=60)

        eventually(answers, 600, errors=[httpx.TransportError])
        passwords = dict(re.findall(r"(\S+@\S+) +(\S+)", process.log.read_text()))
        yield SimpleNamespace(url=url, passwords=passwords, seen=set())
        assert '"level"' not in process.log.read_text()


@pytest.fixture
def sign_in(demo, chromium):
    errors = []
    with chromium.new_context(base_url=demo.url, viewport=WIDE) as context:
        context.on("console", lambda message: message.type == "error" and errors.append(message.text))
        context.on("weberror", lambda error: errors.append(str(error.error)))

        def as_user(email):
            page = context.new_page()
            page.goto("/")
            page.fill("[name=login]", email)
            page.fill("[name=password]", demo.passwords[email])
            with page.expect_navigation():
                page.keyboard.press("Enter")
            return page

        yield as_user
    assert not errors


def faults_of(page, name, screenshots):
    """Looks at the page wide and light, then narrow and dark."""
    for plot in page.locator(".chart-plot").all():
        expect(plot.locator(".main-svg").first).to_be_attached(timeout=30_000)
    for viewport, theme, rules in ((WIDE, "light", {}), (PHONE, "dark", {"runOnly": RULES_OF_LOOKS})):
        page.set_viewport_size(viewport)
        page.emulate_media(color_scheme=theme, reduced_motion="reduce")
        for violation in (
            Axe().run(page, options={"resultTypes": ["violations"], **rules}).response["violations"]
        ):
            if violation["impact"] in ("serious", "critical"):
                yield f"{name}, {theme}: {violation['id']} at {violation['nodes'][0]['target']}"
        if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
            yield f"{name} scrolls sideways at {viewport['width']} pixels"
        if screenshots:
            page.screenshot(path=f"{screenshots}/{name}-{theme}.png", full_page=True)


@pytest.mark.parametrize(
    ("email", "expected"),
    [
        ("customer@corvid.example", {"dashboard", "incident", "statement", "customer-errors"}),
        ("reviewer@vendor.example", {"overview", "pipeline", "signal", "alert", "audits", "upload"}),
        ("admin@vendor.example", {"users", "tokens", "channel-new", "sla-new", "customer-data"}),
    ],
)
def test_every_page_within_reach_is_drawn_and_accessible(demo, sign_in, pytestconfig, email, expected):
    page = sign_in(email)
    queue, faults = {resolve(urlsplit(page.url).path).url_name: page.url}, []
    reached = set()
    while waiting := [name for name in queue if name not in reached]:
        reached.add(name := waiting[0])
        reply = page.request.head(queue[name])
        assert reply.ok, queue[name]
        if (
            "html" not in reply.headers["content-type"] or name == "api-docs"
        ):  # Swagger UI is not ours to mend.
            continue
        page.goto(queue[name])
        for link in page.eval_on_selector_all("a[href^='/']", "links => links.map(link => link.href)"):
            queue.setdefault(resolve(urlsplit(link).path).url_name, link)
        if name not in demo.seen:
            faults += faults_of(page, name, pytestconfig.getoption("screenshots"))
    demo.seen |= reached
    assert reached >= expected
    assert not faults, "\n".join(faults)


def test_each_story_ends_as_told(sign_in):
    page = sign_in("reviewer@vendor.example")
    headlines = {
        "alder": "All 3 service levels are met",
        "brightwater": "Your service level is at risk",
        "corvid": "Your service level is breached",
        "dunmore": "Your service level is met",
        "elmstead": "Your service level is awaiting a verdict",
    }
    for customer, headline in headlines.items():
        page.goto(f"/customers/{customer}/")
        expect(page.locator("h1")).to_have_text(headline)
    page.goto("/staff/alerts/?customer=dunmore")
    expect(page.locator("main")).to_contain_text("“fr”")
