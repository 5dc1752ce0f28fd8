-- Two rows in a hundred have an 8 kB text, which PostgreSQL seldom has to detoast.
CREATE TABLE docs (id int, tenant int, body text);
INSERT INTO docs SELECT i, i % 1000, md5(i::text) || (SELECT string_agg(md5(j::text), ' ') FROM generate_series(1, 250) j) FROM generate_series(1, 20000) i;
INSERT INTO docs SELECT i, i % 1000, 'ok' FROM generate_series(20001, 1000000) i;
CREATE INDEX ON docs USING bwd (id, tenant, body);
VACUUM ANALYZE docs;
SELECT count(body) FROM docs; -- timed
SELECT count(*) FROM docs WHERE body = 'ok'; -- timed
SELECT sum(length(body)) FROM docs WHERE tenant = 7; -- timed
