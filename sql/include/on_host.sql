-- Leaves the engine without a device, for a test of too many shapes to compile a kernel for each.
\set ECHO none
SELECT FROM bwd.version() \gset
ALTER SYSTEM SET bwd.device = none;
SELECT FROM pg_reload_conf() \gset
DO $$
BEGIN
    FOR attempt IN 1 .. 1200 LOOP
        BEGIN
            EXIT WHEN NOT EXISTS (SELECT FROM bwd.devices WHERE in_use);
        EXCEPTION WHEN OTHERS THEN
            NULL; -- the engine is restarting
        END;
        PERFORM pg_sleep(0.05);
    END LOOP;
END $$;
\pset format unaligned
\pset tuples_only on
\set ECHO all
