-- One step of demo.sql: the answer, the plan and the times of the query in :query.
\echo
\echo :query
\echo

-- Waits for the engine and the compiler, which a query under the default, "on", never does.
SET bwd.offload = require;
:query;
RESET bwd.offload;

EXPLAIN (ANALYZE, COSTS OFF) :query;
SELECT * FROM compare(:'query');
