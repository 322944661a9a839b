-- +goose Up

-- The events that a run listened for and has not consumed, which tell it where to look.
CREATE INDEX event_runs_offered ON event_runs (run, event) WHERE outcome = 0;
