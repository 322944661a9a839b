-- +goose Up
-- The work items of deferred delivery. Each names what its own commit wrote: a
-- range of events, a range of new runs, and the letters up to last_letter.
-- AUTOINCREMENT, because the deliverer remembers numbers of rows that it deletes.
CREATE TABLE deferrals (
  id          INTEGER PRIMARY KEY AUTOINCREMENT,
  org         INTEGER NOT NULL,
  at          INTEGER NOT NULL,
  events      INTEGER NOT NULL,
  first_event INTEGER NOT NULL,
  started     INTEGER NOT NULL,
  first_run   INTEGER NOT NULL,
  answered    INTEGER NOT NULL,
  woken       INTEGER NOT NULL,
  last_letter INTEGER NOT NULL
) STRICT;
CREATE INDEX deferrals_by_org ON deferrals (org, id);

-- Answers to approvals that their run has yet to take, or has refused.
CREATE TABLE deferred_answers (
  id      INTEGER PRIMARY KEY AUTOINCREMENT,
  run     INTEGER NOT NULL,
  visit   INTEGER NOT NULL,
  answer  BLOB NOT NULL,
  refusal TEXT NOT NULL
) STRICT;
CREATE INDEX deferred_answers_by_run ON deferred_answers (run, id);
