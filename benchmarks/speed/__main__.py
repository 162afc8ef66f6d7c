"""Time every feature beside its peer, and print a Markdown table.

python -m benchmarks.speed SHARED CLUSTER_URL --work DIRECTORY [--only PART...]

SHARED holds `data/`. CLUSTER_URL is an OpenSearch without a password, on which indexes named speed-* are made.
Those and the indexes in DIRECTORY are kept for the next run.
"""

import argparse
from pathlib import Path

from benchmarks.speed import following, indexing, load, queries, summarizers
from benchmarks.speed.workload import SpeedWorkload

ENGINES = ["embedded", "cluster", "lucene"]
PARTS = {
    "wikipedia": indexing.measure_wikipedia,
    "posts": indexing.measure_posts,
    "dataframe": indexing.measure_dataframe,
    "wikitext": indexing.measure_wikitext,
    "requests": queries.measure_requests,
    "command-line": queries.measure_command_line,
    "linking": queries.measure_linking,
    "timelines": summarizers.measure_timelines,
    "contexts": summarizers.measure_contexts,
    "em": summarizers.measure_training,
    "following": following.measure_following,
    "burst": following.measure_burst_delay,
    "load": load.measure_load,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("cluster")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=ENGINES[:1], help="for requests and commands")
    parser.add_argument("--minutes", type=float, default=1.5, help="of load, with each of two feeds")
    parser.add_argument("--baseline", type=Path, help="a checkout of another commit, the peer of `index wikipedia`")
    parser.add_argument("--copies", type=int, default=1, help="of the articles for `index wikipedia`; 4 make 1 GB")
    arguments = vars(parser.parse_args())
    selected = arguments.pop("only")
    print("| work; peer | Sidecard | peer | ratio | target |\n|---|---|---|---|---|")
    for name in selected:
        PARTS[name](SpeedWorkload(**arguments))
