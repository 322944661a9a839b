-- +goose Up
ALTER TABLE runs ADD COLUMN owner bigint;
CREATE INDEX runs_by_owner ON runs (owner) WHERE owner IS NOT NULL;

-- The tables below are the cluster's own, and have no like in SQLite.

-- One lease for each boot. Commits lock their node's row FOR KEY SHARE, which
-- stops its deletion and lets heartbeats through.
CREATE TABLE nodes (
  id         bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
  seat       bigint NOT NULL UNIQUE,
  name       text NOT NULL,
  role       text NOT NULL,
  started_at timestamptz NOT NULL,
  expires_at timestamptz NOT NULL,
  report     bytea
) WITH (fillfactor = 20);

CREATE TABLE steward (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  node     bigint NOT NULL REFERENCES nodes ON DELETE CASCADE
);

-- When each part of what nodes keep in memory was last changed.
CREATE TABLE revisions (
  topic    text COLLATE "C" NOT NULL,
  part     bigint NOT NULL,
  revision bigint NOT NULL,
  PRIMARY KEY (topic, part),
  UNIQUE (topic, revision)
);

-- The last failure of each trigger and sink, for the nodes that did not see it.
CREATE TABLE failures (
  org      bigint NOT NULL,
  subject  text COLLATE "C" NOT NULL,
  message  text NOT NULL,
  at       bigint NOT NULL,
  retry_at bigint NOT NULL,
  PRIMARY KEY (org, subject)
);

-- A crash of the database empties these two, and ends every lease as well.
CREATE UNLOGGED TABLE messages (
  recipient bigint NOT NULL,
  sender    bigint NOT NULL,
  n         bigint NOT NULL,
  batch     bytea NOT NULL,
  PRIMARY KEY (recipient, sender, n)
);
ALTER TABLE messages ALTER batch SET STORAGE EXTERNAL;

CREATE UNLOGGED TABLE mutexes (
  name       text COLLATE "C" PRIMARY KEY,
  node       bigint NOT NULL,
  turn       bigint NOT NULL,
  next       bigint,
  expires_at timestamptz NOT NULL
) WITH (fillfactor = 50);
