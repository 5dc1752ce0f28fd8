"""bwd beside stock PostgreSQL and DuckDB. docs/performance.md says what is measured."""
