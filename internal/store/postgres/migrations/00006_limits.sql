-- +goose Up
CREATE TABLE named_limits (
  org    bigint NOT NULL,
  name   text COLLATE "C" NOT NULL,
  spec   bytea NOT NULL,
  pauses bytea NOT NULL,
  PRIMARY KEY (org, name)
);
