-- +goose Up
CREATE TABLE links (
  code       bytea PRIMARY KEY,
  sealed     bytea NOT NULL,
  expires_at bigint NOT NULL
);

CREATE TABLE spent_links (
  code       bytea PRIMARY KEY,
  expires_at bigint NOT NULL
);
