-- The tables of the search for slowdowns: {purchases} purchases, as many log lines, and {accounts}
-- accounts. Values are hashes of the row's number, so every run has the same rows. Statements end at
-- a semicolon that ends a line.
CREATE FUNCTION unit(i int, stream int) RETURNS float8 IMMUTABLE PARALLEL SAFE
RETURN (hashint4extended(i, stream) & 16777215) / 16777216.0::float8;

-- The city fixes the country.
CREATE UNLOGGED TABLE account AS
SELECT i AS id, 'user' || md5(i::text) || '@example.com' AS email, city, city / 20 AS country,
       (ARRAY['free', 'team', 'firm'])[1 + floor(3 * unit(i, 2) ^ 4)] AS plan,
       (unit(i, 3) * 10000)::numeric(10, 2) AS balance
FROM generate_series(1, {accounts}) i, LATERAL (SELECT floor(400 * unit(i, 1) ^ 2)::int AS city) c;

-- A few accounts and tenants have most rows. The account fixes the tenant, the time rises with the
-- id, only the latest rows are open, most URLs are one URL, and one note in 200 is TOASTed.
CREATE VIEW made_purchase AS
SELECT i AS id, account, account * 200 / {accounts} AS tenant,
       timestamp '2024-01-01' + i * (interval '365 days' / {purchases}) AS at,
       CASE WHEN i > 0.98 * {purchases} THEN 'Open' WHEN unit(i, 2) < 0.01 THEN 'Void' ELSE 'Done' END
           AS status,
       floor(12 * unit(i, 3))::int AS kind, floor(1000000 * unit(i, 4))::int AS price,
       (500 * unit(i, 5) ^ 3)::numeric(8, 2) AS fee,
       CASE WHEN unit(i, 6) < 0.7 THEN '/home' ELSE '/p/' || md5(i::text) || '?ref=' || i % 97 END AS url,
       CASE WHEN i % 200 = 0 THEN (SELECT string_agg(md5((i + j)::text), ' ') FROM generate_series(1, 100) j)
            WHEN i % 4 = 0 THEN repeat(md5(i::text), 4) END AS note,
       ('k' || i % 1000)::bytea AS tag
FROM generate_series(1, {purchases} + {purchases} / 200) i,
     LATERAL (SELECT 1 + floor({accounts} * unit(i, 1) ^ 3)::int AS account) a;
CREATE UNLOGGED TABLE purchase AS SELECT * FROM made_purchase WHERE id <= {purchases};

CREATE TABLE log (id int, account int, at timestamp, level text, ms int) PARTITION BY RANGE (at);
DO $$ BEGIN FOR month IN 0..11 LOOP EXECUTE format(
    'CREATE UNLOGGED TABLE log_%s PARTITION OF log FOR VALUES FROM (%L) TO (%L)', month,
    date '2024-01-01' + month * interval '1 month', date '2024-02-01' + month * interval '1 month'); END LOOP; END $$;
INSERT INTO log
SELECT i, 1 + floor({accounts} * unit(i, 7)), timestamp '2024-01-01' + i * (interval '365 days' / {purchases}),
       (ARRAY['info', 'warning', 'error'])[1 + floor(3 * unit(i, 8) ^ 20)], 5000 * unit(i, 9) ^ 5
FROM generate_series(1, {purchases}) i;

ALTER TABLE account ADD PRIMARY KEY (id), ADD UNIQUE (email);
ALTER TABLE purchase ADD PRIMARY KEY (id);
CREATE INDEX ON account (city);
CREATE INDEX ON purchase (account);
CREATE INDEX ON purchase (tenant, at);
CREATE INDEX ON purchase (at);
CREATE INDEX ON purchase (price);
CREATE INDEX ON log (at);
CREATE INDEX ON log (account);
SELECT bwd.decompose('account'), bwd.decompose('purchase'), bwd.decompose('log');
VACUUM ANALYZE;

-- What no VACUUM has seen yet
INSERT INTO purchase SELECT * FROM made_purchase WHERE id > {purchases};
UPDATE purchase SET fee = fee + 1 WHERE id % 2000 = 7;
DELETE FROM purchase WHERE id % 5000 = 11;
UPDATE account SET balance = 0 WHERE id % 1000 = 3;
INSERT INTO log SELECT -i, i, '2024-12-31', 'fatal', i FROM generate_series(1, 50) i;
