-- The ten group-by questions of H2O's db-benchmark, as model-written SQL.

-- Q1
SELECT id1, sum(v1) FROM x GROUP BY 1;

-- Q2
SELECT id1, id2, sum(v1) FROM x GROUP BY 1, 2;

-- Q3
SELECT id3, sum(v1), avg(v3) FROM x GROUP BY 1;

-- Q4
SELECT id4, avg(v1), avg(v2), avg(v3) FROM x GROUP BY 1;

-- Q5
SELECT id6, sum(v1), sum(v2), sum(v3) FROM x GROUP BY 1;

-- Q6
SELECT id4, id5, percentile_cont(0.5) WITHIN GROUP (ORDER BY v3), stddev(v3) FROM x GROUP BY 1, 2;

-- Q7
SELECT id3, max(v1) - min(v2) FROM x GROUP BY 1;

-- Q8
SELECT id6, v3 FROM (SELECT id6, v3, row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC) AS place FROM x WHERE v3 IS NOT NULL) ranked WHERE place <= 2;

-- Q9
SELECT id2, id4, corr(v1, v2) ^ 2 FROM x GROUP BY 1, 2;

-- Q10
SELECT id1, id2, id3, id4, id5, id6, sum(v3), count(*) FROM x GROUP BY 1, 2, 3, 4, 5, 6;
