-- Queries that the engine can give up on late, when much of its work is done.
CREATE TABLE n AS SELECT i AS id, (abs(hashint4(i)) / 2147483648.0::float8)::numeric AS z, 1.0 / (i % 977 + 1) AS q FROM generate_series(1, 300000) i;
CREATE INDEX ON n USING bwd (id, z, q);
CREATE TABLE cust AS SELECT md5(i::text)::uuid AS id, 'Customer ' || i AS name FROM generate_series(1, 75000) i;
ALTER TABLE cust ADD PRIMARY KEY (id);
CREATE TABLE sale AS SELECT md5((1 + i % 20000)::text)::uuid AS cust_id, i AS amt FROM generate_series(1, 300000) i;
CREATE INDEX ON sale USING bwd (cust_id, amt);
VACUUM ANALYZE;
SELECT id FROM n ORDER BY z * q DESC, id LIMIT 5; -- timed
SELECT c.id, c.name, sum(amt) FROM cust c JOIN sale ON cust_id = c.id GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 10; -- timed
