-- +goose Up
CREATE TABLE plans (
  name TEXT PRIMARY KEY,
  spec BLOB NOT NULL
) STRICT;

-- A deleted org keeps its row, so that no other org inherits its id.
CREATE TABLE orgs (
  id      INTEGER PRIMARY KEY,
  name    TEXT NOT NULL,
  spec    BLOB NOT NULL,
  sink    BLOB,
  deleted INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX orgs_by_name ON orgs (name) WHERE deleted = 0;

CREATE TABLE tokens (
  org        INTEGER NOT NULL,
  name       TEXT NOT NULL,
  role       TEXT NOT NULL,
  hash       BLOB NOT NULL,
  created_at INTEGER NOT NULL,
  PRIMARY KEY (org, name)
) STRICT;

CREATE TABLE secrets (
  org        INTEGER NOT NULL,
  name       TEXT NOT NULL,
  sealed     BLOB NOT NULL,
  updated_at INTEGER NOT NULL,
  PRIMARY KEY (org, name)
) STRICT;

-- org is 0 for a change to a plan.
CREATE TABLE audit (
  id      INTEGER PRIMARY KEY,
  org     INTEGER NOT NULL,
  at      INTEGER NOT NULL,
  actor   TEXT NOT NULL,
  action  TEXT NOT NULL,
  subject TEXT NOT NULL,
  detail  TEXT NOT NULL,
  was     BLOB,
  became  BLOB
) STRICT;
CREATE INDEX audit_by_org ON audit (org, id);
