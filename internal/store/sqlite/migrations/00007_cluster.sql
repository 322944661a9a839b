-- +goose Up
-- The node that has a run in memory. Only a shared database has any.
ALTER TABLE runs ADD COLUMN owner INTEGER;
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;
