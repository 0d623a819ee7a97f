"""Merges a CSV file of orders into Postgres with dlt: dlt_load.py FILE DSN SCHEMA STRATEGY.

The file is imported, so dlt hands it to COPY without parsing it. That takes less than Arrow tables do, as CSV or through ADBC.
https://dlthub.com/docs/general-usage/resource#import-external-files
https://dlthub.com/docs/dlt-ecosystem/destinations/postgres
https://dlthub.com/docs/general-usage/merge-loading
"""

import sys
from collections.abc import Iterator

import dlt

COLUMNS = {
    "id": {"data_type": "text", "nullable": False},
    "customer_id": {"data_type": "text"},
    "status": {"data_type": "text"},
    "quantity": {"data_type": "bigint"},
    "total_price": {"data_type": "decimal", "precision": 18, "scale": 2},
    "placed_at": {"data_type": "timestamp"},
    "gift": {"data_type": "bool"},
    "note": {"data_type": "text"},
}

# Each strategy with the option that spares it the most work.
STRATEGIES = {"delete-insert": {"deduplicated": True}, "upsert": {"skip_unchanged_rows": True}}


def load(file: str, dsn: str, schema: str, strategy: str) -> None:
    def orders() -> Iterator[object]:
        yield dlt.mark.with_file_import(file, "csv")

    merge = {"disposition": "merge", "strategy": strategy, **STRATEGIES[strategy]}
    resource = dlt.resource(orders, columns=COLUMNS, primary_key="id", write_disposition=merge)
    pipeline = dlt.pipeline(schema, destination=dlt.destinations.postgres(dsn), dataset_name=schema)
    pipeline.run(resource, loader_file_format="csv")


if __name__ == "__main__":
    load(*sys.argv[1:])
