"""An emulator of Snowflake's SQL engine: sqlglot parses each statement, and DuckDB runs it.

It knows nothing of Depot, and refuses whatever it has not been taught.
"""
