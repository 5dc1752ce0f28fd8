-- BwdScan gives PostgreSQL's rows, however the table has changed and whatever reads it.
\i sql/include/on_host.sql
SET max_parallel_workers_per_gather = 0;
CREATE TYPE mood AS ENUM ('low', 'high');
ALTER TYPE mood ADD VALUE 'middling' BEFORE 'high';
CREATE TABLE t (id int, a int, gone int, n numeric, f float8, s text, c char(3), m mood, u uuid, x int, j jsonb)
    WITH (autovacuum_enabled = off, fillfactor = 80);
INSERT INTO t
SELECT i, nullif(i * 7919 % 1000, 5), 0, round(i % 97 / 7.0, i % 4), nullif(i % 11 - 5, 3) / 2.0, nullif('s' || i % 53, 's7'),
       i % 12, (enum_range(NULL::mood))[1 + i % 3], md5(i::text)::uuid, i % 10, to_jsonb(i)
FROM generate_series(1, 12000) i;
ALTER TABLE t DROP gone;
CREATE INDEX t_bwd ON t USING bwd (id, a, n, f, s, c, m, u) WITH (pages_per_segment = 16);
CREATE TABLE d AS SELECT i AS x, 'd' || i AS name FROM generate_series(0, 4) i;
VACUUM ANALYZE t, d;

-- In the order that they come, if the query has one.
CREATE FUNCTION listed(query text, offload text) RETURNS text[] LANGUAGE plpgsql SET bwd.offload = off AS $$
DECLARE
    r record;
    rows text[] := '{}';
BEGIN
    PERFORM set_config('bwd.offload', offload, true);
    FOR r IN EXECUTE query LOOP
        rows := rows || r::text;
    END LOOP;
    RETURN CASE WHEN query ~ 'ORDER BY' THEN rows ELSE array(SELECT unnest(rows) ORDER BY 1) END;
END $$;

-- Some properties of the first BwdScan in a query's plan, which is run.
CREATE FUNCTION shown(query text, VARIADIC names text[]) RETURNS text LANGUAGE plpgsql SET bwd.offload = require AS $$
DECLARE
    node jsonb;
BEGIN
    node := string_agg(line, '') FROM plan_of(query, 'ANALYZE, FORMAT JSON') line;
    node := jsonb_path_query_first(node, 'strict $.** ? (@."Custom Plan Provider" == "BwdScan")');
    IF node IS NULL THEN
        RAISE EXCEPTION 'no BwdScan: %', query;
    END IF;
    RETURN (SELECT string_agg(name || ' ' || (node ->> name), ', ') FROM unnest(names) name);
END $$;

-- Raises an error unless a BwdScan gives the same list of rows. Returns their number and its strategy.
CREATE FUNCTION scanned(query text) RETURNS text LANGUAGE plpgsql SET bwd.max_device_bits = 64 AS $$
DECLARE
    expected text[] := listed(query, 'off');
    bits text;
BEGIN
    FOREACH bits IN ARRAY '{5, 64}'::text[] LOOP
        PERFORM set_config('bwd.max_device_bits', bits, true);
        IF listed(query, 'require') <> expected THEN
            RAISE EXCEPTION 'the answers differ at % device bits: %', bits, query;
        END IF;
    END LOOP;
    RETURN cardinality(expected) || ' rows, ' || shown(query, 'Strategy', 'Order By');
END $$;

CREATE TABLE queries AS SELECT * FROM unnest(ARRAY[
    'SELECT id, a, n, f, s, c, m, u FROM t WHERE a < 30',
    'SELECT * FROM t WHERE a < 30 OR a IS NULL',
    'SELECT FROM t WHERE s = ''s1''',
    'SELECT id FROM t WHERE a > 5000',
    'SELECT id, a + 1 FROM t WHERE s LIKE ''%3'' AND a # 1 < 200',
    'SELECT id FROM t WHERE m = ''high'' AND x = 3 AND j::int < 900',
    'SELECT ctid, tableoid, xmin, t FROM t WHERE a = 17',
    'SELECT id FROM t WHERE (a, id) > (990, 6000)',
    'SELECT id FROM t WHERE a < 500 LIMIT 700 OFFSET 10',
    'SELECT id FROM t WHERE a < 9 AND x IN (SELECT x FROM d WHERE name <> ''d1'' OR t.id < 0) ORDER BY id',
    'SELECT id, name FROM t LEFT JOIN d USING (x) WHERE a < 20 ORDER BY id',
    'SELECT bit_xor(id), string_agg(s, '''' ORDER BY id) FROM t WHERE a < 20',
    'SELECT x, (SELECT bit_xor(id) FROM t WHERE a = d.x) FROM d',
    'SELECT x, array(SELECT id FROM t WHERE a <= d.x ORDER BY f, id LIMIT 3 + d.x) FROM d',
    'SELECT id, s FROM t ORDER BY a DESC, id LIMIT 20 OFFSET 5',
    'SELECT * FROM t WHERE a < 500 ORDER BY s COLLATE "en-x-icu" DESC NULLS LAST, m, f NULLS FIRST, u LIMIT 300',
    'SELECT id FROM t ORDER BY n * a, c, id DESC LIMIT 30',
    'SELECT a FROM t ORDER BY a OFFSET 3 FETCH FIRST 15 ROWS WITH TIES',
    'SELECT id FROM t ORDER BY m DESC, x, id LIMIT 5',
    'SELECT id FROM t WHERE j::int % 1000 = 0 ORDER BY a, id DESC LIMIT 11',
    'SELECT id FROM t WHERE x = 10 ORDER BY id LIMIT 1',
    'SELECT id, name FROM t JOIN d USING (x) ORDER BY u LIMIT 40',
    'SELECT id FROM t ORDER BY id DESC LIMIT 20000']) AS query;
SELECT query || E'\n    ' || scanned(query) FROM queries;

-- An order is not computed for the rows that a join removes.
CREATE TABLE nonzero AS SELECT i AS a FROM generate_series(1, 999) i;
SET enable_sort = off;
SELECT listed(query, 'force') = listed(query, 'off') AS same
FROM (VALUES ('SELECT id FROM t JOIN nonzero USING (a) ORDER BY 1000 / t.a, id LIMIT 3')) v (query);
RESET enable_sort;
DROP TABLE nonzero;

-- The heap is read only for columns that the index lacks, and no further than LIMIT needs.
\set counts '''Packed Rows'', ''Segments Skipped'', ''Heap Pages Checked'', ''Unpacked Rows'', ''Heap Fetches'', ''Engine Calls'''
SELECT shown('SELECT id, s FROM t WHERE a = 1', :counts);
SELECT shown('SELECT x FROM t WHERE a = 1 AND id > 6000', :counts);
SELECT shown('SELECT x FROM t WHERE a < 500 LIMIT 3', :counts);
SELECT shown('SELECT x FROM t ORDER BY id DESC LIMIT 3', :counts);
SELECT shown('SELECT x FROM t ORDER BY m LIMIT 3', :counts);
SET bwd.offload = require;
SELECT plan_of('SELECT id FROM t WHERE a < 100 AND x = 1 ORDER BY n DESC, id NULLS FIRST LIMIT 5',
               'ANALYZE, TIMING OFF');
RESET bwd.offload;

-- Deleted, updated, HOT-updated and new rows, and values without a code: before VACUUM and after.
DELETE FROM t WHERE id % 401 = 0 OR id > 11900 OR a = 999 OR id BETWEEN 3000 AND 4500;
UPDATE t SET x = x + 1 WHERE id % 150 = 0;
UPDATE t SET a = a / 50, n = 'NaN' WHERE id % 777 = 0;
INSERT INTO t SELECT i, i % 40, i, i, 'new', 'n', 'low', md5(i::text)::uuid, i % 10, to_jsonb(i) FROM generate_series(20001, 20500) i;
SELECT count(scanned(query)) FROM queries;
SELECT shown('SELECT id FROM t WHERE a = 1', :counts);
VACUUM (INDEX_CLEANUP ON) t;
SELECT count(scanned(query)) FROM queries;
SELECT shown('SELECT n FROM t WHERE a = 1', :counts);
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT count(scanned(query)) FROM queries;
SELECT locktype FROM pg_locks WHERE mode = 'SIReadLock' AND relation = 't'::regclass;
COMMIT;

-- A row raises PostgreSQL's error, unless a condition that PostgreSQL tests first guards it.
SELECT try_each('SELECT id FROM t WHERE %s', $$
    100 / a > 50; a > 0 AND 100 / a > 50; id # 0 < 0 AND 100 / a + 0 > 50; a < 9 AND 1 / (x - 1) > 0;
    a > 0 ORDER BY 100 / a, id LIMIT 3; true ORDER BY 100 / a, id LIMIT 3; x = 11 ORDER BY 100 / a LIMIT 3;
    s ~ '(' AND a < 0; x = 1; j = '1'; a < random() - 1; true $$);

-- Rows that do not fit the memory are asked for again.
CREATE TABLE big WITH (autovacuum_enabled = off) AS SELECT i AS id, md5(i::text)::uuid AS u, i % 5 AS a FROM generate_series(1, 150000) i;
CREATE INDEX ON big USING bwd (id, u, a) WITH (pages_per_segment = 64);
VACUUM ANALYZE big;
SET work_mem = '64kB';
SELECT scanned('SELECT sum(uuid_hash(u) # id) FROM big WHERE a + 0 = a');
SELECT shown('SELECT * FROM big WHERE a + 0 = a', 'Actual Rows', 'Engine Calls');
SELECT scanned('SELECT * FROM big ORDER BY u LIMIT 3 OFFSET 100000');
SELECT scanned('SELECT * FROM big WHERE a # 0 <> 0 ORDER BY 10 / a, u LIMIT 3 OFFSET 100000');
RESET work_mem;

-- An order's rounds grow until the heap is cheaper, and with no filter the last needs no engine.
SELECT scanned(query), shown(query, 'Engine Calls', 'Unpacked Rows')
FROM (VALUES ('SELECT * FROM big WHERE (id # 0) % 50000 = 0 ORDER BY u LIMIT 3')) q(query);

-- Cursors go both ways, take turns, outlive their transaction, and know their row.
SET bwd.offload = require;
BEGIN;
DECLARE plain CURSOR FOR SELECT id FROM t WHERE a = 1;
DECLARE ordered SCROLL CURSOR WITH HOLD FOR SELECT id FROM t ORDER BY id LIMIT 4;
DECLARE forward NO SCROLL CURSOR FOR SELECT id FROM t WHERE id IN (150, 300);
FETCH 3 plain;
FETCH 2 ordered;
FETCH forward;
UPDATE t SET s = 'current' WHERE CURRENT OF forward RETURNING id;
FETCH BACKWARD 2 plain;
DELETE FROM t WHERE CURRENT OF plain RETURNING id;
FETCH LAST plain;
FETCH PRIOR plain;
FETCH ABSOLUTE 1 plain;
MOVE ALL ordered;
FETCH BACKWARD ALL ordered;
FETCH ordered;
COMMIT;
FETCH ALL ordered;
CLOSE ordered;

-- Users' code that runs between rows may ask the engine too.
CREATE FUNCTION alike(int) RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t WHERE a = $1); END';
SELECT scanned('SELECT id, alike(a) FROM t WHERE id < 9 AND alike(a) > 0');

-- A write's own table is scanned where that costs less, and a row is never met twice.
SET enable_seqscan = off;
SELECT shown('UPDATE t SET a = a + 1 WHERE a < 3', 'Actual Rows');
SELECT shown('DELETE FROM t WHERE a = 1', 'Actual Rows');
SELECT scanned('SELECT id FROM t WHERE a < 4 FOR UPDATE');
SELECT scanned('SELECT id FROM t ORDER BY a, id LIMIT 5 FOR UPDATE SKIP LOCKED');
RESET enable_seqscan;
SELECT a, count(*) FROM t WHERE a < 4 GROUP BY a ORDER BY a;
RESET bwd.offload;

-- Row security that the engine cannot test comes before whatever could leak.
CREATE ROLE regress_bwd_reader;
GRANT SELECT ON t TO regress_bwd_reader;
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON t USING (x = 4 AND a <> 0);
SET ROLE regress_bwd_reader;
SELECT shown('SELECT id FROM t WHERE a < 20 AND s LIKE ''%1'' AND 10 / (x - 3) > 0', 'Row Filter', 'Filter');
SELECT scanned('SELECT id FROM t WHERE a < 20 AND s LIKE ''%1'' AND 10 / (x - 3) > 0');
SELECT scanned('SELECT id FROM t ORDER BY 100 / (id % 10 - 3), id LIMIT 5');
RESET ROLE;

-- Each partition is scanned by itself, so PostgreSQL prunes and merges them.
CREATE TABLE p (k int, v int) PARTITION BY RANGE (k);
CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (1000);
CREATE TABLE p2 (v int, k int);
ALTER TABLE p ATTACH PARTITION p2 FOR VALUES FROM (1000) TO (2000);
CREATE TABLE p3 PARTITION OF p DEFAULT;
INSERT INTO p SELECT i, i * 37 % 101 FROM generate_series(0, 2099) i;
CREATE INDEX ON p1 USING bwd (k, v);
CREATE INDEX ON p2 USING bwd (k, v);
VACUUM ANALYZE p;
SELECT scanned('SELECT * FROM p WHERE v = 1');
SELECT scanned('SELECT p FROM p WHERE v = 1 AND k > (SELECT 1500)');
SELECT scanned('SELECT * FROM p ORDER BY v, k DESC LIMIT 50');
SET bwd.offload = force;
EXPLAIN (COSTS OFF) SELECT * FROM p WHERE k > 1500 ORDER BY v LIMIT 5;

-- It runs in the leader, beside whatever is parallel.
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SELECT scanned('SELECT bit_xor(big.id) FROM big JOIN p ON v = big.id WHERE k < 50');
SET max_parallel_workers_per_gather = 0;
RESET bwd.offload;

-- On cost: a selective filter and a short order win. A btree, a small table and most rows do not.
CREATE INDEX ON big (id);
EXPLAIN (COSTS OFF) SELECT id FROM big WHERE u < '01000000000000000000000000000000';
EXPLAIN (COSTS OFF) SELECT id FROM big ORDER BY u LIMIT 10;
EXPLAIN (COSTS OFF) SELECT u FROM big WHERE id BETWEEN 500 AND 700;
EXPLAIN (COSTS OFF) SELECT u FROM big ORDER BY id LIMIT 10;
EXPLAIN (COSTS OFF) SELECT id FROM big WHERE a > 0;
EXPLAIN (COSTS OFF) SELECT id FROM big WHERE a = 0 LIMIT 10;
EXPLAIN (COSTS OFF) SELECT k FROM p1 WHERE v = 1;

-- A long dictionary is worth searching for a pattern's literals, and sorting by its bytes.
CREATE TABLE urls AS SELECT i AS id, md5(i::text) AS url FROM generate_series(1, 50000) i;
CREATE INDEX ON urls USING bwd (id, url);
VACUUM ANALYZE urls;
EXPLAIN (COSTS OFF) SELECT id FROM urls WHERE url LIKE '%abcde%';
EXPLAIN (COSTS OFF) SELECT id FROM urls WHERE url ~ 'abc.e';
EXPLAIN (COSTS OFF) SELECT id FROM urls ORDER BY url COLLATE "C" LIMIT 3;

-- Users hear what was not offloaded.
SELECT * FROM bwd.explain('SELECT id FROM big WHERE u < ''01000000000000000000000000000000''');
SELECT * FROM bwd.explain('SELECT * FROM big, t WHERE big.a > 0 AND t.x = 1');
SELECT * FROM bwd.explain('SELECT * FROM d WHERE x = 1');
SELECT * FROM bwd.explain('SELECT id FROM t ORDER BY j LIMIT 1');
SELECT * FROM bwd.explain('SELECT id FROM t ORDER BY random() LIMIT 1');
SELECT * FROM bwd.explain('SELECT * FROM generate_series(1, 2) g
    LEFT JOIN LATERAL (SELECT id, g + 1 FROM t WHERE a = 1) l ON id > g');
SELECT * FROM bwd.explain('SELECT bit_or(id) FROM big WHERE u < ''01000000000000000000000000000000''');
EXPLAIN (VERBOSE, COSTS OFF) SELECT bit_or(id) FROM big WHERE u < '01000000000000000000000000000000';

-- The device marks the rows.
\i sql/include/on_device.sql
SELECT scanned('SELECT id, x FROM t WHERE a < 30');
SELECT scanned('SELECT id FROM big ORDER BY u DESC LIMIT 10');
SELECT shown('SELECT id FROM big ORDER BY u DESC LIMIT 10', 'Device') <> 'Device host';

DROP TABLE t, d, big, urls, p, queries;
DROP FUNCTION listed, shown, scanned, alike;
DROP TYPE mood;
DROP ROLE regress_bwd_reader;
