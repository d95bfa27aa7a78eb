\echo Use "CREATE EXTENSION infer" to load this file. \quit

-- The build joins this script from the parts in sql/install, in the order that pg.mk gives.
--
-- It runs as a superuser, in a schema where others may have made functions and operators. So every
-- function is qualified, and every operator has the exact types of one in pg_catalog.
