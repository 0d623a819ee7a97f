"""Writes the Parquet files in this folder: the types on which pyarrow, polars and DuckDB each go their own way.

parquet_writers_test.go has their values.
"""

from pathlib import Path

import duckdb  # type: ignore[import-not-found]
import polars as pl  # type: ignore[import-not-found]
import pyarrow as pa  # type: ignore[import-not-found]
import pyarrow.parquet as pq  # type: ignore[import-not-found]

HERE = Path(__file__).parent
LAP = pa.struct([("number", pa.int64()), ("took", pa.duration("ms"))])
TABLE = pa.table(
    {
        "count": pa.array([90, None]),
        "seconds": pa.array([90, -90_061], pa.duration("s")),
        "millis": pa.array([90_000, -500], pa.duration("ms")),
        "micros": pa.array([90_000_000, 0], pa.duration("us")),
        "nanos": pa.array([90_000_000_000, 1 - 2**63], pa.duration("ns")),
        "laps": pa.array([[{"number": 1, "took": 1500}], None], pa.list_(LAP)),
        "local": pa.array([1, None], pa.timestamp("ms")),
        "instant": pa.array([1, None], pa.timestamp("ms", "Europe/Oslo")),
        "locals": pa.array([[1], None], pa.list_(pa.timestamp("us"))),
    }
)
pq.write_table(TABLE, HERE / "pyarrow.parquet")
pl.from_arrow(TABLE).write_parquet(HERE / "polars.parquet")
duckdb.sql("""
    select * from (values
        (interval '14 months 3 days 90.5 seconds', [interval 1 day], timestamp '1970-01-01 00:00:00.001', map {1.5: 18446744073709551615::ubigint}),
        (interval 90 second, null, null, null)
    ) as t(span, spans, local, pairs)
""").write_parquet(str(HERE / "duckdb.parquet"))
