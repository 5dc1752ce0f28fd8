-- Complain if the script is sourced in psql, rather than run by CREATE EXTENSION.
\echo Use "CREATE EXTENSION bwd" to load this file. \quit

CREATE SCHEMA bwd;
GRANT USAGE ON SCHEMA bwd TO PUBLIC;

-- Views and SQL bodies bind their names now, and must not bind to a user's function.
SET LOCAL search_path = pg_catalog, pg_temp;

-- The engine

CREATE FUNCTION bwd.version() RETURNS text
AS 'MODULE_PATHNAME', 'bwd_version' LANGUAGE C STABLE PARALLEL SAFE;

CREATE FUNCTION bwd.prewarm(index regclass) RETURNS bigint
AS 'MODULE_PATHNAME', 'bwd_prewarm' LANGUAGE C STRICT;

CREATE FUNCTION bwd.get_devices(
    OUT id integer, OUT platform text, OUT name text, OUT type text, OUT memory bigint,
    OUT compute_units integer, OUT in_use boolean, OUT last_error text)
RETURNS SETOF record ROWS 4
AS 'MODULE_PATHNAME', 'bwd_get_devices' LANGUAGE C PARALLEL RESTRICTED;

CREATE FUNCTION bwd.get_memory_objects(
    OUT relation regclass, OUT index regclass, OUT "column" text, OUT device integer,
    OUT rows bigint, OUT device_bits integer, OUT residual_bits integer, OUT device_bytes bigint,
    OUT host_bytes bigint, OUT refcount integer, OUT persistent boolean)
RETURNS SETOF record ROWS 100
AS 'MODULE_PATHNAME', 'bwd_get_memory_objects' LANGUAGE C PARALLEL RESTRICTED;

CREATE FUNCTION bwd.get_stats(
    OUT engine_pid integer, OUT queries bigint, OUT fallbacks bigint, OUT compilations bigint,
    OUT kernel_cache_hits bigint, OUT column_cache_hits bigint, OUT column_loads bigint,
    OUT evictions bigint, OUT restarts bigint)
RETURNS SETOF record ROWS 1
AS 'MODULE_PATHNAME', 'bwd_get_stats' LANGUAGE C PARALLEL RESTRICTED;

CREATE VIEW bwd.devices AS SELECT * FROM bwd.get_devices();
CREATE VIEW bwd.memory_objects AS SELECT * FROM bwd.get_memory_objects();
CREATE VIEW bwd.stats AS SELECT * FROM bwd.get_stats();
GRANT SELECT ON bwd.devices, bwd.memory_objects, bwd.stats TO PUBLIC;

-- The index

CREATE FUNCTION bwd.handler(internal) RETURNS index_am_handler
AS 'MODULE_PATHNAME', 'bwd_handler' LANGUAGE C;

CREATE FUNCTION bwd.column_options(internal) RETURNS void
AS 'MODULE_PATHNAME', 'bwd_column_options' LANGUAGE C IMMUTABLE PARALLEL SAFE;

CREATE ACCESS METHOD bwd TYPE INDEX HANDLER bwd.handler;
COMMENT ON ACCESS METHOD bwd IS 'bit-packed columns for offloaded queries';

-- In pg_catalog, so that "bwd_ops (bits = 12)" works on any search path.
CREATE OPERATOR CLASS pg_catalog.bwd_ops DEFAULT FOR TYPE anyelement USING bwd AS
    FUNCTION 1 bwd.column_options(internal);

CREATE FUNCTION bwd.can_pack(type regtype) RETURNS boolean
AS 'MODULE_PATHNAME', 'bwd_can_pack' LANGUAGE C STRICT STABLE PARALLEL SAFE;

CREATE FUNCTION bwd.check(index regclass) RETURNS void
AS 'MODULE_PATHNAME', 'bwd_check' LANGUAGE C STRICT;

CREATE FUNCTION bwd.get_index_health(
    index regclass, OUT segments bigint, OUT packed_rows bigint, OUT dead_rows bigint,
    OUT bytes bigint, OUT heap_pages bigint, OUT checked_pages bigint,
    OUT checked_share double precision, OUT advice text)
AS 'MODULE_PATHNAME', 'bwd_get_index_health' LANGUAGE C STRICT PARALLEL RESTRICTED;

CREATE VIEW bwd.indexes AS
SELECT i.indrelid::regclass AS relation, i.indexrelid::regclass AS index, health.*
FROM pg_index i
JOIN pg_class c ON c.oid = i.indexrelid
CROSS JOIN bwd.get_index_health(c.oid) health
WHERE c.relam = (SELECT oid FROM pg_am WHERE amname = 'bwd') AND health.bytes IS NOT NULL;
GRANT SELECT ON bwd.indexes TO PUBLIC;

-- bwd.decompose and its parts, which all run with the caller's rights

-- The named columns, or else the first 32 that can be packed.
CREATE FUNCTION bwd.decompose_columns(relation regclass, names text[]) RETURNS name[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_columns CONSTANT integer := current_setting('max_index_keys');
    chosen name[] := '{}';
    wanted text;
    col record;
BEGIN
    IF names IS NULL THEN
        FOR col IN SELECT attname, atttypid FROM pg_attribute
                   WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum
        LOOP
            IF NOT bwd.can_pack(col.atttypid) THEN
                RAISE NOTICE 'skipping column "%": type % cannot be packed',
                    col.attname, col.atttypid::regtype;
            ELSIF cardinality(chosen) = max_columns THEN
                RAISE NOTICE 'skipping column "%": an index holds at most % columns',
                    col.attname, max_columns;
            ELSE
                chosen := chosen || col.attname;
            END IF;
        END LOOP;
        RETURN chosen;
    END IF;

    -- An array drops the quotes around a name, so try it as it is before folding its case.
    FOREACH wanted IN ARRAY names LOOP
        SELECT attname, atttypid INTO col FROM pg_attribute
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
          AND attname IN (wanted::name, lower(wanted COLLATE "C")::name)
        ORDER BY attname <> wanted::name;
        IF NOT FOUND THEN
            RAISE undefined_column USING
                MESSAGE = format('column "%s" of %s does not exist', wanted, relation);
        ELSIF NOT bwd.can_pack(col.atttypid) THEN
            RAISE feature_not_supported USING
                MESSAGE = format('column "%s" has type %s, which a bwd index cannot pack',
                                 col.attname, col.atttypid::regtype),
                HINT = 'Leave the column out.';
        ELSIF col.attname <> ALL (chosen) THEN
            chosen := chosen || col.attname;
        END IF;
    END LOOP;
    IF cardinality(chosen) > max_columns THEN
        RAISE too_many_columns USING
            MESSAGE = format('cannot use more than %s columns in an index', max_columns),
            HINT = 'Name the columns that queries filter, group and aggregate by.';
    END IF;
    RETURN chosen;
END
$$;

-- A table's valid bwd indexes.
CREATE FUNCTION bwd.decompose_indexes(
    relation regclass, OUT index regclass, OUT columns name[], OUT attached boolean)
RETURNS SETOF record STABLE
BEGIN ATOMIC
    SELECT i.indexrelid,
           ARRAY(SELECT attname FROM unnest(i.indkey) WITH ORDINALITY AS key (number, position)
                 JOIN pg_attribute ON attrelid = relation AND attnum = key.number
                 ORDER BY key.position),
           c.relispartition
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_am am ON am.oid = c.relam
    WHERE i.indrelid = relation AND i.indisvalid AND am.amname = 'bwd'
    ORDER BY i.indexrelid;
END;

-- The table, or its partitions, as far as they have storage.
CREATE FUNCTION bwd.decompose_leaves(relation regclass) RETURNS SETOF regclass
BEGIN ATOMIC
    SELECT oid FROM pg_class
    WHERE oid IN (SELECT relation UNION SELECT relid FROM pg_partition_tree(relation))
      AND relkind IN ('r', 'm')
    ORDER BY relname, oid;
END;

-- What a table's options lack for autovacuum to keep up, or NULL. Eager settings are left alone.
CREATE FUNCTION bwd.decompose_options(relation regclass) RETURNS text STABLE
BEGIN ATOMIC
    SELECT string_agg(format('%s = %s', wanted.name, wanted.value), ', ' ORDER BY wanted.name)
    FROM pg_class c
    CROSS JOIN (VALUES ('autovacuum_vacuum_insert_scale_factor', '0.001'),
                       ('autovacuum_vacuum_scale_factor', '0.001'),
                       ('vacuum_index_cleanup', 'on')) AS wanted (name, value)
    LEFT JOIN pg_options_to_table(c.reloptions) present ON present.option_name = wanted.name
    WHERE c.oid = relation AND c.relpersistence <> 't'
      AND CASE WHEN present.option_value IS NULL THEN true
               WHEN wanted.value = 'on' THEN lower(present.option_value) NOT IN ('on', 'true')
               ELSE present.option_value::float8 > wanted.value::float8 END;
END;

-- The statements that give a table an index on these columns, unless it has one.
CREATE FUNCTION bwd.decompose_statements(relation regclass, chosen name[], concurrent boolean)
RETURNS SETOF text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    partitioned CONSTANT boolean := (SELECT relkind = 'p' FROM pg_class WHERE oid = relation);
    list CONSTANT text := (SELECT string_agg(quote_ident(c), ', ') FROM unnest(chosen) c);
    other regclass;
BEGIN
    SELECT index INTO other FROM bwd.decompose_indexes(relation) WHERE columns @> chosen;
    IF FOUND THEN
        RAISE NOTICE 'index % already has these columns', other;
        RETURN;
    END IF;
    FOR other IN SELECT index FROM bwd.decompose_indexes(relation) WHERE columns <@ chosen LOOP
        RAISE NOTICE 'the new index has all the columns of %, which can then be dropped', other;
    END LOOP;
    RAISE NOTICE 'updates that change an indexed column will no longer be HOT: %', list;

    -- A partitioned index cannot be built concurrently, but adopts matching indexes at once.
    IF concurrent THEN
        RETURN QUERY
        SELECT format('CREATE INDEX CONCURRENTLY ON %s USING bwd (%s);', leaf, list)
        FROM bwd.decompose_leaves(relation) leaf
        WHERE NOT EXISTS (SELECT FROM bwd.decompose_indexes(leaf)
                          WHERE columns = chosen AND NOT attached);
    ELSE
        RAISE NOTICE 'building the index blocks writes to % until this transaction ends', relation
            USING HINT = 'With dry_run => true, bwd.decompose returns statements that do not.';
    END IF;
    IF partitioned OR NOT concurrent THEN
        RETURN NEXT format('CREATE INDEX ON %s USING bwd (%s);', relation, list);
    END IF;
END
$$;

-- Returns the statements that it ran or, in a dry run, those to run.
CREATE FUNCTION bwd.decompose(
    relation regclass, columns text[] DEFAULT NULL, dry_run boolean DEFAULT false)
RETURNS SETOF text LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    class pg_class;
    chosen name[];
    statement text;
BEGIN
    IF relation IS NULL OR dry_run IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'relation and dry_run must not be null';
    END IF;
    SELECT * INTO class FROM pg_class WHERE oid = relation AND relkind IN ('r', 'p', 'm');
    IF NOT FOUND THEN
        RAISE wrong_object_type USING
            MESSAGE = format('%s is not a table or materialized view', relation),
            HINT = 'Decompose the tables that hold the rows.';
    ELSIF NOT pg_has_role(class.relowner, 'USAGE') THEN
        RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', relation);
    END IF;
    chosen := bwd.decompose_columns(relation, columns);
    IF cardinality(chosen) = 0 THEN
        RAISE invalid_parameter_value USING
            MESSAGE = format('no column of %s to index', relation),
            HINT = 'A bwd index needs a column for whose type bwd.can_pack() is true.';
    END IF;

    FOREACH statement IN ARRAY
        ARRAY(SELECT bwd.decompose_statements(relation, chosen, dry_run)) ||
        ARRAY(SELECT format('ALTER TABLE %s SET (%s);', leaf, options)
              FROM bwd.decompose_leaves(relation) leaf, bwd.decompose_options(leaf) options
              WHERE options IS NOT NULL)
    LOOP
        IF NOT dry_run THEN
            EXECUTE statement;
        END IF;
        RETURN NEXT statement;
    END LOOP;

    IF NOT current_setting('autovacuum')::boolean OR class.relpersistence = 't' OR EXISTS (
        SELECT FROM bwd.decompose_leaves(relation) leaf
        JOIN pg_class c ON c.oid = leaf CROSS JOIN pg_options_to_table(c.reloptions)
        WHERE CASE WHEN option_name = 'autovacuum_enabled' THEN NOT option_value::boolean END)
    THEN
        RAISE NOTICE 'autovacuum does not process %, so run VACUUM after changing it', relation;
    END IF;
    IF class.relkind = 'p' THEN
        RAISE NOTICE 'new partitions inherit the index but not the autovacuum options'
            USING HINT = 'Call bwd.decompose again after adding one.';
    END IF;
    IF dry_run THEN
        RETURN NEXT format('VACUUM %s;', relation);
    ELSE
        RAISE NOTICE 'for full speed at once, run: VACUUM %', relation;
    END IF;
END
$$;

-- The planner

CREATE FUNCTION bwd.explain(
    query text, OUT relation regclass, OUT offloaded boolean, OUT reason text, OUT fix text)
RETURNS SETOF record ROWS 2
AS 'MODULE_PATHNAME', 'bwd_explain' LANGUAGE C STRICT;

-- Bounds

CREATE FUNCTION bwd.approximate(
    query text, OUT keys text[], OUT aggregate text, OUT low numeric, OUT high numeric)
RETURNS SETOF record ROWS 10
AS 'MODULE_PATHNAME', 'bwd_approximate' LANGUAGE C STRICT STABLE;
