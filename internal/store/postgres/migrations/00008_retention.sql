-- +goose Up
DROP INDEX runs_by_family;
DROP INDEX runs_by_source;
DROP INDEX runs_by_parent;
CREATE INDEX runs_by_parent ON runs (parent, status, id, family, source) WHERE parent <> 0;
CREATE INDEX runs_by_family ON runs (family, status, id) WHERE family IS NOT NULL;
CREATE INDEX runs_by_source ON runs (org, source, family, status, id) WHERE source IS NOT NULL;

CREATE TABLE remains (
  run bigint PRIMARY KEY,
  at  bigint NOT NULL
);

CREATE INDEX event_topics_by_event ON event_topics (event);
