"""The collection's operations, against DuckDB, Polars and hand-written rayon."""

from collections.abc import Callable

from ..bench import Bench, Job, JobError
from ..data import synthetic
from ..report import Table, duration, ratio

PEERS = ("DuckDB", "Polars")
M = 1_000_000

SHUFFLE_METHOD = (
    "The input is in memory, and so is the whole result, whose checksum must agree across the "
    "sides. firesteel builds a fresh lineage for each repeat, then caches and counts it. DuckDB "
    "has the faster of a temporary table and an Arrow result, and Polars the faster of its two "
    "engines. Pairs are (u64, f64), and sums and sorts have 20M of them, with uniformly random "
    "keys. A join's right side has each key once, shuffled; so has its left side if it is as long, "
    "and otherwise random keys. The text is about 100 MB of lines, from 100,000 words with Zipf's "
    "frequencies. firesteel makes a `String` of each word, or in the inline row a "
    "`CompactString`, which needs no allocation."
)
CHAIN_METHOD = (
    "Three maps, a filter and a sum over u64, against the same closures in a rayon parallel "
    "iterator. The source is a range, or a cached collection against a `Vec`. In the costly rows, "
    "one map hashes 32 times, for about 100 ns."
)


def join(bench: Bench, rows: int, keys: int) -> Job:
    return {"kind": "join", "rows": bench.scaled(rows), "keys": bench.scaled(keys)}


def sum_by_key(bench: Bench, keys: int) -> Job:
    return {"kind": "sum_by_key", "rows": bench.scaled(20 * M), "keys": keys}


def word_count(bench: Bench, *, inline: bool) -> Job:
    path = synthetic.zipf_text(bench, 1_400_000, 100_000)
    return {"kind": "word_count", "path": path, "inline": inline}


SHUFFLES: dict[str, Callable[[Bench], Job]] = {
    "sum-1k-keys": lambda bench: sum_by_key(bench, 1_000),
    "sum-1M-keys": lambda bench: sum_by_key(bench, bench.scaled(M)),
    "sort": lambda bench: {"kind": "sort", "rows": bench.scaled(20 * M)},
    "join-10M-10M": lambda bench: join(bench, 10 * M, 10 * M),
    "join-20M-1M": lambda bench: join(bench, 20 * M, M),
    "word-count": lambda bench: word_count(bench, inline=False),
    "word-count-inline": lambda bench: word_count(bench, inline=True),
}
# The elements, whether they are stored, and whether the closure is costly.
CHAINS = {
    "cheap-range": (100 * M, False, False),
    "cheap-cached": (20 * M, True, False),
    "costly-range": (10 * M, False, True),
    "costly-cached": (10 * M, True, True),
}


def shuffles(bench: Bench) -> Table:
    header = ["row", "firesteel", *PEERS, *(f"ratio to {peer}" for peer in PEERS)]
    table = Table("Grouping, sorting and joining", SHUFFLE_METHOD, header)
    for name, work in SHUFFLES.items():
        row = f"collection/{name}"
        if not bench.wants(row):
            continue
        job = {"job": "collection", "work": work(bench), "repeats": 3}
        ours, times = bench.ours(job), []
        for peer in PEERS:
            theirs = bench.peer(peer, job)
            for key in ("rows", "checksum"):
                if ours[key] != theirs[key]:
                    raise JobError(f"{row}: {key} is {ours[key]} here and {theirs[key]} in {peer}")
            times.append(theirs["seconds"])
        leads = [ratio(seconds, ours["seconds"]) for seconds in times]
        table.rows.append([row, *map(duration, [ours["seconds"], *times]), *leads])
    return table


def chains(bench: Bench) -> Table:
    header = ["row", "elements", "firesteel", "rayon", "ratio"]
    table = Table("Maps and filters", CHAIN_METHOD, header)
    for name, (size, stored, costly) in CHAINS.items():
        row, rows = f"collection/{name}", bench.scaled(size)
        if not bench.wants(row):
            continue
        work = {"kind": "chain", "rows": rows, "stored": stored, "costly": costly}
        both = bench.ours({"job": "collection", "work": work, "repeats": 3 if costly else 7})
        ours, theirs = both["seconds"], both["rayon_seconds"]
        table.rows.append([row, f"{rows:,}", duration(ours), duration(theirs), ratio(theirs, ours)])
    return table


def overhead(bench: Bench) -> Table:
    method = "Making 1,000 partitions of one element each, mapping them and counting them."
    table = Table("The cost of a task", method, ["row", "firesteel"])
    row = "collection/tiny-partitions"
    if bench.wants(row):
        work = {"kind": "tiny_partitions", "partitions": 1_000}
        ours = bench.ours({"job": "collection", "work": work, "repeats": 20})
        table.rows.append([row, duration(ours["seconds"])])
    return table


def run(bench: Bench) -> list[Table]:
    return [shuffles(bench), chains(bench), overhead(bench)]
