-- +goose Up
-- Both are used only where several nodes share a database. A notice tells the
-- steward what its commit did to the limits.
CREATE TABLE notices (
  id    INTEGER PRIMARY KEY,
  facts BLOB NOT NULL
) STRICT;

ALTER TABLE runs ADD COLUMN admission BLOB;
