"""Grouping, sorting and joining in DuckDB and Polars, on the data of `collections.rs`."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..bench import Measured
from .timing import best_of

VALUES = 1024

Numbers: TypeAlias = NDArray[np.uint64]
Tables = dict[str, pl.DataFrame]
# The best time of the peer's ways to get the result into memory, and that result.
Outcome = tuple[float, pl.DataFrame]


def mix(x: Numbers) -> Numbers:
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def below(count: int) -> Numbers:
    return np.arange(count, dtype=np.uint64)


def random_keys(rows: int, keys: int) -> Numbers:
    return mix(below(rows)) % np.uint64(keys)


def shuffled(count: int, salt: int) -> Numbers:
    return np.argsort(mix(below(count) + np.uint64(salt))).astype(np.uint64)


def with_values(keys: Numbers, name: str = "v") -> pl.DataFrame:
    return pl.DataFrame({"k": keys, name: (np.arange(len(keys)) % VALUES).astype(np.float64)})


def whole(column: pl.Series) -> Numbers:
    return column.cast(pl.UInt64).to_numpy()


@dataclass(frozen=True)
class Query:
    """`digested` gives the two numbers of each row of the result that enter the checksum."""

    tables: Tables
    sql: str
    plan: pl.LazyFrame
    digested: Callable[[pl.DataFrame], tuple[Numbers, Numbers]]


def sum_by_key(rows: int, keys: int) -> Query:
    pairs = with_values(random_keys(rows, keys))
    return Query(
        {"pairs": pairs},
        "SELECT k, sum(v) AS v FROM pairs GROUP BY k",
        pairs.lazy().group_by("k").agg(pl.col("v").sum()),
        lambda result: (whole(result["k"]), whole(result["v"])),
    )


def sort(rows: int) -> Query:
    pairs = with_values(mix(below(rows)))
    return Query(
        {"pairs": pairs},
        "SELECT k, v FROM pairs ORDER BY k",
        pairs.lazy().sort("k"),
        lambda result: (whole(result["k"]) ^ below(result.height), whole(result["v"])),
    )


def join(rows: int, keys: int) -> Query:
    left = with_values(shuffled(keys, 0) if rows == keys else random_keys(rows, keys))
    right = with_values(shuffled(keys, keys), "w")
    return Query(
        {"l": left, "r": right},
        "SELECT k, v, w FROM l JOIN r USING (k)",
        left.lazy().join(right.lazy(), on="k"),
        lambda result: (whole(result["k"]), whole(result["v"] * VALUES + result["w"])),
    )


def word_count(path: str) -> Query:
    lines = pl.read_csv(path, has_header=False, schema={"line": pl.String})
    words = lines.lazy().select(word=pl.col("line").str.split(" ")).explode("word")
    return Query(
        {"lines": lines},
        "SELECT word, count(*) AS n "
        "FROM (SELECT unnest(string_split(line, ' ')) AS word FROM lines) GROUP BY word",
        words.group_by("word").len("n"),
        lambda result: (
            np.array([zlib.crc32(word.encode()) for word in result["word"]], np.uint64),
            whole(result["n"]),
        ),
    )


def polars(query: Query, threads: int, repeats: int) -> Outcome:
    if pl.thread_pool_size() != threads:
        raise RuntimeError(f"Polars has {pl.thread_pool_size()} threads, not {threads}")
    in_memory = best_of(repeats, lambda: query.plan.collect(engine="in-memory"))
    streaming = best_of(repeats, lambda: query.plan.collect(engine="streaming"))
    return min(in_memory, streaming, key=lambda outcome: outcome[0])


def duckdb(query: Query, threads: int, repeats: int) -> Outcome:
    import duckdb

    database = duckdb.connect(config={"threads": threads})
    for name, table in query.tables.items():
        database.from_arrow(table.to_arrow()).create(name)

    def store() -> None:
        database.execute(f"CREATE TEMP TABLE result AS {query.sql}")

    def drop(_: None) -> None:
        database.execute("DROP TABLE result")

    seconds, arrow = best_of(repeats, lambda: database.sql(query.sql).to_arrow_table())
    return min(seconds, best_of(repeats, store, inspect=drop)[0]), pl.DataFrame(arrow)


QUERIES: dict[str, Callable[..., Query]] = {
    "sum_by_key": sum_by_key,
    "sort": sort,
    "join": join,
    "word_count": word_count,
}
PEERS = {"Polars": polars, "DuckDB": duckdb}


def run(peer: str, job: dict[str, Any]) -> Measured:
    arguments = {key: value for key, value in job["work"].items() if key != "inline"}
    query = QUERIES[arguments.pop("kind")](**arguments)
    seconds, result = PEERS[peer](query, job["threads"], job["repeats"])
    keys, values = query.digested(result)
    checksum = int(mix(mix(keys) ^ values).sum())
    return {"seconds": seconds, "rows": result.height, "checksum": checksum}
