-- Functions for the tests that follow.

-- The rows of a query as text, sorted.
CREATE FUNCTION answer(query text, offload text) RETURNS text[] LANGUAGE plpgsql
SET bwd.offload = off AS $$
DECLARE
    r record;
    rows text[] := '{}';
BEGIN
    PERFORM set_config('bwd.offload', offload, true);
    FOR r IN EXECUTE query LOOP
        rows := rows || r::text;
    END LOOP;
    RETURN array(SELECT unnest(rows) COLLATE "C" ORDER BY 1);
END $$;

-- Raises an error unless a query is offloaded and gives PostgreSQL's rows, at each number of device
-- bits. Returns the rows. The planner takes a result's types from the query, whichever plan wins,
-- so a value of the wrong type or scale shows in its text.
CREATE FUNCTION same(query text, bits int[] DEFAULT '{64, 3}', offload text DEFAULT 'require')
RETURNS SETOF text LANGUAGE plpgsql SET bwd.max_device_bits = 64 AS $$
DECLARE
    expected text[] := public.answer(query, 'off');
    found text[];
    b int;
BEGIN
    FOREACH b IN ARRAY bits LOOP
        PERFORM set_config('bwd.max_device_bits', b::text, true);
        found := public.answer(query, offload);
        IF found IS DISTINCT FROM expected THEN
            RAISE EXCEPTION 'the answers differ at % device bits: %', b, query USING DETAIL = format(
                'Only PostgreSQL has %s, and only bwd %s.',
                array(SELECT unnest(expected) EXCEPT ALL SELECT unnest(found) ORDER BY 1 LIMIT 5),
                array(SELECT unnest(found) EXCEPT ALL SELECT unnest(expected) ORDER BY 1 LIMIT 5));
        END IF;
    END LOOP;
    RETURN QUERY SELECT unnest(expected);
END $$;

-- The same for a long answer: returns only the number of rows.
CREATE FUNCTION agrees(query text) RETURNS bigint LANGUAGE sql
RETURN (SELECT count(*) FROM same(query, '{64}'));
