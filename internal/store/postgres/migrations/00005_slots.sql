-- +goose Up
CREATE TABLE slots (
  run     bigint NOT NULL,
  request bigint NOT NULL,
  named   bigint NOT NULL,
  rule    text COLLATE "C" NOT NULL,
  key     text COLLATE "C" NOT NULL,
  kind    bigint NOT NULL,
  org     bigint NOT NULL,
  slot    bigint NOT NULL,
  size    bigint NOT NULL,
  PRIMARY KEY (run, request, named, rule, key, kind)
);
CREATE INDEX slots_by_key ON slots (org, named, rule, key, run) WHERE org IS NOT NULL;
CREATE INDEX shared_slots ON slots (org, run) WHERE kind = 1;

CREATE TABLE waiters (
  id      bigint PRIMARY KEY,
  org     bigint NOT NULL,
  run     bigint NOT NULL,
  round   bigint NOT NULL,
  lane    text COLLATE "C",
  claims  bytea NOT NULL,
  pinning bigint NOT NULL,
  granted bytea
);
CREATE INDEX waiters_by_lane ON waiters (org, lane, id) WHERE lane IS NOT NULL;
CREATE INDEX pinning_waiters ON waiters (org, id) WHERE pinning = 1;

CREATE TABLE pauses (
  org   bigint NOT NULL,
  rule  text COLLATE "C" NOT NULL,
  key   text COLLATE "C" NOT NULL,
  until bigint NOT NULL,
  PRIMARY KEY (org, rule, key)
);

CREATE TABLE bursts (
  family   bigint NOT NULL,
  key      text COLLATE "C" NOT NULL,
  org      bigint NOT NULL,
  run      bigint NOT NULL,
  since    bigint NOT NULL,
  due      bigint NOT NULL,
  size     bigint NOT NULL,
  priority bigint NOT NULL,
  merged   bytea,
  PRIMARY KEY (family, key)
);
CREATE INDEX bursts_by_due ON bursts (org, due);
