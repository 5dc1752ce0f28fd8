-- A multi-tenant schema as Rails, Django or Prisma would make it: app.rows events, partitioned by month,
-- a third as many orders of 56 columns, a twentieth as many users, and 400 tenants. The procedures
-- fill in 2026 week by week, and can run at the same time. keys.sql has the other btrees.
CREATE EXTENSION citext;
SELECT setseed(0.42);

CREATE TYPE plan_t AS ENUM ('free', 'starter', 'pro', 'enterprise');
CREATE UNLOGGED TABLE tenants (id bigserial PRIMARY KEY, public_id uuid NOT NULL DEFAULT gen_random_uuid() UNIQUE, name varchar NOT NULL,
  slug citext UNIQUE, plan plan_t NOT NULL, time_zone varchar NOT NULL, settings jsonb NOT NULL DEFAULT '{}', created_at timestamptz NOT NULL);
CREATE UNLOGGED TABLE users (id bigserial PRIMARY KEY, tenant_id bigint NOT NULL REFERENCES tenants, public_id uuid NOT NULL DEFAULT gen_random_uuid(),
  email citext NOT NULL, name varchar, role varchar NOT NULL, country varchar(2), last_sign_in_ip inet,
  created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL, deleted_at timestamptz);
CREATE TABLE events (id bigint, tenant_id bigint NOT NULL, user_id bigint NOT NULL, session_id uuid NOT NULL, name varchar NOT NULL,
  path text, country varchar(2), device varchar, utm_source citext, ip inet, duration interval, duration_ms integer, revenue numeric(12,2),
  properties jsonb NOT NULL DEFAULT '{}', tags text[] NOT NULL DEFAULT '{}', created_at timestamptz NOT NULL,
  browser text GENERATED ALWAYS AS (properties->>'browser') STORED,
  PRIMARY KEY (id, created_at)) PARTITION BY RANGE (created_at);
DO $$ DECLARE m timestamptz; BEGIN FOR m IN SELECT generate_series(timestamptz '2026-01-01', '2027-01-01', '1 month') LOOP
  EXECUTE format('CREATE UNLOGGED TABLE events_%s PARTITION OF events FOR VALUES FROM (%L) TO (%L)', to_char(m, 'YYYY_MM'), m, m + interval '1 month');
END LOOP; END $$;
-- As in a Rails migration: timestamps follow the first columns, and what later migrations add comes after.
CREATE UNLOGGED TABLE orders (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), tenant_id bigint NOT NULL, user_id bigint NOT NULL, number varchar NOT NULL,
  email citext, status varchar NOT NULL, currency varchar(3) NOT NULL, subtotal_cents integer NOT NULL, tax_cents integer NOT NULL,
  shipping_cents integer NOT NULL, discount_cents integer NOT NULL, item_count integer NOT NULL,
  billing_name varchar, billing_address1 varchar, billing_address2 varchar, billing_city varchar, billing_zip varchar, billing_state varchar,
  billing_country varchar, billing_phone varchar, shipping_name varchar, shipping_address1 varchar, shipping_address2 varchar, shipping_city varchar,
  shipping_zip varchar, shipping_state varchar, shipping_country varchar, shipping_phone varchar, stripe_charge_id varchar, token varchar, notes text,
  lock_version integer NOT NULL DEFAULT 0, last_synced_at timestamp(6), client_ip inet, user_agent text,
  properties jsonb NOT NULL DEFAULT '{}', tags text[] NOT NULL DEFAULT '{}', created_at timestamp(6) NOT NULL, updated_at timestamp(6) NOT NULL,
  deleted_at timestamp(6), paid_at timestamp(6), shipped_at timestamp(6), channel varchar, payment_method varchar, coupon_code citext,
  risk_score double precision, weight_kg double precision, is_gift boolean NOT NULL DEFAULT false, is_test boolean NOT NULL DEFAULT false,
  sla interval, warehouse_id integer, carrier varchar, refund_cents integer NOT NULL DEFAULT 0, fx_rate numeric(65,30), rating smallint,
  total_cents integer GENERATED ALWAYS AS (subtotal_cents + tax_cents + shipping_cents - discount_cents) STORED);
CREATE UNIQUE INDEX ON orders (number);

INSERT INTO tenants (name, slug, plan, time_zone, settings, created_at)
SELECT 'Tenant ' || i, 'Tenant-' || i, (enum_range(NULL::plan_t))[CASE WHEN i < 10 THEN 4 WHEN i < 60 THEN 3 WHEN i < 180 THEN 2 ELSE 1 END],
  (ARRAY['UTC','America/New_York','Europe/Berlin','Asia/Kolkata'])[1 + i % 4], jsonb_build_object('industry', (ARRAY['retail','media','health'])[1 + i % 3]),
  timestamptz '2025-01-01' + i * interval '12 h' FROM generate_series(1, 400) i;
-- Tenant 1 has about 22% of the users, tenant 5 about 2%, tenant 200 about 0.1%.
INSERT INTO users (tenant_id, email, name, role, country, last_sign_in_ip, created_at, updated_at, deleted_at)
SELECT 1 + floor(400 * random() ^ 4), 'User' || i || '@' || (ARRAY['gmail.com','Outlook.com','acme.io','yahoo.com'])[1 + floor(4 * random() ^ 2)],
  (ARRAY['Ann','Bob','Chloé','Dev','Eve','Femi','Gus','Hana'])[1 + i % 8] || ' ' || initcap(substr(md5(i::text), 1, 7)),
  (ARRAY['member','admin','owner'])[1 + floor(3 * random() ^ 4)], (ARRAY['US','GB','DE','IN','FR','BR','CA','JP','AU','NG'])[1 + floor(10 * random() ^ 2.5)],
  '10.0.0.0'::inet + (random() * 16e6)::int, t, t, CASE WHEN random() < 0.03 THEN t + interval '20 d' END
FROM generate_series(1, current_setting('app.rows')::bigint / 20) i, LATERAL (SELECT timestamptz '2025-12-25' + (i::float8 / (current_setting('app.rows')::bigint / 20)) ^ 0.5 * interval '364 d' t) x;

-- A week's first moment, its number of events, and how many users have signed up by its end.
-- The seed makes a week's rows the same whichever connection inserts them.
CREATE FUNCTION start_week(w int, OUT lo timestamptz, OUT events int, OUT known int) LANGUAGE sql AS $$
  SELECT setseed(w / 100.0);
  SELECT timestamptz '2026-01-01' + w * interval '7 d', n * (26 + w) / (51.5 * 52), greatest(1, n / 20 * ((w + 1) / 52.0) ^ 2)
  FROM CAST(current_setting('app.rows') AS bigint) n
$$;

CREATE PROCEDURE load_events(first_week int, last_week int) LANGUAGE plpgsql AS $$
DECLARE n bigint := current_setting('app.rows'); lo timestamptz; ne int; known int;
BEGIN
  FOR w IN first_week..last_week LOOP
    SELECT * FROM start_week(w) INTO lo, ne, known;
    INSERT INTO events (id, tenant_id, user_id, session_id, name, path, country, device, utm_source, ip, duration, duration_ms, revenue, properties, tags, created_at)
    SELECT w * (n / 25) + row_number() OVER (ORDER BY t), u.tenant_id, u.id, md5(w || '/' || s)::uuid, nm,
      CASE WHEN r2 < 0.6 THEN (ARRAY['/','/pricing','/docs','/checkout','/settings'])[1 + floor(r2 / 0.12)] ELSE '/products/' || floor(20000 * random() ^ 3) END,
      u.country, (ARRAY['desktop','mobile','mobile','tablet'])[1 + s % 4], (ARRAY['google','Google','newsletter','Twitter',NULL,NULL])[1 + s % 6],
      u.last_sign_in_ip, ms * interval '1 ms', ms, CASE WHEN nm = 'purchase' THEN round((5 + 400 * random() ^ 3)::numeric, 2) END,
      jsonb_strip_nulls(jsonb_build_object('browser', (ARRAY['Chrome','Chrome','Safari','Firefox','Edge'])[1 + s % 5], 'variant', (ARRAY['a','b'])[1 + u.id % 2],
        'scroll', floor(100 * random()), 'feature', CASE WHEN random() < 0.3 THEN 'f' || floor(30 * random() ^ 2) END)),
      CASE WHEN s % 10 = 0 THEN '{beta,promo}' WHEN s % 7 = 0 THEN '{promo}' ELSE '{}' END::text[], t
    FROM (SELECT s, uid, t0 + k * (10 + s % 80) * interval '1 s' t, random() r2, (20 + 9000 * random() ^ 5)::int ms,
            (ARRAY['page_view','click','search','add_to_cart','checkout','purchase'])[1 + floor(least(k + 1, 6) * random() ^ 1.3)] nm
          FROM (SELECT s, 1 + floor(known * random() ^ 0.7)::int uid, lo + random() * interval '7 d' t0 FROM generate_series(1, ne / 5) s) a,
               generate_series(1, 1 + s % 9) k) e JOIN users u ON u.id = uid ORDER BY t;
  END LOOP;
END $$;

CREATE PROCEDURE load_orders() LANGUAGE plpgsql AS $$
DECLARE lo timestamptz; ne int; known int; made int := 0;
BEGIN
  FOR w IN 0..51 LOOP
    SELECT * FROM start_week(w) INTO lo, ne, known;
    INSERT INTO orders (tenant_id, user_id, number, email, status, currency, subtotal_cents, tax_cents, shipping_cents, discount_cents, item_count,
      billing_name, billing_address1, billing_city, billing_zip, billing_state, billing_country, billing_phone, shipping_name, shipping_address1, shipping_city,
      shipping_zip, shipping_state, shipping_country, stripe_charge_id, token, notes, client_ip, user_agent, properties, tags, created_at, updated_at,
      channel, payment_method, coupon_code, risk_score, weight_kg, is_gift, is_test, sla, warehouse_id, carrier, fx_rate, rating)
    SELECT u.tenant_id, u.id, 'R' || (1000000 + made + i), u.email, 'pending', (ARRAY['USD','EUR','GBP'])[1 + u.tenant_id % 3], c, c * 0.08, 499 * (i % 3),
      CASE WHEN i % 9 = 0 THEN c / 10 ELSE 0 END, 1 + c / 3000 + i % 2,
      u.name, u.id % 999 || ' Main St', 'City ' || u.id % 700, (10000 + u.id % 9000)::text, 'S' || u.id % 50, u.country, '+1555' || u.id,
      u.name, u.id % 999 || ' Main St', 'City ' || u.id % 700, (10000 + u.id % 9000)::text, 'S' || u.id % 50, u.country,
      'ch_' || left(md5(w || 'c' || i), 24), md5(w || 't' || i), CASE WHEN i % 10 = 0 THEN (ARRAY['Leave at door ','URGENT please ','Gift wrap '])[1 + i % 3] || md5(i::text) END,
      u.last_sign_in_ip, 'Mozilla/5.0 v' || i % 40, jsonb_build_object('source', (ARRAY['ios','android','web'])[1 + i % 3], 'first', i % 5 = 0),
      CASE WHEN i % 11 = 0 THEN '{vip}' ELSE '{}' END::text[], t, t, (ARRAY['web','app','pos','api'])[1 + floor(4 * random() ^ 2)],
      (ARRAY['card','paypal','invoice'])[1 + floor(3 * random() ^ 3)], CASE WHEN i % 9 = 0 THEN (ARRAY['SAVE10','save10','WELCOME'])[1 + i / 9 % 3] END,
      random() ^ 3, c / 4000.0 + random(), i % 20 = 0, i % 200 = 0, (1 + i % 4) * interval '1 d', 1 + i % 12, (ARRAY['ups','dhl','usps'])[1 + i % 3],
      (ARRAY[1, 1.0843, 1.2711])[1 + u.tenant_id % 3], CASE WHEN i % 4 = 0 THEN 5 - floor(5 * random() ^ 3) END
    FROM (SELECT i, 1 + floor(known * random() ^ 0.7)::int uid, lo + (i + random()) / (ne / 3 + 1) * interval '7 d' t, (500 + 60000 * random() ^ 4)::int c
          FROM generate_series(1, ne / 3) i) o JOIN users u ON u.id = uid ORDER BY t;
    made := made + ne / 3;
    -- Last week's orders move on, and a few are soft-deleted.
    UPDATE orders SET status = CASE WHEN risk_score > 0.85 THEN 'cancelled' WHEN risk_score > 0.75 THEN 'refunded' WHEN risk_score > 0.5 THEN 'paid' ELSE 'shipped' END,
      refund_cents = CASE WHEN risk_score > 0.75 AND risk_score <= 0.85 THEN subtotal_cents ELSE 0 END,
      paid_at = CASE WHEN risk_score <= 0.85 THEN created_at + random() * interval '2 h' END,
      shipped_at = CASE WHEN risk_score <= 0.5 THEN created_at + interval '3 h' + random() ^ 2 * interval '5 d' END,
      deleted_at = CASE WHEN random() < 0.02 THEN created_at + interval '6 d' END, updated_at = created_at + interval '6 d', lock_version = 1
    WHERE number > 'R' || (1000000 + made - 2 * (ne / 3) - 500) AND status = 'pending' AND created_at < lo;
    COMMIT;
  END LOOP;
END $$;
ANALYZE users;
