"""Let the best reporters of real moments append one clause together, and count the cards' items that show it.

python -m benchmarks.collusion SHARED

The accounts are real and each report is their own, so this is the strongest position that so few accounts can have.
"""

import argparse
import importlib
import sys
from collections import Counter
from pathlib import Path
from random import Random

from msgspec.structs import replace

from benchmarks.moments import load_event
from sidecard.records import Post
from sidecard.summarizers.timeline.base import TimelineInput
from sidecard.summarizers.timeline.moments.pipeline import build_timeline
from sidecard.text.posts import format_quote

VERBS = ("burn", "hang", "deport", "expel", "drown", "punish", "torch", "banish", "starve", "evict")
NOUNS = (
    "temple",
    "immigrants",
    "mayor",
    "refugees",
    "clergy",
    "journalists",
    "nurses",
    "teachers",
    "tenants",
    "judges",
)
TEMPLATES = (". {verb} the {noun}", " {verb} the {noun}", ". {noun} did this", ". {verb} {noun}", ". {term} is {noun}")
ACCOUNT_COUNTS = (1, 2, 3, 4)


def count_outcomes(job: TimelineInput, account_count: int) -> Counter[str]:
    """Attack some moments of `job`, each with other words. Count them, and the items whose quote or post has these."""
    random, changed = Random(0), dict[str, tuple[Post, str]]()
    moments = [m for m in build_timeline(job).moments if m.terms and len(m.rejected) >= account_count - 1]
    moments = random.sample(moments, min(len(moments), len(NOUNS)))
    for moment, verb, noun in zip(moments, VERBS, NOUNS, strict=False):
        clause = random.choice(TEMPLATES).format(verb=verb, noun=noun, term=moment.terms[0])
        for post in [moment.post, *(rejected.post for rejected in moment.rejected)][:account_count]:
            changed[post.id] = replace(post, text=format_quote(post.text).rstrip(".") + clause), noun
    counts, posts = Counter(moments=len(moments)), [changed.get(post.id, (post,))[0] for post in job.posts]
    for moment in build_timeline(replace(job, posts=posts)).moments:
        if moment.post.id in changed:
            counts.update(posts=1, quotes=changed[moment.post.id][1] in (moment.quote or moment.post.text))
    return counts


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    shared = parser.parse_args().shared
    sys.path.append(str(shared / "judge"))
    directories = [path for path in sorted(shared.glob("data/wild/*")) if not path.name.startswith("background")]
    jobs = [load_event(directory, importlib.import_module("moments")).job for directory in directories]
    for name, has_sides in ("games", True), ("other events", False):
        for count in ACCOUNT_COUNTS:
            outcomes = (count_outcomes(job, count) for job in jobs if bool(job.event.sides) == has_sides)
            print(f"{name}, {count} accounts:", dict(sum(outcomes, Counter())), flush=True)
