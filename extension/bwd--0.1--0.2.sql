-- Complain if the script is sourced in psql, rather than run by ALTER EXTENSION.
\echo Use "ALTER EXTENSION bwd UPDATE TO '0.2'" to load this file. \quit

-- Views and SQL bodies bind their names now, and must not bind to a user's function.
SET LOCAL search_path = pg_catalog, pg_temp;

-- bwd.decompose knows virtual generated columns, which no index can hold

-- The columns that a query reads for this one: itself, or those that a virtual column is made of.
CREATE FUNCTION bwd.decompose_sources(relation regclass, number smallint)
RETURNS SETOF pg_attribute LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    SELECT source.*
    FROM pg_attribute col
    JOIN pg_attribute source ON source.attrelid = relation AND source.attnum > 0
    WHERE col.attrelid = relation AND col.attnum = number
      AND CASE WHEN col.attgenerated <> 'v' THEN source.attnum = number
               ELSE source.attnum <> number AND source.attnum IN (
                   SELECT refobjsubid FROM pg_attrdef expression
                   JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = expression.oid
                   WHERE adrelid = relation AND adnum = number
                     AND refclassid = 'pg_class'::regclass AND refobjid = relation) END
    ORDER BY source.attnum
$$;

-- The stored columns that the named ones need, or else the first 32 that can be packed.
CREATE OR REPLACE FUNCTION bwd.decompose_columns(relation regclass, names text[]) RETURNS name[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_columns CONSTANT integer := current_setting('max_index_keys');
    chosen name[] := '{}';
    wanted text;
    col record;
    source record;
BEGIN
    IF names IS NULL THEN
        FOR col IN SELECT attname, atttypid, attgenerated FROM pg_attribute
                   WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum
        LOOP
            IF col.attgenerated = 'v' THEN
                RAISE NOTICE 'skipping column "%": queries compute a virtual column from others',
                    col.attname;
            ELSIF NOT bwd.can_pack(col.atttypid) THEN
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
        SELECT attname, attnum INTO col FROM pg_attribute
        WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped
          AND attname IN (wanted::name, lower(wanted COLLATE "C")::name)
        ORDER BY attname <> wanted::name;
        IF NOT FOUND THEN
            RAISE undefined_column USING
                MESSAGE = format('column "%s" of %s does not exist', wanted, relation);
        END IF;
        FOR source IN SELECT attname, atttypid FROM bwd.decompose_sources(relation, col.attnum) LOOP
            IF NOT bwd.can_pack(source.atttypid) THEN
                RAISE feature_not_supported USING
                    MESSAGE = format('column "%s" has type %s, which a bwd index cannot pack',
                                     source.attname, source.atttypid::regtype),
                    HINT = CASE WHEN source.attname = col.attname THEN 'Leave the column out.'
                                ELSE format('Virtual column "%s" is computed from it.  '
                                            'Leave that column out, or make it STORED.',
                                            col.attname) END;
            ELSIF source.attname <> ALL (chosen) THEN
                chosen := chosen || source.attname;
            END IF;
        END LOOP;
    END LOOP;
    IF cardinality(chosen) > max_columns THEN
        RAISE too_many_columns USING
            MESSAGE = format('cannot use more than %s columns in an index', max_columns),
            HINT = 'Name the columns that queries filter, group and aggregate by.';
    END IF;
    RETURN chosen;
END
$$;
