-- +goose Up
-- With the status in them, every entry of a listing's range matches.
DROP INDEX runs_by_family;
DROP INDEX runs_by_source;
DROP INDEX runs_by_parent;
CREATE INDEX runs_by_parent ON runs (parent, status, id, family, source) WHERE parent <> 0;
CREATE INDEX runs_by_family ON runs (family, status, id) WHERE status <> 0;
CREATE INDEX runs_by_source ON runs (org, source, family, status, id) WHERE status <> 0;

-- Pending runs are listed through this instead: see store.Span. A row may
-- outlast its runs, until retention next tidies up.
CREATE TABLE pending_spans (
  org    INTEGER NOT NULL,
  source TEXT NOT NULL,
  family INTEGER NOT NULL,
  first  INTEGER NOT NULL,
  PRIMARY KEY (org, source, family, first)
) STRICT, WITHOUT ROWID;
INSERT OR IGNORE INTO pending_spans SELECT org, source, family, id >> 22 << 22 FROM runs WHERE status = 0;
INSERT OR IGNORE INTO pending_spans SELECT org, '', family, first FROM pending_spans;

-- Removed runs whose values, history or approvals have yet to follow.
CREATE TABLE remains (
  run INTEGER PRIMARY KEY,
  at  INTEGER NOT NULL
) STRICT;

CREATE INDEX event_topics_by_event ON event_topics (event);
