"""bwd beside stock PostgreSQL and DuckDB. docs/benchmarks.md says what is measured."""
