-- +goose Up
-- Times are microseconds since 1970.

CREATE TABLE facts (
  name  TEXT PRIMARY KEY,
  value BLOB NOT NULL
) STRICT;

-- family is the id of the first version with the same name.
CREATE TABLE workflows (
  id         INTEGER PRIMARY KEY,
  org        INTEGER NOT NULL,
  family     INTEGER NOT NULL,
  name       TEXT NOT NULL,
  version    TEXT NOT NULL,
  source     BLOB NOT NULL,
  created_at INTEGER NOT NULL,
  UNIQUE (org, name, version)
) STRICT;

CREATE TABLE runs (
  id           INTEGER PRIMARY KEY,
  org          INTEGER NOT NULL,
  workflow     INTEGER NOT NULL,
  family       INTEGER NOT NULL,
  source       TEXT NOT NULL,
  parent       INTEGER NOT NULL,
  parent_visit INTEGER NOT NULL,
  depth        INTEGER NOT NULL,
  created_at   INTEGER NOT NULL,
  input        BLOB NOT NULL,
  status       INTEGER NOT NULL,
  lane         TEXT,
  place        INTEGER NOT NULL,
  held_by      TEXT NOT NULL,
  wake_at      INTEGER,
  started_at   INTEGER NOT NULL,
  ended_at     INTEGER NOT NULL,
  result       BLOB,
  records      INTEGER NOT NULL,
  notes        BLOB,
  state        BLOB,
  history      BLOB
) STRICT;
CREATE INDEX runs_by_status ON runs (org, status, id);
CREATE INDEX runs_by_family ON runs (family, id);
CREATE INDEX runs_by_source ON runs (org, source, id);
CREATE INDEX runs_by_parent ON runs (parent, id) WHERE parent <> 0;
-- These two hold only the runs that wait: they are the backlog and the timers.
CREATE INDEX backlog ON runs (org, lane, id) WHERE lane IS NOT NULL;
CREATE INDEX timers ON runs (org, wake_at, id) WHERE wake_at IS NOT NULL;

-- Large values, and history that has outgrown its run's row. Both take their
-- numbers from runs.records.
CREATE TABLE blobs (
  run  INTEGER NOT NULL,
  n    INTEGER NOT NULL,
  data BLOB NOT NULL,
  PRIMARY KEY (run, n)
) STRICT;
CREATE TABLE history (
  run  INTEGER NOT NULL,
  n    INTEGER NOT NULL,
  data BLOB NOT NULL,
  PRIMARY KEY (run, n)
) STRICT;

-- Slices of a large batch that is accepted and not yet in runs.
CREATE TABLE staged (
  first_run INTEGER PRIMARY KEY,
  runs      BLOB NOT NULL
) STRICT;

CREATE TABLE start_keys (
  family    INTEGER NOT NULL,
  key       TEXT NOT NULL,
  digest    BLOB NOT NULL,
  first_run INTEGER NOT NULL,
  PRIMARY KEY (family, key)
) STRICT, WITHOUT ROWID;

-- What the limits have granted, kept apart from the runs so that nothing which
-- happens to those can refill a window. Row 0 is the task limit's reservation.
CREATE TABLE grants (
  id    INTEGER PRIMARY KEY,
  org   INTEGER NOT NULL,
  quota TEXT NOT NULL,
  key   TEXT NOT NULL,
  at    INTEGER NOT NULL,
  n     INTEGER NOT NULL,
  until INTEGER NOT NULL
) STRICT;
CREATE INDEX grants_by_expiry ON grants (until);

-- AUTOINCREMENT, because readers keep a cursor and rows are deleted behind it.
CREATE TABLE inbox (
  id     INTEGER PRIMARY KEY AUTOINCREMENT,
  org    INTEGER NOT NULL,
  run    INTEGER NOT NULL,
  letter BLOB NOT NULL
) STRICT;
CREATE INDEX inbox_by_org ON inbox (org, id);

CREATE TABLE events (
  id          INTEGER PRIMARY KEY,
  org         INTEGER NOT NULL,
  source      TEXT NOT NULL,
  event_id    TEXT NOT NULL,
  received_at INTEGER NOT NULL,
  notes       BLOB,
  data        BLOB NOT NULL
) STRICT;
CREATE INDEX events_by_org ON events (org, id);
CREATE INDEX events_by_identity ON events (org, source, event_id, id);
CREATE TABLE event_topics (
  org   INTEGER NOT NULL,
  topic BLOB NOT NULL,
  event INTEGER NOT NULL,
  PRIMARY KEY (org, topic, event)
) STRICT, WITHOUT ROWID;
CREATE TABLE listeners (
  org   INTEGER NOT NULL,
  topic BLOB NOT NULL,
  run   INTEGER NOT NULL,
  visit INTEGER NOT NULL,
  PRIMARY KEY (org, topic, run, visit)
) STRICT, WITHOUT ROWID;
CREATE TABLE event_runs (
  event   INTEGER NOT NULL,
  run     INTEGER NOT NULL,
  outcome INTEGER NOT NULL,
  PRIMARY KEY (event, run)
) STRICT, WITHOUT ROWID;

-- A copy for listing. The run's state decides.
CREATE TABLE approvals (
  run        INTEGER NOT NULL,
  visit      INTEGER NOT NULL,
  org        INTEGER NOT NULL,
  open       INTEGER NOT NULL,
  question   BLOB NOT NULL,
  answers    BLOB NOT NULL,
  choice     TEXT NOT NULL,
  PRIMARY KEY (run, visit)
) STRICT;
CREATE INDEX approvals_by_org ON approvals (org, open, run, visit);

-- Lifecycle events on their way to an org's sink.
CREATE TABLE outbox (
  id    INTEGER PRIMARY KEY AUTOINCREMENT,
  org   INTEGER NOT NULL,
  event BLOB NOT NULL
) STRICT;
CREATE INDEX outbox_by_org ON outbox (org, id);
