"""Random tables, writes and queries, and the comparison of bwd's answers with PostgreSQL's.

Everything follows from one random.Random. To cover more, add a row: a type to values.TYPES, an
operator or function to expressions.FORMS, an aggregate to selects.AGGREGATES, a join to
sources.JOINS, a shape of query to queries.FAMILIES, a way to change a table to tables.WRITES.
"""
