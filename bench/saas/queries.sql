-- Model-written queries in the shapes that product analytics and ORMs send.

-- basic_daily
SELECT date_trunc('day', created_at) d, count(*) FROM events WHERE tenant_id = 1 AND created_at >= '2026-10-01' GROUP BY 1 ORDER BY 1;

-- basic_daily_mid_tenant
SELECT date_trunc('day', created_at) d, count(*) FROM events WHERE tenant_id = 5 AND created_at >= '2026-10-01' GROUP BY 1 ORDER BY 1;

-- basic_top_pages
SELECT path, count(*) n, count(DISTINCT user_id) FROM events WHERE tenant_id = 1 AND name = 'page_view' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;

-- basic_revenue
SELECT date_trunc('month', created_at) m, currency, sum(total_cents) / 100.0, avg(total_cents) FROM orders WHERE tenant_id = 1 AND deleted_at IS NULL AND NOT is_test AND status IN ('paid', 'shipped') GROUP BY 1, 2 ORDER BY 1, 2;

-- basic_by_plan
SELECT t.plan, count(*), count(DISTINCT e.user_id) FROM events e JOIN tenants t ON t.id = e.tenant_id WHERE e.created_at >= '2026-07-01' GROUP BY 1 ORDER BY 1;

-- basic_generated
SELECT browser, count(*) FROM events WHERE tenant_id = 1 GROUP BY 1 ORDER BY 1;

-- time_rails_groupdate
SELECT DATE_TRUNC('week', "orders"."created_at"::timestamptz AT TIME ZONE 'America/New_York')::date AS week, COUNT(*) FROM "orders" WHERE tenant_id = 1 AND "orders"."deleted_at" IS NULL AND ("orders"."created_at" IS NOT NULL) GROUP BY 1 ORDER BY 1;

-- time_tenant_zone
SELECT (e.created_at AT TIME ZONE t.time_zone)::date d, count(*) FROM events e JOIN tenants t ON t.id = e.tenant_id WHERE e.tenant_id = 1 GROUP BY 1 ORDER BY 1;

-- time_to_ship
SELECT carrier, avg(extract(epoch FROM shipped_at - created_at) / 3600), percentile_cont(0.9) WITHIN GROUP (ORDER BY shipped_at - created_at) FROM orders WHERE tenant_id = 1 AND shipped_at IS NOT NULL GROUP BY 1 ORDER BY 1;

-- funnel_filter
SELECT count(DISTINCT user_id) FILTER (WHERE name = 'page_view'), count(DISTINCT user_id) FILTER (WHERE name = 'add_to_cart'), count(DISTINCT user_id) FILTER (WHERE name = 'purchase') FROM events WHERE tenant_id = 1 AND created_at >= '2026-07-01';

-- funnel_cte
WITH s1 AS (SELECT user_id, min(created_at) t FROM events WHERE tenant_id = 1 AND name = 'page_view' GROUP BY 1), s2 AS (SELECT e.user_id, min(e.created_at) t FROM events e JOIN s1 USING (user_id) WHERE e.tenant_id = 1 AND e.name = 'add_to_cart' AND e.created_at > s1.t AND e.created_at < s1.t + interval '7 days' GROUP BY 1), s3 AS (SELECT e.user_id, min(e.created_at) t FROM events e JOIN s2 USING (user_id) WHERE e.tenant_id = 1 AND e.name = 'purchase' AND e.created_at > s2.t GROUP BY 1) SELECT (SELECT count(*) FROM s1), (SELECT count(*) FROM s2), (SELECT count(*) FROM s3);

-- funnel_selfjoin
SELECT count(DISTINCT a.user_id), count(DISTINCT b.user_id) FROM events a LEFT JOIN events b ON b.session_id = a.session_id AND b.tenant_id = 1 AND b.name = 'purchase' AND b.created_at > a.created_at WHERE a.tenant_id = 1 AND a.name = 'add_to_cart';

-- cohort_first_seen
WITH f AS (SELECT user_id, date_trunc('week', min(created_at)) w FROM events WHERE tenant_id = 1 GROUP BY 1) SELECT f.w, (e.created_at::date - f.w::date) / 7 n, count(DISTINCT e.user_id) FROM events e JOIN f USING (user_id) WHERE e.tenant_id = 1 GROUP BY 1, 2 ORDER BY 1, 2;

-- cohort_age
SELECT date_trunc('month', u.created_at) c, extract(year FROM age(e.created_at, u.created_at)) * 12 + extract(month FROM age(e.created_at, u.created_at)) n, count(DISTINCT e.user_id) FROM events e JOIN users u ON u.id = e.user_id WHERE e.tenant_id = 1 GROUP BY 1, 2 ORDER BY 1, 2;

-- session_lag
SELECT count(*) FILTER (WHERE gap IS NULL OR gap > interval '30 min'), count(*) FROM (SELECT created_at - lag(created_at) OVER (PARTITION BY user_id ORDER BY created_at) gap FROM events WHERE tenant_id = 1) s;

-- session_by_id
SELECT avg(len), avg(n), avg((n = 1)::int) FROM (SELECT session_id, max(created_at) - min(created_at) len, count(*) n FROM events WHERE tenant_id = 1 GROUP BY 1) s;

-- active_dau
SELECT created_at::date d, count(DISTINCT user_id) FROM events WHERE tenant_id = 1 GROUP BY 1 ORDER BY 1;

-- active_dau_wau_mau
SELECT count(DISTINCT user_id) FILTER (WHERE created_at >= date '2026-12-30'), count(DISTINCT user_id) FILTER (WHERE created_at >= date '2026-12-24'), count(DISTINCT user_id) FROM events WHERE tenant_id = 1 AND created_at >= '2026-12-01';

-- active_rolling_subq
SELECT d, (SELECT count(DISTINCT user_id) FROM events WHERE tenant_id = 1 AND created_at > d - interval '7 days' AND created_at <= d) FROM generate_series(timestamptz '2026-12-01', '2026-12-30', '1 day') d ORDER BY 1;

-- active_churned
SELECT count(*) FROM users u WHERE tenant_id = 1 AND deleted_at IS NULL AND NOT EXISTS (SELECT 1 FROM events e WHERE e.user_id = u.id AND e.created_at >= '2026-11-01');

-- latest_row_number
SELECT status, count(*) FROM (SELECT status, row_number() OVER (PARTITION BY user_id ORDER BY created_at DESC) rn FROM orders WHERE tenant_id = 1 AND deleted_at IS NULL) s WHERE rn = 1 GROUP BY 1 ORDER BY 1;

-- latest_array_agg
SELECT first_path, count(*) FROM (SELECT (array_agg(path ORDER BY created_at, id))[1] first_path FROM events WHERE tenant_id = 1 GROUP BY session_id) s GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10;

-- window_running_total
SELECT created_at::date d, sum(sum(total_cents)) OVER (ORDER BY created_at::date), avg(sum(total_cents)) OVER (ORDER BY created_at::date ROWS 6 PRECEDING) FROM orders WHERE tenant_id = 1 AND deleted_at IS NULL GROUP BY 1 ORDER BY 1;

-- window_row_running
SELECT max(run) FROM (SELECT sum(total_cents) OVER (PARTITION BY user_id ORDER BY created_at) run FROM orders WHERE tenant_id = 1) s;

-- topn_grouped
SELECT * FROM (SELECT country, path, count(*) n, row_number() OVER (PARTITION BY country ORDER BY count(*) DESC, path) r FROM events WHERE tenant_id = 1 GROUP BY 1, 2) s WHERE r <= 3 ORDER BY 1, 4;

-- topn_rows
SELECT * FROM (SELECT tenant_id, number, total_cents, row_number() OVER (PARTITION BY tenant_id ORDER BY total_cents DESC, number) r FROM orders WHERE deleted_at IS NULL) s WHERE r <= 3 ORDER BY 1, 4;

-- hist_width_bucket
SELECT width_bucket(duration_ms, 0, 10000, 20) b, count(*) FROM events WHERE tenant_id = 1 GROUP BY 1 ORDER BY 1;

-- hist_floor
SELECT floor(duration_ms / 500.0) * 500 b, count(*) FROM events WHERE tenant_id = 1 GROUP BY 1 ORDER BY 1;

-- stat_corr
SELECT channel, corr(total_cents, weight_kg), regr_slope(total_cents, item_count) FROM orders WHERE deleted_at IS NULL GROUP BY 1 ORDER BY 1;

-- stat_stddev
SELECT channel, stddev(total_cents), avg(risk_score), avg(rating) FROM orders WHERE deleted_at IS NULL GROUP BY 1 ORDER BY 1;

-- agg_array_agg
SELECT user_id, count(*) n, array_agg(DISTINCT name) FROM events WHERE tenant_id = 1 GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20;

-- agg_json_outer
SELECT json_agg(s ORDER BY d)::text FROM (SELECT created_at::date d, count(*) n FROM events WHERE tenant_id = 1 GROUP BY 1) s;

-- jsonb_contains
SELECT created_at::date d, count(*) FROM events WHERE tenant_id = 1 AND properties @> '{"variant": "b"}' GROUP BY 1 ORDER BY 1;

-- jsonb_eq_generated
SELECT name, count(*) FROM events WHERE tenant_id = 1 AND properties->>'browser' = 'Safari' GROUP BY 1 ORDER BY 1;

-- jsonb_keys
SELECT k, count(*) FROM events, jsonb_object_keys(properties) k WHERE tenant_id = 1 AND created_at >= '2026-10-01' GROUP BY 1 ORDER BY 1;

-- type_tags_any
SELECT name, count(*) FROM events WHERE tenant_id = 1 AND 'promo' = ANY (tags) GROUP BY 1 ORDER BY 1;

-- type_inet
SELECT created_at::date d, count(DISTINCT ip) FROM events WHERE tenant_id = 1 AND NOT ip <<= '10.0.0.0/12' GROUP BY 1 ORDER BY 1;

-- type_interval
SELECT name, avg(duration), max(duration) FROM events WHERE tenant_id = 1 GROUP BY 1 ORDER BY 1;

-- type_citext
SELECT lower(utm_source::text), count(*) FROM events WHERE tenant_id = 1 AND utm_source <> 'twitter' GROUP BY 1 ORDER BY 1;

-- gap_cte
SELECT d, coalesce(n, 0) FROM generate_series(timestamptz '2026-10-01', '2026-12-31', '1 day') d LEFT JOIN (SELECT date_trunc('day', created_at) d, count(*) n FROM events WHERE tenant_id = 1 AND name = 'purchase' AND created_at >= '2026-10-01' GROUP BY 1) s USING (d) ORDER BY 1;

-- gap_range_join
SELECT d, count(o.id) FROM generate_series(timestamp '2026-10-01', '2026-12-31', '1 day') d LEFT JOIN orders o ON o.created_at >= d AND o.created_at < d + interval '1 day' AND o.tenant_id = 1 AND o.deleted_at IS NULL GROUP BY 1 ORDER BY 1;

-- page_recent
SELECT o.number, o.status, o.total_cents, u.email FROM orders o JOIN users u ON u.id = o.user_id WHERE o.tenant_id = 1 AND o.deleted_at IS NULL ORDER BY o.created_at DESC LIMIT 25 OFFSET 100;

-- page_count
SELECT count(*) FROM orders o JOIN users u ON u.id = o.user_id WHERE o.tenant_id = 1 AND o.deleted_at IS NULL AND o.status = 'shipped' AND u.country = 'US';

-- page_count_over
SELECT o.number, u.name, count(*) OVER () FROM orders o JOIN users u ON u.id = o.user_id WHERE o.tenant_id = 1 AND o.deleted_at IS NULL AND o.status = 'shipped' ORDER BY o.created_at DESC LIMIT 25;

-- page_users_email_totals
SELECT u.id, u.email, count(o.id) n, sum(o.total_cents) s FROM users u LEFT JOIN orders o ON o.user_id = u.id AND o.deleted_at IS NULL WHERE u.tenant_id = 1 GROUP BY u.id, u.email ORDER BY s DESC NULLS LAST, u.id LIMIT 25;

-- page_prisma_count
SELECT COUNT(*) FROM (SELECT "public"."orders"."id" FROM "public"."orders" WHERE ("public"."orders"."tenant_id" = 1 AND "public"."orders"."deleted_at" IS NULL AND "public"."orders"."channel" = 'web') OFFSET 0) AS "sub";

-- facet_sets
SELECT status, channel, payment_method, shipping_country, count(*) FROM orders WHERE tenant_id = 1 AND deleted_at IS NULL GROUP BY GROUPING SETS ((status), (channel), (payment_method), (shipping_country)) ORDER BY 1, 2, 3, 4;

-- facet_cte
WITH f AS (SELECT * FROM orders WHERE tenant_id = 1 AND deleted_at IS NULL AND total_cents > 1000) SELECT 'status', status, count(*) FROM f GROUP BY 2 UNION ALL SELECT 'channel', channel, count(*) FROM f GROUP BY 2 UNION ALL SELECT 'carrier', carrier, count(*) FROM f GROUP BY 2 ORDER BY 1, 2;

-- search_orders_ilike
SELECT number, billing_name FROM orders WHERE tenant_id = 1 AND deleted_at IS NULL AND (number ILIKE '%1234%' OR billing_name ILIKE '%1234%' OR notes ILIKE '%1234%') ORDER BY created_at DESC LIMIT 25;

-- search_count_mid_tenant
SELECT count(*) FROM orders WHERE tenant_id = 5 AND (number ILIKE '%1234%' OR billing_name ILIKE '%1234%' OR notes ILIKE '%1234%');

-- search_email_citext
SELECT count(*) FROM orders WHERE tenant_id = 1 AND email ILIKE '%@acme.io';
