-- ANALYZE sees about 13,000 of 450,000 URLs. Only the 750 rows that pass need the function.
CREATE TABLE ev AS SELECT i % 2000 AS tenant, CASE WHEN i % 10 < 7 THEN '/home' ELSE '/p/' || md5(i::text) || '?utm_source=news&ref=' || md5((i + 1)::text) END AS url FROM generate_series(1, 1500000) i;
CREATE INDEX ON ev USING bwd (tenant, url);
VACUUM ANALYZE ev;
SELECT substring(url FROM 'utm_source=([a-z]+)'), count(*) FROM ev WHERE tenant = 8 GROUP BY 1; -- timed
