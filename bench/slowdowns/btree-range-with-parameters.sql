-- A range whose bounds are parameters is priced at 0.5% of the table, though the btree finds a few rows.
CREATE TABLE pay (id int PRIMARY KEY, amount int, acct int, pad text);
INSERT INTO pay SELECT i, (hashint4(i) & 2147483647) % 10000000, i % 1000, repeat('x', 60) FROM generate_series(1, 2000000) i;
CREATE INDEX ON pay (amount);
CREATE INDEX ON pay USING bwd (id, amount, acct);
CREATE FUNCTION near(a int, b int) RETURNS bigint STABLE LANGUAGE sql AS 'SELECT sum(acct) FROM pay WHERE amount BETWEEN a AND b';
VACUUM ANALYZE pay;
SELECT sum(near(amount - 10, amount + 10)) FROM pay WHERE id <= 100; -- timed
SELECT sum((SELECT max(acct) FROM pay b WHERE b.amount BETWEEN a.amount - 10 AND a.amount + 10)) FROM pay a WHERE a.id <= 100; -- timed
SELECT count(*) FROM pay a JOIN pay b ON b.amount BETWEEN a.amount - 10 AND a.amount + 10 WHERE a.id <= 100; -- timed
UPDATE pay SET acct = acct + 1 WHERE id % 200 = 0;
SELECT sum(near(amount - 10, amount + 10)) FROM pay WHERE id <= 100; -- timed
