-- PostgreSQL runs each EXISTS under an OR once, and hashes it. Where it expects one member and meets 8,333, a cheaper scan invites a run for each.
CREATE TABLE member AS SELECT i AS id, i % 50 AS region, i % 7 AS tier FROM generate_series(1, 50000) i;
CREATE TABLE calendar AS SELECT i AS day, 2000 + i / 365 AS year, 1 + i % 365 / 92 AS quarter FROM generate_series(0, 7299) i;
CREATE TABLE shop_buy AS SELECT i / 10 AS ticket, 1 + abs(hashint4(i / 10)) % 50000 AS member, abs(hashint4(-i / 10)) % 1825 AS day FROM generate_series(1, 600000) i;
CREATE TABLE web_buy AS SELECT i / 10 AS ticket, 1 + abs(hashint4(i / 10 + 1000000)) % 50000 AS member, i / 220 AS day FROM generate_series(1, 400000) i;
CREATE TABLE phone_buy AS SELECT i / 10 AS ticket, 1 + abs(hashint4(i / 10 + 2000000)) % 50000 AS member, i / 330 AS day FROM generate_series(1, 600000) i;
ALTER TABLE member ADD PRIMARY KEY (id);
ALTER TABLE calendar ADD PRIMARY KEY (day);
SELECT bwd.decompose('member'), bwd.decompose('calendar'), bwd.decompose('shop_buy'), bwd.decompose('web_buy'), bwd.decompose('phone_buy');
VACUUM ANALYZE;
SELECT region, tier, count(*) FROM member m WHERE EXISTS (SELECT FROM shop_buy b JOIN calendar USING (day) WHERE b.member = m.id AND year = 2002 AND quarter < 4) AND (EXISTS (SELECT FROM web_buy b JOIN calendar USING (day) WHERE b.member = m.id AND year = 2002 AND quarter < 4) OR EXISTS (SELECT FROM phone_buy b JOIN calendar USING (day) WHERE b.member = m.id AND year = 2002 AND quarter < 4)) GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 100; -- timed
SELECT id FROM member m WHERE region % 2 = 0 AND id % 3 = 0 AND (EXISTS (SELECT FROM web_buy b JOIN calendar USING (day) WHERE b.member = m.id AND year = 2002 AND quarter < 4) OR EXISTS (SELECT FROM phone_buy b JOIN calendar USING (day) WHERE b.member = m.id AND year = 2002 AND quarter < 4)) ORDER BY 1 LIMIT 100; -- timed
SELECT tier, md5(string_agg(id::text, ',' ORDER BY id)) FROM member m WHERE region % 2 = 0 AND id % 3 = 0 AND (EXISTS (SELECT FROM web_buy b JOIN calendar USING (day) WHERE b.member = m.id AND year = 2002 AND quarter < 4) OR EXISTS (SELECT FROM phone_buy b JOIN calendar USING (day) WHERE b.member = m.id AND year = 2002 AND quarter < 4)) GROUP BY 1 ORDER BY 1; -- timed
