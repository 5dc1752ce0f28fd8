-- What `make demo` shows: two queries on generated order lines, with the offload off and on.
\set ON_ERROR_STOP on
\pset pager off
\pset footer off
\if :{?rows}
\else
\set rows 4000000
\endif

\echo '== Generating' :rows 'order lines'
CREATE UNLOGGED TABLE lines AS
SELECT date '2019-01-01' + (random() * 2500)::int AS shipped,
       (ARRAY['air', 'rail', 'road', 'sea'])[1 + i % 4] AS mode,
       1 + (random() * 49)::int AS quantity,
       ((100 + random() * 999900)::int * 0.01)::numeric(12, 2) AS price,
       ((random() * 10)::int * 0.01)::numeric(4, 2) AS discount
FROM generate_series(1, :rows) i;

\echo
\echo '== All the set-up there is'
\set ECHO queries
CREATE EXTENSION bwd;
CREATE INDEX lines_bwd ON lines USING bwd (shipped, mode, quantity, price, discount);
VACUUM ANALYZE lines;
\set ECHO none
\echo
SELECT pg_size_pretty(pg_table_size('lines')) AS "table",
       pg_size_pretty(pg_table_size('lines_bwd')) AS "index";

-- The query's rows as text, and the median time of three runs.
CREATE FUNCTION run(query text, offload text, OUT answer text[], OUT ms numeric)
LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
    times numeric[];
BEGIN
    PERFORM set_config('bwd.offload', offload, true);
    FOR i IN 1..3 LOOP
        started := clock_timestamp();
        EXECUTE format('SELECT array_agg(q::text) FROM (%s) q', query) INTO answer;
        times[i] := 1000 * extract(epoch FROM clock_timestamp() - started);
    END LOOP;
    ms := (SELECT t FROM unnest(times) t ORDER BY t OFFSET 1 LIMIT 1);
END $$;

CREATE FUNCTION compare(query text)
RETURNS TABLE ("offload off, ms" numeric, "offload on, ms" numeric, "speed-up" numeric, answers text)
LANGUAGE plpgsql AS $$
DECLARE
    stock record := run(query, 'off');
    offloaded record := run(query, 'on');
BEGIN
    IF stock.answer IS DISTINCT FROM offloaded.answer THEN
        RAISE 'the answers differ: % and %', stock.answer, offloaded.answer;
    END IF;
    RETURN QUERY
    SELECT round(stock.ms, 1), round(offloaded.ms, 1), round(stock.ms / offloaded.ms, 1), 'equal';
END $$;

SELECT $$SELECT mode, count(*), sum(price * (1 - discount)) AS revenue, round(avg(quantity), 3) AS quantity
FROM lines WHERE shipped <= date '2025-09-01'
GROUP BY mode ORDER BY mode$$ AS report,
$$SELECT sum(price * discount) AS discounts FROM lines
WHERE shipped >= date '2024-01-01' AND shipped < date '2025-01-01'
  AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24$$ AS total \gset

\echo '== A report'
\set query :report
\ir demo-query.sql

\echo '== A selective sum'
\set query :total
\ir demo-query.sql

\echo '== The same sum with only the top 6 bits of each column on the device'
\echo '   The device settles most rows; the CPU refines the rest, and the answer stays exact.'
SET bwd.max_device_bits = 6;
\ir demo-query.sql

\echo '== The devices'
TABLE bwd.devices;
