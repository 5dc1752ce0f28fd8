-- One INSERT adds a string to each of two large dictionaries, of which the query needs 21 rows.
CREATE TABLE crowd AS SELECT i % 50000 AS cust, 'user' || md5(i::text) || '@example.com' AS email, 'order note ' || md5((-i)::text) AS note FROM generate_series(1, 1000000) i;
CREATE INDEX ON crowd USING bwd (cust, email, note);
VACUUM ANALYZE crowd;
INSERT INTO crowd VALUES (1, 'a', 'b');
SELECT count(DISTINCT note), count(DISTINCT email) FROM crowd WHERE cust = 5; -- timed
