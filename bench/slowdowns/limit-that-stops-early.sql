-- PostgreSQL meets the LIMIT in its first rows, but its estimate for the filter is far too low.
CREATE TABLE r AS SELECT i AS id, timestamp '2024-01-01' + i * interval '1 min' AS at, abs(hashint4(i)) % 100000 AS v, i % 7 AS kind, CASE WHEN i % 3 = 0 THEN 'Open' ELSE 'Done' END AS status FROM generate_series(1, 400000) i;
ALTER TABLE r ADD PRIMARY KEY (id);
CREATE INDEX ON r USING bwd (id, at, v, kind, status);
VACUUM ANALYZE r;
SELECT * FROM r WHERE lower(status) = 'open' LIMIT 50; -- timed
SELECT * FROM r WHERE kind = 3 AND lower(status) = 'open' ORDER BY id DESC LIMIT 20; -- timed
SELECT * FROM r WHERE extract(year FROM at) = 2024 ORDER BY id DESC LIMIT 50; -- timed
SELECT id FROM r WHERE v % 4 = 0 AND status = 'Open' ORDER BY id LIMIT 10 FOR UPDATE SKIP LOCKED; -- timed
SELECT EXISTS (SELECT FROM r WHERE lower(status) = 'open' AND v % 2 = 0); -- timed
SELECT sum(x.id) FROM generate_series(1, 100) n, LATERAL (SELECT id FROM r WHERE v BETWEEN n AND n + 50000 AND lower(status) = 'open' LIMIT 1) x; -- timed, any answer
SELECT sum(x.id) FROM generate_series(1, 100) n, LATERAL (SELECT id FROM r WHERE v BETWEEN n AND n + 50000 AND kind = 2 ORDER BY id DESC LIMIT 5) x; -- timed
SET plan_cache_mode = force_generic_plan;
PREPARE page(int, int) AS SELECT * FROM r WHERE kind = $1 ORDER BY id DESC LIMIT $2;
EXECUTE page(3, 10); -- timed
