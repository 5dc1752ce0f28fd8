-- TRIANGLES
SELECT count(*)
FROM edges a JOIN edges b ON b.src = a.dst JOIN edges c ON c.src = b.dst AND c.dst = a.src;

-- ORDERED
SELECT count(*)
FROM edges ab, edges bc, edges ac
WHERE ab.dst = bc.src AND bc.dst = ac.dst AND ac.src = ab.src
  AND ab.src < ab.dst AND bc.src < bc.dst;

-- BY_NODE
SELECT a.src, count(*), sum(a.weight + b.weight + c.weight)
FROM edges a JOIN edges b ON b.src = a.dst JOIN edges c ON c.src = b.dst AND c.dst = a.src
GROUP BY a.src ORDER BY 2 DESC, 1 LIMIT 10;

-- PATHS
SELECT count(*), sum(b.weight) FROM edges a JOIN edges b ON b.src = a.dst WHERE a.src <> b.dst;

-- NEIGHBOURS
SELECT a.src, b.src, count(*)
FROM edges a JOIN edges b ON a.dst = b.dst AND a.src < b.src
WHERE a.src < 2000
GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2 LIMIT 10;

-- TAGS
SELECT category, count(*), avg(price)
FROM items JOIN tags a ON a.item = id JOIN tags b ON b.item = id JOIN tags c ON c.item = id
WHERE a.tag = 'tag0' AND b.tag = 'tag1' AND c.tag = 'tag2' AND price < 250
GROUP BY category ORDER BY category;
