-- +goose Up
-- Sign-in links of the console. code is a hash, and only the link itself opens sealed.
CREATE TABLE links (
  code       BLOB PRIMARY KEY,
  sealed     BLOB NOT NULL,
  expires_at INTEGER NOT NULL
) STRICT;

CREATE TABLE spent_links (
  code       BLOB PRIMARY KEY,
  expires_at INTEGER NOT NULL
) STRICT;
