-- TPC-H as a star, after O'Neil, O'Neil and Chen's Star Schema Benchmark. Money is in cents, and a
-- discount in percent. A nation has 10 cities, and a category 40 brands.
ANALYZE lineitem, orders, part;

CREATE UNLOGGED TABLE dates AS
SELECT to_char(day, 'YYYYMMDD')::integer AS d_datekey, to_char(day, 'YYYY')::integer AS d_year,
       to_char(day, 'YYYYMM')::integer AS d_yearmonthnum, to_char(day, 'MonYYYY') AS d_yearmonth,
       to_char(day, 'WW')::integer AS d_weeknuminyear
FROM generate_series(timestamp '1992-01-01', '1998-12-31', '1 day') AS day;

CREATE UNLOGGED TABLE customers AS
SELECT c_custkey, rpad(n_name, 9) || c_custkey % 10 AS c_city, n_name::text AS c_nation,
       r_name::text AS c_region
FROM customer JOIN nation ON n_nationkey = c_nationkey JOIN region ON r_regionkey = n_regionkey
ORDER BY c_custkey;

CREATE UNLOGGED TABLE suppliers AS
SELECT s_suppkey, rpad(n_name, 9) || s_suppkey % 10 AS s_city, n_name::text AS s_nation,
       r_name::text AS s_region
FROM supplier JOIN nation ON n_nationkey = s_nationkey JOIN region ON r_regionkey = n_regionkey
ORDER BY s_suppkey;

CREATE UNLOGGED TABLE parts AS
SELECT p_partkey, 'MFGR#' || right(p_mfgr, 1) AS p_mfgr, 'MFGR#' || right(p_brand, 2) AS p_category,
       'MFGR#' || right(p_brand, 2) || p_partkey % 40 + 1 AS p_brand1
FROM part;

CREATE UNLOGGED TABLE lineorder AS
SELECT l_orderkey AS lo_orderkey, o_custkey AS lo_custkey, l_partkey AS lo_partkey,
       l_suppkey AS lo_suppkey, d_datekey AS lo_orderdate, l_quantity::integer AS lo_quantity,
       (l_extendedprice * 100)::integer AS lo_extendedprice,
       (l_discount * 100)::integer AS lo_discount,
       (l_extendedprice * (1 - l_discount) * 100)::integer AS lo_revenue,
       (p_retailprice * 60)::integer AS lo_supplycost
FROM lineitem
JOIN (SELECT o_orderkey, o_custkey, to_char(o_orderdate, 'YYYYMMDD')::integer AS d_datekey
      FROM orders OFFSET 0) AS dated ON o_orderkey = l_orderkey
JOIN part ON p_partkey = l_partkey;

ALTER TABLE dates ADD PRIMARY KEY (d_datekey);
ALTER TABLE customers ADD PRIMARY KEY (c_custkey);
ALTER TABLE suppliers ADD PRIMARY KEY (s_suppkey);
ALTER TABLE parts ADD PRIMARY KEY (p_partkey);
