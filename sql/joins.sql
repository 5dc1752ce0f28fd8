-- Joins within BwdAgg: every kind, key and spelling, against PostgreSQL's answers.
\i sql/include/on_host.sql
CREATE TYPE size AS ENUM ('small', 'large', 'huge');

-- Some sales have no store, and some name one that does not exist. Some stores have no sales.
CREATE TABLE sale (id int, store int, item int8, code text, tag char(6), price numeric, day date,
                   weight real, size size, visit uuid);
INSERT INTO sale SELECT i, nullif(i % 23, 7), i % 41 * 1000000007::int8, nullif('c' || i % 13, 'c5'),
    't' || i % 5, round(i % 17 / 2.0, i % 3), date '2024-01-01' + i % 9, i % 4 * 0.25 - 0.5,
    (enum_range(NULL::size))[i % 3 + 1], md5((i % 11)::text)::uuid
FROM generate_series(1, 600) i;
CREATE TABLE store (id int PRIMARY KEY, name text, region int, area int, facts jsonb, tags text[]);
INSERT INTO store SELECT i, 'store ' || i, nullif(i % 5, 4), i % 6 * 10,
    CASE WHEN i % 4 > 0 THEN jsonb_build_object('color', 'c' || i % 3, 'floors', i) END,
    ARRAY['a' || i % 2, 'b' || i % 3]
FROM generate_series(3, 30) i;
CREATE TABLE region (id int2 PRIMARY KEY, name varchar(10));
INSERT INTO region VALUES (0, 'north'), (1, 'south'), (2, NULL), (9, 'nowhere');

-- Its keys repeat, unevenly, and are sometimes NULL.
CREATE TABLE offer (store int, item int8, code varchar(8), tag char(3), price numeric(6,2),
                    at timestamp, weight float8, size size, visit uuid, rate int);
INSERT INTO offer SELECT nullif(i * i % 19, 4), i % 30 * 1000000007::int8,
    nullif(CASE WHEN i % 4 = 0 THEN 'C' ELSE 'c' END || i % 16, 'c2'), 't' || i % 7, i % 12 / 2.0,
    timestamp '2024-01-01' + i % 8 * interval '12 hours', -(i % 3 * 0.25), (enum_range(NULL::size))[i % 2 + 1],
    md5((i % 14)::text)::uuid, i % 5
FROM generate_series(1, 50) i;
CREATE TABLE nothing (id int, name text);
CREATE INDEX ON sale USING bwd (id, store, item, code, tag, price, day, weight, size, visit)
    WITH (pages_per_segment = 3);
VACUUM ANALYZE sale, store, region, offer, nothing;

-- What outcome() says, provided that the plan's top node makes the joins.
CREATE FUNCTION joined(query text) RETURNS text LANGUAGE plpgsql SET bwd.offload = force AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    IF NOT plan @? '$[0].Plan.Joins' THEN
        RETURN 'NOT JOINED: ' || (SELECT string_agg(DISTINCT reason, '; ') FROM bwd.explain(query));
    END IF;
    RETURN outcome(query);
END $$;
CREATE FUNCTION join_each(template text, items text) RETURNS SETOF text LANGUAGE sql AS $$
    WITH tried AS (
        SELECT n, item, joined(format(template, item)) AS outcome
        FROM regexp_split_to_table(btrim(items, E' \n'), ';\s*') WITH ORDINALITY AS i(item, n))
    (SELECT item || ' -> ' || outcome FROM tried WHERE outcome <> 'offloaded' ORDER BY n)
    UNION ALL
    SELECT count(*) || ' offloaded' FROM tried WHERE outcome = 'offloaded'
$$;

SELECT same('SELECT r.name, count(*), count(t.id), sum(s.price * t.area)
             FROM sale s LEFT JOIN store t ON t.id = s.store LEFT JOIN region r ON r.id = t.region
             GROUP BY 1');

-- Each of these runs with the other tables sent by PostgreSQL, and then stored in the engine.
CREATE TABLE trial (n serial, template text, items text);

-- Every kind of join, on a unique key and on one that repeats, and with an empty side
INSERT INTO trial (template, items) SELECT
    'SELECT s.tag, count(*), count(s.id), sum(s.price), sum(x.v), count(x.k) FROM sale s '
    || kind || ' JOIN %s GROUP BY 1', $$
    store x(k, n, r, v) ON x.k = s.store;
    store x(k, n, r, v) ON x.k = s.store AND x.v > 10 AND s.id % 3 = 0 AND x.v > s.price * 5;
    offer x(k, i, c, t, v) ON x.k = s.store;
    offer x(k, i, c, t, v) ON x.k = s.store AND x.i = s.item;
    offer x(k, i, c, t, v) ON x.k = s.store AND x.v < s.price;
    offer x(k, i, c, t, v) ON x.k + 1 = s.store / 2 WHERE s.price > 3 OR x.v > 3;
    (SELECT id, id FROM nothing) x(k, v) ON x.k = s.store;
    (SELECT store, max(price) FROM offer GROUP BY 1) x(k, v) ON x.k = s.store;
    (SELECT id, area FROM store WHERE area > 1000) x(k, v) ON x.k = s.store $$
FROM unnest('{INNER, LEFT, RIGHT, FULL}'::text[]) kind;

-- Keys of every type, across types, and under collations
INSERT INTO trial (template, items) VALUES (
    'SELECT o.rate, count(*), sum(s.id) FROM sale s LEFT JOIN offer o ON %s GROUP BY 1', $$
    s.item = o.item; s.store = o.item; s.code = o.code; s.tag = o.tag; s.tag = o.code;
    s.code = o.code COLLATE any_case; upper(s.code) = o.code; s.code = lower(o.code);
    s.price = o.price; s.price = o.store; s.day = o.at; s.day = o.at::date; s.weight = o.weight;
    s.size = o.size; s.visit = o.visit; (s.id > 300) = (o.rate > 2);
    (s.store, s.tag, s.size, s.day, s.visit) = (o.store, o.tag, o.size, o.at, o.visit);
    s.store IS NOT DISTINCT FROM o.store; s.code IS NOT DISTINCT FROM o.code;
    s.store = o.store OR s.store IS NULL AND o.store IS NULL;
    s.store = o.store AND s.id < 99 OR s.store = o.store AND o.rate = 2;
    s.store = o.store AND o.store = 9; s.id < o.rate; s.id < 9 AND o.rate = 1 $$);

-- A row that matches nothing has the right value where that depends on no inner column after all
INSERT INTO trial (template, items) VALUES (
    'SELECT %s FROM sale s LEFT JOIN store t ON t.id = s.store AND mod(t.area, 100) = 99', $$
    sum(CASE WHEN (s.id IS NULL) < (SELECT false) THEN t.id ELSE 20 END);
    min(length(CASE WHEN (s.id IS NULL) < (SELECT false) THEN t.name ELSE 'a longer name' END)) $$);

-- Chains, stars and nests, in any order
INSERT INTO trial (template, items) VALUES (
    'SELECT r.name, count(*), count(t.id), sum(s.price), max(t.name) FROM %s GROUP BY 1', $$
    region r, sale s, store t WHERE r.id = t.region AND t.id = s.store AND r.name <> 'south';
    sale s JOIN store t ON t.id = s.store LEFT JOIN region r ON r.id = t.region WHERE r.name IS NULL;
    sale s LEFT JOIN (store t JOIN region r ON r.id = t.region) ON t.id = s.store;
    sale s LEFT JOIN (store t LEFT JOIN region r ON r.id = t.region) ON t.id = s.store;
    sale s LEFT JOIN store t ON t.id = s.store LEFT JOIN region r ON r.id = coalesce(t.region, 1);
    sale s LEFT JOIN store t ON t.id = s.store JOIN region r ON r.id = coalesce(t.region, 1);
    sale s LEFT JOIN store t ON t.id = s.store JOIN region r ON r.id IS NOT DISTINCT FROM t.region;
    region r JOIN store t ON r.id = t.region LEFT JOIN sale s ON t.id = s.store AND s.price > 7;
    region r LEFT JOIN store t ON r.id = t.region LEFT JOIN sale s ON t.id = s.store;
    region r LEFT JOIN (store t JOIN sale s ON t.id = s.store AND s.id > t.area * 9) ON r.id = t.region;
    store t LEFT JOIN sale s ON t.id = s.store LEFT JOIN region r ON r.id = s.id % 4;
    store t LEFT JOIN sale s ON t.id = s.store JOIN region r ON r.id = t.region;
    store t LEFT JOIN sale s ON t.id = s.store CROSS JOIN region r;
    sale s LEFT JOIN (store t FULL JOIN region r ON r.id = t.region) ON coalesce(t.id, r.id) = s.store;
    (sale s JOIN store t ON t.id = s.store AND s.id > t.area * 9) FULL JOIN region r ON r.id = t.region;
    sale s, store t, region r WHERE s.store = t.id AND s.store = r.id;
    sale s, store t, region r, offer o WHERE s.store = t.id AND o.store = t.id AND o.rate = r.id;
    sale s JOIN sale t0 USING (id) JOIN store t ON t.id = t0.store JOIN region r ON r.id = t.region;
    sale s LEFT JOIN store t ON false JOIN region r ON r.id = s.store $$);

-- IN, EXISTS and their negations
INSERT INTO trial (template, items) VALUES (
    'SELECT s.tag, count(*), sum(s.id) FROM sale s WHERE %s GROUP BY 1', $$
    store IN (SELECT store FROM offer); code IN (SELECT code FROM offer WHERE rate > 1);
    (store, item) IN (SELECT store, item FROM offer);
    store IN (SELECT id FROM store WHERE region IN (SELECT id FROM region WHERE name > 'o'));
    store IN (SELECT store FROM offer GROUP BY 1 HAVING count(*) > 4);
    EXISTS (SELECT FROM offer o WHERE o.store = s.store AND o.price > s.price);
    EXISTS (SELECT FROM offer o WHERE o.store = s.store AND o.item <> s.item AND o.price < s.price);
    EXISTS (SELECT FROM offer o JOIN region r ON r.id = o.rate WHERE o.store = s.store);
    NOT EXISTS (SELECT FROM offer o WHERE o.store = s.store);
    NOT EXISTS (SELECT FROM offer o WHERE o.store = s.store AND s.id > 99 AND o.price <> s.price);
    NOT EXISTS (SELECT FROM nothing n WHERE n.id = s.store);
    store NOT IN (SELECT id FROM store); store NOT IN (SELECT store FROM offer);
    store NOT IN (SELECT id FROM nothing); (store IN (SELECT store FROM offer)) IS NULL;
    (code NOT IN (SELECT name FROM store)) IS NOT FALSE; 3 IN (SELECT rate FROM offer) OR id < 9;
    id < 9 OR price IN (SELECT rate FROM offer);
    id < 9 OR NOT EXISTS (SELECT FROM offer o WHERE o.store = s.store AND o.item = s.item);
    (id, day) NOT IN (SELECT rate, at FROM offer);
    store <> ALL (SELECT id FROM store); store <> ALL (SELECT store FROM offer);
    (store <> ALL (SELECT store FROM offer WHERE rate > 3)) IS NULL;
    code NOT IN (SELECT lower(code) FROM offer WHERE code > 'C' AND 10 / (rate + 1) > 2);
    (store, item) NOT IN (SELECT store, item FROM offer) $$), (
    'SELECT %s', $$
    count(*), max(t.id) FROM sale s LEFT JOIN store t ON t.id = s.store WHERE t.id IS NULL;
    t.area, count(*) FROM store t WHERE EXISTS (SELECT FROM sale WHERE store = t.id AND id > 590) GROUP BY 1;
    t.area, count(*) FROM store t WHERE NOT EXISTS (SELECT FROM sale WHERE store = t.id) GROUP BY 1;
    t.area, count(*) FROM store t WHERE t.id NOT IN (SELECT store FROM sale WHERE store > 9) GROUP BY 1;
    count(*) FROM region r WHERE r.name > 'o' AND r.id NOT IN (SELECT store FROM sale);
    store IN (SELECT store FROM offer), count(*) FILTER (WHERE id IN (SELECT area FROM store))
        FROM sale GROUP BY 1;
    sum(o.rate * s.id) FROM sale s JOIN offer o USING (store) WHERE s.id NOT IN (SELECT id FROM region);
    count(*) FROM sale s JOIN store t ON t.id = s.store WHERE t.region NOT IN (SELECT id FROM region) $$);

-- Subqueries that find rows of one table by the outer row
INSERT INTO trial (template, items) VALUES (
    'SELECT %s', $$
    (SELECT name FROM store WHERE id = s.store), count(*) FROM sale s GROUP BY 1;
    (SELECT coalesce(region, -1) FROM store WHERE s.store + 1 = id AND area > 0), count(*) FROM sale s GROUP BY 1;
    sum((SELECT area * s.price FROM store t WHERE t.id = s.store AND t.area < s.id LIMIT 1)) FROM sale s;
    count(*) FROM sale s WHERE (SELECT area FROM store WHERE id = s.store) > (SELECT id FROM region WHERE id = s.id % 3);
    count(*), count((SELECT name FROM region WHERE id = t.region)) FROM sale s LEFT JOIN store t ON t.id = s.store;
    sum((SELECT 100 / area FROM store WHERE id = s.store)) FROM sale s;
    sum((SELECT 100 / area FROM store WHERE id = s.store AND area > 0)) FROM sale s;
    count(*) FROM sale s WHERE id < 9 OR EXISTS (SELECT FROM offer o WHERE o.code = s.code AND o.price > s.price);
    count(*) FROM sale s JOIN store t ON t.id = s.store
        WHERE t.area = 0 OR NOT EXISTS (SELECT FROM offer o WHERE o.store = s.store AND o.rate <> s.id % 5 AND s.id > 99);
    count(*) FROM sale s WHERE id < 9 OR store IN (SELECT store FROM offer o WHERE o.price < s.price);
    count(*) FROM store t WHERE area = 0 OR EXISTS (SELECT FROM sale WHERE store = t.id AND id < t.area) $$);

-- Subqueries that have subqueries and CTEs of their own
INSERT INTO trial (template, items) VALUES (
    'SELECT count(*), sum(x.v) FROM sale s JOIN (%s) x(k, v) ON x.k = s.store', $$
    SELECT store, count(*) FROM offer GROUP BY 1 HAVING sum(rate) > (SELECT avg(rate) FROM offer);
    WITH o AS MATERIALIZED (SELECT * FROM offer WHERE rate > 0) SELECT store, max(rate) FROM o GROUP BY 1;
    SELECT store, max(price) FROM offer WHERE rate > (SELECT min(rate) FROM offer) GROUP BY 1
        UNION SELECT 3, 'NaN' $$);

-- What a subquery computes is NULL where an outer join finds no row of it.
INSERT INTO trial (template, items) VALUES (
    'SELECT v, count(*), count(v) FROM %s GROUP BY 1', $$
    sale s LEFT JOIN (SELECT id, 'yes' FROM store) t(id, v) ON t.id = s.store;
    sale s LEFT JOIN (SELECT id, coalesce(region, -1) FROM store) t(id, v) ON t.id = s.store;
    sale s LEFT JOIN (SELECT id, coalesce(facts::text, '') FROM store) t(id, v) ON t.id = s.store;
    sale s LEFT JOIN (SELECT t.id, coalesce(r.name, t.name) FROM store t
                      LEFT JOIN region r ON r.id = t.region) t(id, v) ON t.id = s.store;
    store t LEFT JOIN (SELECT store, coalesce(code, '-') FROM sale) s(store, v) ON t.id = s.store;
    (SELECT store FROM sale) s(v) FULL JOIN (SELECT id FROM store) t(v) USING (v) $$);

-- Joined columns in keys and arguments, even those that can't be packed
INSERT INTO trial (template, items) VALUES (
    'SELECT %s', $$
    t.*, count(s.id), sum(s.price) FROM store t LEFT JOIN sale s ON s.store = t.id GROUP BY t.id;
    t.facts -> 'floors', count(*) FROM store t JOIN sale s ON s.store = t.id GROUP BY t.id;
    t.facts ->> 'color', t.tags[2], count(*) FILTER (WHERE 'a1' = ANY (t.tags) OR s.id < 50)
        FROM sale s LEFT JOIN store t ON s.store = t.id GROUP BY 1, 2;
    count(*) FROM sale s JOIN store t ON s.store = t.id WHERE t.facts @? '$.floors ? (@ > 9)';
    t.name, s.tag, t.area, count(DISTINCT s.item), sum(t.area * s.price) FROM sale s
        JOIN store t ON s.store = t.id GROUP BY 1, 2, 3 HAVING count(*) > 5;
    t.region, s.size, count(*) FROM sale s LEFT JOIN store t ON s.store = t.id GROUP BY CUBE (1, 2);
    count(*) FROM sale s JOIN store t ON s.store = t.id
        WHERE s.price > (SELECT 2 * avg(price) FROM offer WHERE store = t.id) OR t.facts IS NULL;
    concat(upper(t.name), '/', t.region), coalesce(t.facts ->> 'color', '-'), count(*)
        FROM sale s LEFT JOIN store t ON s.store = t.id GROUP BY 1, 2;
    t.facts IS NULL, t.tags[1] = ANY ('{}'), count(*) FROM sale s FULL JOIN store t ON s.store = t.id GROUP BY 1, 2;
    t.facts ->> 'color', count(*) FROM sale s LEFT JOIN
        (region r FULL JOIN store t ON t.region = r.id JOIN offer o ON o.rate = coalesce(t.area, r.id))
        ON s.store = o.store GROUP BY 1;
    concat(t.name), max(concat(t.name)) FROM sale s JOIN store t ON s.store = t.id GROUP BY ROLLUP (t.name);
    concat(v.n), count(*) FROM sale s JOIN (VALUES (1, 1.0), (2, 1.00)) v(id, n) ON v.id = s.store
        GROUP BY v.n HAVING count(*) < 30;
    count(*), count(s.*), count(t) FROM sale s FULL JOIN store t ON s.store = t.id;
    DISTINCT t.area, s.size FROM sale s JOIN store t ON s.store = t.id;
    v.name, sum(s.id) FROM sale s JOIN (VALUES (1, 'one'), (2, 'two')) v(id, name) ON v.id = s.store GROUP BY 1;
    d, count(s.id) FROM generate_series(timestamp '2023-12-30', '2024-01-03', '1 day') d
        LEFT JOIN sale s ON s.day = d GROUP BY 1 $$);

-- An error counts only in a row that gets so far.
INSERT INTO trial (template, items) VALUES (
    'SELECT %s', $$
    sum(s.id / t.area) FROM sale s JOIN store t ON s.store = t.id;
    sum(s.id / t.area) FROM sale s JOIN store t ON s.store = t.id AND t.area > 0;
    sum(s.id / t.area) FROM sale s LEFT JOIN store t ON s.store = t.id AND t.area > 0;
    sum(100 / (t.id - 30)) FROM sale s JOIN store t ON s.store = t.id;
    sum(100 / s.store) FROM sale s JOIN store t ON s.store = t.id;
    sum(100 / s.store) FROM store t LEFT JOIN sale s ON s.store = t.id;
    count(t.id) FROM sale s LEFT JOIN store t ON s.store = t.id AND s.id / t.area > 1;
    count(*) FROM sale s JOIN store t ON t.id = 100 / s.store $$);

SELECT line FROM trial, join_each(template, items) line ORDER BY n;
CREATE INDEX ON store USING bwd (id, name, region, area);
CREATE INDEX ON region USING bwd (id, name);
CREATE INDEX ON offer USING bwd (store, item, code, tag, price, at, weight, size, visit, rate);
CREATE INDEX ON nothing USING bwd (id, name);
SELECT line FROM trial, join_each(template, items) line ORDER BY n;

-- Left to PostgreSQL
SELECT join_each('SELECT count(*) FROM sale s %s', $$
    JOIN LATERAL (SELECT FROM offer o WHERE o.store = s.store LIMIT 1) o ON true;
    JOIN store t ON t.id = s.store WHERE s.price > (SELECT avg(price) FROM offer WHERE store = s.id);
    JOIN store t ON t.id = s.store WHERE s.id > (SELECT id FROM nothing WHERE id = t.id);
    WHERE id > (SELECT area FROM store WHERE id = s.store LIMIT 0);
    WHERE store NOT IN (SELECT store FROM offer o WHERE o.item = s.item);
    WHERE id < 9 OR EXISTS (SELECT FROM store t WHERE t.id = s.store AND t.name LIKE s.code);
    JOIN store t ON t.id = s.store AND t.area > random() - 2;
    JOIN store t ON t.id = s.store GROUP BY t.facts;
    JOIN store t ON t.id = s.store WHERE (t.facts ->> 'floors')::jsonb IS NULL OR s.id > 9;
    WHERE store > ALL (SELECT rate FROM offer);
    JOIN (VALUES (1.0), ('NaN')) v(price) USING (price);
    WHERE EXISTS (SELECT FROM offer o WHERE o.store = s.store AND s.id / (o.rate * 1000 - s.id) > 0) $$);

-- Subqueries that are not what they seem: an operator swaps its sides, a unique timestamp matches
-- twice where the clocks skip an hour, and an order raises an error.
BEGIN;
CREATE FUNCTION swapped(a int, b int) RETURNS bool IMMUTABLE RETURN b = a;
CREATE OPERATOR === (FUNCTION = swapped, LEFTARG = int, RIGHTARG = int);
CREATE TABLE shift (id int, starts timestamp, UNIQUE (id, starts));
INSERT INTO shift VALUES (1, '2024-03-10 02:00'), (1, '2024-03-10 03:00');
SET LOCAL timezone = 'America/New_York';
SELECT try_each('SELECT count(*) FROM sale s WHERE %s', $$
    id < 9 OR 3 === ANY (SELECT rate FROM offer);
    (SELECT id FROM shift WHERE id = s.store AND starts = timestamptz '2024-03-10 03:00') > 0;
    (SELECT id FROM shift WHERE id = s.store AND starts = timestamp '2024-03-10 03:00') > 0;
    (SELECT area FROM store WHERE id = s.store ORDER BY 1 / area) > 0 $$);
ROLLBACK;

-- Rows that changed since the last VACUUM, on both sides
BEGIN;
UPDATE store SET area = area + 1 WHERE id % 2 = 0;
DELETE FROM store WHERE id = 5;
INSERT INTO store VALUES (1, 'new', 1, 7);
UPDATE sale SET store = 30 WHERE id % 50 = 0;
SELECT same('SELECT t.region, count(*), sum(t.area) FROM sale s JOIN store t ON t.id = s.store GROUP BY 1');
ROLLBACK;

-- Parameters, of the statement and of an outer query, in every relation
SET bwd.offload = force;
SET plan_cache_mode = force_generic_plan;
PREPARE q(int, int, bool) AS SELECT count(*), sum(t.area) FROM sale s JOIN store t ON t.id = s.store
    WHERE s.id > $1 AND (t.facts ->> 'floors')::int < $2 AND $3;
EXECUTE q(0, 10, true);
EXECUTE q(300, 20, true);
EXECUTE q(0, 10, false);
RESET plan_cache_mode;
RESET bwd.offload;
SELECT same($$SELECT i,
    (SELECT count(*) FROM sale s JOIN store t ON t.id = s.store WHERE t.region = i),
    (SELECT count(*) FROM sale s JOIN store t ON t.id = s.store WHERE t.tags[2] = 'b' || i),
    (SELECT count(*) FROM sale s JOIN store t ON t.id = s.store WHERE t.tags[1] = 'a1' AND s.id % 4 = i),
    (SELECT count(*) FROM sale WHERE store NOT IN (SELECT id FROM store WHERE region = i))
    FROM generate_series(0, 3) i$$, offload => 'force');

-- A subquery does not run while a constant guards it.
SELECT try_each('SELECT p, (SELECT %s) FROM unnest(ARRAY[''1'', ''all'', ''2'']) p', $$
    count(*) FROM sale WHERE p = 'all' OR store IN (SELECT id FROM store WHERE region = p::int);
    count(*) FILTER (WHERE p <> 'all' AND store NOT IN (SELECT id FROM store WHERE region = p::int)) FROM sale;
    sum(CASE WHEN p <> 'all' THEN (SELECT area FROM store WHERE id = s.store AND region = p::int) END) FROM sale s;
    count(*) FROM sale s WHERE p = 'all' OR EXISTS (SELECT FROM store WHERE id = s.store AND region = p::int) $$);

-- PostgreSQL answers some loops, with the same subquery as the engine in the others.
SELECT same($$SELECT i, (SELECT count(*) FROM sale WHERE price NOT IN
    (SELECT CASE WHEN i % 2 = 0 THEN 'NaN' ELSE id + i::numeric END FROM region))
    FROM generate_series(0, 4) i$$, offload => 'force');

-- And with the same InitPlan.
SELECT same($$SELECT i, (SELECT count(*) FROM sale JOIN
    (SELECT DISTINCT CASE WHEN i % 2 = 1 THEN 'NaN' ELSE id::numeric END FROM region
     WHERE id > (SELECT avg(rate) - 2 FROM offer) AND id < (SELECT max(rate) * i FROM offer)) r(price) USING (price))
    FROM generate_series(0, 4) i$$, offload => 'force');

-- Partitioned tables on both sides, pruned by parameters
CREATE TABLE sold (id int, store int) PARTITION BY RANGE (id);
CREATE TABLE sold1 PARTITION OF sold FOR VALUES FROM (0) TO (300);
CREATE TABLE sold2 PARTITION OF sold DEFAULT;
CREATE TABLE shop (id int, area int) PARTITION BY RANGE (id);
CREATE TABLE shop1 PARTITION OF shop FOR VALUES FROM (0) TO (10);
CREATE TABLE shop2 PARTITION OF shop DEFAULT;
INSERT INTO sold SELECT id, store FROM sale;
INSERT INTO shop SELECT id, area FROM store;
CREATE INDEX ON sold USING bwd (id, store);
VACUUM ANALYZE sold, shop;
\set sold 'SELECT area, count(*) FROM sold s JOIN shop t ON t.id = s.store WHERE s.id > (SELECT 400) AND t.id < (SELECT 6) GROUP BY 1'
SELECT joined(:'sold');
SELECT joined('SELECT count(*), sum(t.a) FROM sold s JOIN (SELECT id, sum(area) a FROM shop GROUP BY 1) t ON t.id = s.store');
CREATE INDEX ON shop USING bwd (id, area);
SET enable_partitionwise_join = on;
SELECT joined(:'sold'), joined('SELECT count(*) FROM sold a JOIN sold b USING (id)');
RESET enable_partitionwise_join;
\set sold 'SELECT count(*) FROM sale s WHERE id < 9 OR EXISTS (SELECT FROM shop WHERE id = s.store AND area < s.id)'
SELECT joined(:'sold');
SELECT * FROM bwd.explain(:'sold');

-- A calendar has no keys, and may have many rows. Each takes a pass, which still beats PostgreSQL.
CREATE TABLE visit AS SELECT i AS id, i % 1000 AS day, md5(i::text) AS token FROM generate_series(1, 50000) i;
CREATE INDEX ON visit USING bwd (id, day, token);
VACUUM ANALYZE visit;
\set calendar 'SELECT d, count(v.day) AS n FROM generate_series(1, 1100) d LEFT JOIN visit v ON v.day >= d AND v.day < d + 2 GROUP BY d'
SET bwd.offload = on;
SELECT * FROM bwd.explain(:'calendar');
SET bwd.offload = require;
SELECT n, count(*) FROM (:calendar) c GROUP BY 1 ORDER BY 1;

-- Sorting a long dictionary does not pay for the sake of a few rows.
SET bwd.offload = on;
SELECT * FROM bwd.explain('SELECT max(visit.id) FROM visit JOIN region r ON r.id = day');
SELECT * FROM bwd.explain('SELECT max(token) FROM visit JOIN region r ON r.id = day');
DROP TABLE visit;

-- EXPLAIN, and a verdict for each table
SET bwd.offload = force;
\set query 'SELECT r.name, count(*) FROM sale s JOIN store t ON t.id = s.store AND s.id > t.area LEFT JOIN region r ON r.id = t.region WHERE t.facts ? ''color'' AND s.price > 1 AND NOT EXISTS (SELECT FROM offer o WHERE o.item = s.item AND o.rate > s.store) AND s.store NOT IN (SELECT id FROM nothing) GROUP BY 1'
SELECT plan_of(:'query');
SELECT line FROM plan_of(:'query', 'ANALYZE, TIMING OFF') line WHERE line ~ 'Join:|Join Strategy|Keys|Sent|SubPlan 1$|Scan on|Fallback';
SELECT plan_of('SELECT count(*) FROM store t LEFT JOIN (sale s JOIN region r ON r.id < s.store) ON t.id = s.store',
               'FORMAT YAML');
SELECT * FROM bwd.explain(:'query');
DROP INDEX region_id_name_idx;
ALTER TABLE sale ADD note int;
SELECT * FROM bwd.explain('SELECT count(*) FROM sale s, store t, region r WHERE t.id = s.store AND r.id = t.region');
SELECT * FROM bwd.explain('SELECT sum(note) FROM sale s, store t, region r WHERE t.id = s.store AND r.id = t.region');
SELECT bwd.approximate('SELECT count(*) FROM sale s JOIN store t ON t.id = s.store');

-- Privileges and row security hold on every table, stored or sent.
CREATE ROLE regress_bwd_clerk;
GRANT SELECT ON sale TO regress_bwd_clerk;
GRANT SELECT (id, area) ON store TO regress_bwd_clerk;
SET ROLE regress_bwd_clerk;
SELECT sum(t.area) FROM sale s JOIN store t ON t.id = s.store;
SELECT sum(t.region) FROM sale s JOIN store t ON t.id = s.store;
SELECT count(*) FROM sale s JOIN region r ON r.id = s.store;
SELECT count(*) FROM sale WHERE store NOT IN (SELECT id FROM region);
SELECT sum((SELECT region FROM store WHERE id = s.store)) FROM sale s;
RESET ROLE;
GRANT SELECT ON store, region TO regress_bwd_clerk;
ALTER TABLE sale ENABLE ROW LEVEL SECURITY;
ALTER TABLE store ENABLE ROW LEVEL SECURITY;
ALTER TABLE region ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON sale USING (id % 2 = 0 AND store IN (SELECT id FROM store));
CREATE POLICY own ON store USING (area > 0);
CREATE POLICY own ON region USING (id <> 1);
GRANT USAGE ON SCHEMA bwd TO regress_bwd_clerk;
SET ROLE regress_bwd_clerk;
SELECT same('SELECT r.name, count(*) FROM sale s LEFT JOIN store t ON t.id = s.store AND 100 / t.area > 2
             LEFT JOIN region r ON r.id = t.region GROUP BY 1');
SELECT joined('SELECT count(*) FROM sale s JOIN store t ON t.id = s.store JOIN region r ON r.id = t.region');
SELECT same('SELECT sum((SELECT 100 / area FROM store WHERE id = s.store)) FROM sale s');
RESET ROLE;
RESET bwd.offload;
DROP OWNED BY regress_bwd_clerk;
DROP ROLE regress_bwd_clerk;

-- PostgreSQL's plan reads this sent relation whole too.
SET bwd.offload = require;
SELECT count(*) FROM sale s JOIN generate_series(0, 3) g ON g = s.store AND 1 / g > 0;
RESET bwd.offload;

-- On the device
\i sql/include/on_device.sql
SELECT same('SELECT t.region, count(*), sum(s.price * t.area) FROM sale s JOIN store t ON t.id = s.store
             WHERE s.item IN (SELECT item FROM offer WHERE rate > 1) GROUP BY 1');
SELECT count(*) FROM same('SELECT t.name, count(s.id) FROM store t LEFT JOIN sale s ON t.id = s.store GROUP BY 1');

DROP TABLE sale, store, region, offer, nothing, sold, shop, trial;
DROP FUNCTION join_each, joined;
DROP TYPE size;
