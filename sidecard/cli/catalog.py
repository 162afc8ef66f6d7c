"""`sidecard detect` and `sidecard events`: commands that update and list the event catalog."""

import os
from itertools import islice

import click
import msgspec
from tqdm import tqdm

from sidecard.cards.builders import to_datetime
from sidecard.cards.formatting import format_label, strip_controls
from sidecard.cli.maintenance import run_retention
from sidecard.cli.options import JSON_OPTION, POSITIVE_INT, add_index_options
from sidecard.indexer.catalog.updater import CatalogUpdater
from sidecard.indexer.index import Index
from sidecard.mappings.events import CatalogEntry
from sidecard.settings import Settings


def run_update(updater: CatalogUpdater) -> None:
    """Run `updater` with a progress bar, on all cores."""
    with tqdm(desc="Detecting events", unit=" windows", leave=False, disable=None) as progress:

        def show_progress(remaining_count: int) -> None:
            progress.total = progress.total or remaining_count + 1
            progress.update(progress.total - remaining_count - progress.n)

        updater.update_catalog(show_progress, worker_count=(os.process_cpu_count() or 1) - 1)


@click.command()
@click.option("--follow", is_flag=True, help="Keep the catalog current until stopped.")
@click.option("--rebuild", is_flag=True, help="Detect the events of all posts again, not only of new ones.")
@add_index_options
def detect_catalog_events(settings: Settings, follow: bool, rebuild: bool) -> None:
    """Find the events in posts that the catalog does not cover yet, and store them with their timelines.

    `index posts`, `follow` and `replay` do this themselves. Use it with --posts-index, after --no-detect, after an
    upgrade or a change of models, and after an interrupted run.
    """
    updater = CatalogUpdater(index := Index(settings))
    if rebuild:
        updater.discard_coverage()
    if follow:
        from sidecard.cli.follow import create_stop_event
        from sidecard.indexer.catalog.follower import follow_posts

        event_count = follow_posts(index, create_stop_event())
    else:
        run_update(updater)
        updater.repair_timelines()
        run_retention(index, updater)
        event_count = updater.event_count
    click.echo(f"Events in the catalog: {event_count:,}.")


@click.command()
@click.argument("query", nargs=-1)
@click.option("--sport", help="Only events of this sport, or with `none`, those that have none.")
@click.option("--from", "start", metavar="DATE", help="Only events that ended on this day in UTC or later.")
@click.option("--to", "end", metavar="DATE", help="Only events that started on this day in UTC or earlier.")
@click.option("--limit", type=POSITIVE_INT, help="Maximum number of events, newest first.")
@JSON_OPTION
@add_index_options
def list_events(
    settings: Settings, query: tuple[str, ...], sport: str, start: str, end: str, limit: int | None, as_json: bool
) -> None:
    """List the events in the index, or those that QUERY names."""
    from sidecard.plugin.client import Sidecard
    from sidecard.plugin.event_listing import ALL_EVENTS, parse_event_filter
    from sidecard.plugin.status import EmptyIndexCheck

    params = {"q": " ".join(query), "sport": sport, "from": start, "to": end}
    sidecard, event_filter = Sidecard(settings), parse_event_filter({name: v for name, v in params.items() if v})
    entries = list(islice(sidecard.iter_catalog(event_filter), limit))
    if as_json:
        click.echo(msgspec.json.encode(list(map(_build_json_row, entries))))
        return
    for event in (entry.event for entry in entries):
        end_time = "now" if event.live else f"{to_datetime(event.end):%H:%M} UTC"
        period = f"{to_datetime(event.start):%Y-%m-%d %H:%M} to {end_time:9}"
        title, event_id = strip_controls(event.title), strip_controls(event.id)
        click.echo(f"{period}  {title:32}  {format_label(event.sport or ''):18}  {event_id}")
    if not entries:
        reason = "No event was found among the posts." if event_filter == ALL_EVENTS else "No event matches."
        click.echo(EmptyIndexCheck(sidecard.index).get_reason("timeline") or reason, err=True)


def _build_json_row(entry: CatalogEntry) -> dict[str, object]:
    from sidecard.plugin.event_listing import summarize_entry

    return msgspec.structs.asdict(summarize_entry(entry)) | {"sides": entry.event.sides}
