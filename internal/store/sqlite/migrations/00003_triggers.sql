-- +goose Up
-- workflow is the version that a definition's trigger belongs to. A deleted one
-- keeps its row, so that a boot does not make it again.
CREATE TABLE triggers (
  org      INTEGER NOT NULL,
  id       TEXT NOT NULL,
  state    INTEGER NOT NULL,
  workflow INTEGER NOT NULL,
  spec     BLOB,
  key      BLOB,
  next_at  INTEGER NOT NULL,
  last_at  INTEGER NOT NULL,
  last_run INTEGER NOT NULL,
  PRIMARY KEY (org, id)
) STRICT;

-- Partial matches of schedule.on.all, with a row for each filter that is still
-- open. first is the event that began the match.
CREATE TABLE matches (
  key   BLOB NOT NULL,
  first INTEGER NOT NULL,
  scope BLOB NOT NULL,
  until INTEGER NOT NULL,
  data  BLOB NOT NULL,
  PRIMARY KEY (key, first)
) STRICT;
CREATE INDEX matches_by_scope ON matches (scope, first);
CREATE INDEX matches_by_expiry ON matches (until);

-- Why an event that met a trigger's filter has started no run. scope and first
-- name its partial match; without them it was nested too deep.
CREATE TABLE event_holds (
  event INTEGER NOT NULL,
  owner TEXT NOT NULL,
  scope BLOB,
  first INTEGER NOT NULL,
  PRIMARY KEY (event, owner)
) STRICT, WITHOUT ROWID;

CREATE TABLE deliveries (
  org  INTEGER NOT NULL,
  hook TEXT NOT NULL,
  id   TEXT NOT NULL,
  run  INTEGER NOT NULL,
  at   INTEGER NOT NULL,
  PRIMARY KEY (org, hook, id)
) STRICT;
CREATE INDEX deliveries_by_age ON deliveries (at);

-- Files that have their run, and may not have been moved out of the way yet.
CREATE TABLE taken_files (
  run      TEXT PRIMARY KEY,
  folder   TEXT NOT NULL,
  path     TEXT NOT NULL,
  size     INTEGER NOT NULL,
  modified INTEGER NOT NULL,
  digest   BLOB NOT NULL
) STRICT;
