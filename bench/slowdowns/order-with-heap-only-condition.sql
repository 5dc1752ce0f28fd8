-- An ordered scan, with a condition that only PostgreSQL can test and that no row passes.
CREATE TABLE o (id int PRIMARY KEY, amt numeric(10, 2), x bytea);
INSERT INTO o SELECT i, (hashint4(i) & 65535) / 100.0, ('k' || i % 1000)::bytea FROM generate_series(1, 2000000) i;
CREATE INDEX ON o USING bwd (id, amt);
VACUUM ANALYZE o;
SELECT id FROM o WHERE x = 'nope' ORDER BY amt DESC LIMIT 10; -- timed
