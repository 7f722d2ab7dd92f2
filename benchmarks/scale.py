"""Upload, evaluation and every page and read endpoint, on two real servers: one has ten times the predictions.

Both hold 100 days of invoices with 40 audits a day, and the last 13 days come from a bad scanner.
"""

import argparse
import re
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from functools import partial
from random import Random
from time import perf_counter
from types import SimpleNamespace

import httpx
import msgspec

from benchmarks.kit import row, scratch_install, side_by_side, table
from tests.services import Install, eventually

DAYS, BAD_DAYS, AUDITS_A_DAY, POOL = 100, 13, 40, 20_000
P = "customers/acme/pipelines/invoices/"
DASHBOARD, BARE_PAGE = "/customers/acme/", "/accounts/logout/"
# These hand over every row, so they have to grow.
WHOLE_EXPORTS = {"customer-export", "api-customer-export"}


class Site:
    def __init__(self, install: Install, predictions: int) -> None:
        self.api, self.browser = install.serve().client(), install.browser("admin")
        self.predictions = predictions
        self.api.post("customers/", json={"slug": "acme", "name": "Acme"})
        self.api.post("customers/acme/pipelines/", json={"slug": "invoices", "name": "Invoices"})
        self.api.post(P + "slas/", json={"slug": "accuracy", "target": "0.95"}).raise_for_status()

    def send(self, kind: str, records: list) -> float:
        body, start = msgspec.json.Encoder().encode_lines(records), perf_counter()
        self.api.post(
            f"{P}{kind}/", content=body, headers={"Content-Type": "application/x-ndjson"}
        ).raise_for_status()
        return perf_counter() - start

    def wait_for_evaluation(self) -> None:
        eventually(lambda: self.api.get(P).json()["up_to_date"], 3600)

    def load(self, pools: list[list]) -> tuple[float, float]:
        """The seconds spent in uploads, and from the last of them until all is evaluated."""
        random, uploading, labels = Random(1), 0.0, []
        for age in reversed(range(DAYS)):
            moment = datetime.now(UTC) - timedelta(days=age)
            cases = random.choices(pools[age < BAD_DAYS], k=self.predictions // DAYS)
            records = [
                msgspec.structs.replace(case.prediction, id=f"{age}-{n}", timestamp=moment)
                for n, case in enumerate(cases)
            ]
            uploading += self.send("predictions", records)
            labels += (
                {"id": f"{age}-{n}", "field": field, "value": value}
                for n, case in enumerate(cases[:AUDITS_A_DAY])
                for field, value in case.truth.items()
            )
        uploading += self.send("labels", labels)
        start = perf_counter()
        self.wait_for_evaluation()
        return uploading, perf_counter() - start

    def label_to_dashboard(self, number: int) -> float:
        audited, start = self.api.get(P + "slas/accuracy/").json()["current"]["documents"], perf_counter()
        self.send("labels", [{"id": f"0-{AUDITS_A_DAY + number}", "field": "total", "value": "1"}])
        eventually(
            lambda: re.search(
                rf"\b{audited + 1:,}\b", self.browser.get(DASHBOARD).text.partition("<script type=")[0]
            )
        )
        return perf_counter() - start

    def world(self) -> SimpleNamespace:
        """What the table of routes needs to fill in an address."""
        self.api.post("customers/acme/statements/issue/").raise_for_status()
        lists = {
            "incident": "customers/acme/incidents/",
            "notice": "customers/acme/notices/",
            "statement": "customers/acme/statements/",
            "upload": P + "uploads/",
            "alert": "alerts/",
        }
        slugs = {"customer": "acme", "pipeline": "invoices", "sla": "accuracy"}
        return SimpleNamespace(
            document="1-1",
            invitation_key="",
            **{name: SimpleNamespace(slug=slug) for name, slug in slugs.items()},
            **{
                name: SimpleNamespace(pk=self.api.get(path).json()["results"][0]["id"])
                for name, path in lists.items()
            },
        )

    def get(self, address: str) -> httpx.Response:
        return (self.api if address.startswith("/api/") else self.browser).get(
            self.browser.base_url.join(address)
        )


def simulated_pools() -> list[list]:
    from monitoring.demo.services import Conditions
    from monitoring.demo.stories import IN_INCIDENT

    random, moment = Random(0), datetime.now(UTC)
    return [
        [IN_INCIDENT.service.case(random, "", moment, Conditions(bad_scans=share)) for _ in range(POOL)]
        for share in (0, 0.75)
    ]


def compare_reads(sites: list[Site], shown: int) -> None:
    from tests.access.table import ROUTES

    worlds, results = [site.world() for site in sites], []
    for route in ROUTES:
        if (
            "admin" in route.read
            and route.name not in WHOLE_EXPORTS
            and hasattr(worlds[0], route.pk or "sla")
        ):
            reads = [
                partial(site.get, route.address(world)) for site, world in zip(sites, worlds, strict=True)
            ]
            if all(read().status_code == 200 for read in reads):
                small, large = side_by_side(*reads, rounds=9)
                results.append((large / small, str(route), small, large))
    results.sort(reverse=True)
    table("Page or endpoint", *(f"{site.predictions:,}" for site in sites), "Ratio (goal: 1.2)")
    slowest = sorted(results, key=lambda result: -result[3])[:shown]
    for ratio, name, small, large in dict.fromkeys(results[:shown] + slowest):
        row(name, f"{small * 1000:.1f} ms", f"{large * 1000:.1f} ms", f"{ratio:.2f}")
    print(f"\nThose are the worst ratios and the slowest of {len(results)} reads. ", end="")
    print(f"The median ratio is {results[len(results) // 2][0]:.2f}.")


def first_load_kilobytes(site: Site) -> float:
    page = site.get(DASHBOARD)
    files = set(re.findall(r'"(/static/[^"]+)"', page.text))
    return sum(reply.num_bytes_downloaded for reply in [page, *map(site.get, files)]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=100_000, help="on the smaller server")
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--show", type=int, default=5, help="how many of the worst reads to list")
    options = parser.parse_args()
    scratch_install()
    pools, sites = simulated_pools(), []
    with ExitStack() as stack:
        table("Predictions", "Upload", "Then evaluated after", "A new label on the dashboard (goal: 5 s)")
        for size in (options.predictions, 10 * options.predictions):
            install = stack.enter_context(Install(stack.enter_context(tempfile.TemporaryDirectory())))
            sites.append(site := Site(install.with_postgres() if options.postgres else install, size))
            seconds = [*site.load(pools), max(map(site.label_to_dashboard, range(5)))]
            row(f"{size:,}", *(f"{figure:.1f} s" for figure in seconds))
            site.wait_for_evaluation()
        compare_reads(sites, options.show)
        dashboard, bare = side_by_side(partial(site.get, DASHBOARD), partial(site.get, BARE_PAGE), rounds=51)
        table("Dashboard", "Goal", "Measured")
        times = f"{dashboard * 1000:.1f} ms against {bare * 1000:.1f} ms"
        row("Time, against a bare signed-in page", "10x", f"{dashboard / bare:.1f}x ({times})")
        row("First load", "550 KB", f"{first_load_kilobytes(site):.0f} KB")


if __name__ == "__main__":
    main()
