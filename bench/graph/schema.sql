-- Numbers near 0 are far the most likely, so the largest hub has some 140 times the mean degree.
-- Multiplying by a prime scatters the hubs among the other numbers.
CREATE FUNCTION skewed(count integer) RETURNS integer VOLATILE
    RETURN (floor(count * random() ^ 2)::bigint * 7919 % count)::integer;

SELECT setseed(0.25);

CREATE UNLOGGED TABLE edges WITH (autovacuum_enabled = off) AS
SELECT skewed({edges} / 20) AS src, skewed({edges} / 20) AS dst,
       floor(random() * 100)::integer AS weight
FROM generate_series(1, {edges} - {edges} / 20);

INSERT INTO edges SELECT * FROM edges LIMIT {edges} / 20;

CREATE UNLOGGED TABLE items WITH (autovacuum_enabled = off) AS
SELECT id, floor(random() * 12)::integer AS category, (random() * 500)::numeric(6, 2) AS price
FROM generate_series(0, {edges} / 2 - 1) AS id;

CREATE UNLOGGED TABLE tags WITH (autovacuum_enabled = off) AS
SELECT floor(random() * {edges} / 2)::integer AS item, 'tag' || floor(100 * random() ^ 3) AS tag
FROM generate_series(1, {edges} * 5);
