-- The condition rejects the rows that come first in the order. It is costly on the dictionary, or reads a column that the index lacks.
CREATE TABLE visit AS SELECT i AS id, timestamp '2024-01-01' + (hashint4(i) & 1048575) * interval '1 s' AS at, CASE WHEN i % 8 = 0 THEN 'find ' || md5((i % 700000)::text) ELSE '' END AS phrase, CASE WHEN i % 8 = 1 THEN md5(i::text) ELSE '' END AS campaign FROM generate_series(1, 2000000) i;
CREATE INDEX ON visit USING bwd (id, at, phrase);
VACUUM ANALYZE visit;
SELECT phrase FROM visit WHERE phrase <> '' ORDER BY phrase LIMIT 10; -- timed
SELECT phrase FROM visit WHERE lower(phrase) <> '' ORDER BY phrase LIMIT 10; -- timed
SELECT phrase FROM visit WHERE phrase || campaign LIKE 'find%' ORDER BY phrase LIMIT 10; -- timed
