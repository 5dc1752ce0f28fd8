-- Complain if the script is sourced in psql, rather than run by CREATE EXTENSION.
\echo Use "CREATE EXTENSION bwd" to load this file. \quit

CREATE SCHEMA bwd;
GRANT USAGE ON SCHEMA bwd TO PUBLIC;

-- The engine

CREATE FUNCTION bwd.version() RETURNS text
AS 'MODULE_PATHNAME', 'bwd_version' LANGUAGE C STABLE PARALLEL SAFE;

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
