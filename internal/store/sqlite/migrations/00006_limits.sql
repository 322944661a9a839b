-- +goose Up
-- spec and pauses are JSON.
CREATE TABLE named_limits (
  org    INTEGER NOT NULL,
  name   TEXT NOT NULL,
  spec   BLOB NOT NULL,
  pauses BLOB NOT NULL,
  PRIMARY KEY (org, name)
) STRICT;
