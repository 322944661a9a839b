-- +goose Up
-- Who holds a key: a run or, with a request, one of its tasks. named tells a
-- named limit from a concurrency rule.
CREATE TABLE slots (
  run     INTEGER NOT NULL,
  request INTEGER NOT NULL,
  named   INTEGER NOT NULL,
  rule    TEXT NOT NULL,
  key     TEXT NOT NULL,
  kind    INTEGER NOT NULL,
  org     INTEGER NOT NULL,
  slot    INTEGER NOT NULL,
  size    INTEGER NOT NULL,
  PRIMARY KEY (run, request, named, rule, key, kind)
) STRICT, WITHOUT ROWID;
CREATE INDEX slots_by_key ON slots (org, named, rule, key, run);
CREATE INDEX shared_slots ON slots (org, run) WHERE kind = 1;

-- Tasks that wait for named limits. One that has a grant which its run has yet
-- to use has no lane. pinning marks those whose run holds slots meanwhile.
CREATE TABLE waiters (
  id      INTEGER PRIMARY KEY,
  org     INTEGER NOT NULL,
  run     INTEGER NOT NULL,
  round   INTEGER NOT NULL,
  lane    TEXT,
  claims  BLOB NOT NULL,
  pinning INTEGER NOT NULL,
  granted BLOB
) STRICT;
CREATE INDEX waiters_by_lane ON waiters (org, lane, id) WHERE lane IS NOT NULL;
CREATE INDEX pinning_waiters ON waiters (org, id) WHERE pinning = 1;

-- Until when a downstream has asked callers to stay away.
CREATE TABLE pauses (
  org   INTEGER NOT NULL,
  rule  TEXT NOT NULL,
  key   TEXT NOT NULL,
  until INTEGER NOT NULL,
  PRIMARY KEY (org, rule, key)
) STRICT, WITHOUT ROWID;

-- The run that stands for a burst on one debounce key, and those merged into it.
CREATE TABLE bursts (
  family   INTEGER NOT NULL,
  key      TEXT NOT NULL,
  org      INTEGER NOT NULL,
  run      INTEGER NOT NULL,
  since    INTEGER NOT NULL,
  due      INTEGER NOT NULL,
  size     INTEGER NOT NULL,
  priority INTEGER NOT NULL,
  merged   BLOB,
  PRIMARY KEY (family, key)
) STRICT;
CREATE INDEX bursts_by_due ON bursts (org, due);
