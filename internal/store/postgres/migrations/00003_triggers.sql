-- +goose Up
CREATE TABLE triggers (
  org      bigint NOT NULL,
  id       text COLLATE "C" NOT NULL,
  state    bigint NOT NULL,
  workflow bigint NOT NULL,
  spec     bytea,
  key      bytea,
  next_at  bigint NOT NULL,
  last_at  bigint NOT NULL,
  last_run bigint NOT NULL,
  PRIMARY KEY (org, id)
);

CREATE TABLE matches (
  key   bytea NOT NULL,
  first bigint NOT NULL,
  scope bytea NOT NULL,
  until bigint NOT NULL,
  data  bytea NOT NULL,
  PRIMARY KEY (key, first)
);
CREATE INDEX matches_by_scope ON matches (scope, first);
CREATE INDEX matches_by_expiry ON matches (until);

CREATE TABLE event_holds (
  event bigint NOT NULL,
  owner text COLLATE "C" NOT NULL,
  scope bytea,
  first bigint NOT NULL,
  PRIMARY KEY (event, owner)
);

CREATE TABLE deliveries (
  org  bigint NOT NULL,
  hook text COLLATE "C" NOT NULL,
  id   text COLLATE "C" NOT NULL,
  run  bigint NOT NULL,
  at   bigint NOT NULL,
  PRIMARY KEY (org, hook, id)
);
CREATE INDEX deliveries_by_age ON deliveries (at);

CREATE TABLE taken_files (
  run      text COLLATE "C" PRIMARY KEY,
  folder   text COLLATE "C" NOT NULL,
  path     text COLLATE "C" NOT NULL,
  size     bigint NOT NULL,
  modified bigint NOT NULL,
  digest   bytea NOT NULL
);
