-- Complain if the script is sourced in psql, rather than run by ALTER EXTENSION.
\echo Use "ALTER EXTENSION bwd UPDATE TO '0.2'" to load this file. \quit

-- Views and SQL bodies bind their names now, and must not bind to a user's function.
SET LOCAL search_path = pg_catalog, pg_temp;
