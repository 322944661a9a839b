package store

import (
	"database/sql"

	"github.com/weir/weir/internal/topic"
)

// An Event is one entry of the event log. It is numbered like a run, so a run
// can tell which events came after it.
type Event struct {
	ID, Org         int64
	Source, EventID string
	ReceivedAt      int64
	Notes, Data     []byte
}

// An Outcome is what an event did to a run. The numbers are a stored format.
type Outcome int64

// The outcomes.
const (
	Offered Outcome = iota // the run listened on its topic
	Consumed
	Started
)

func (o Outcome) String() string { return [...]string{"offered", "consumed", "started"}[o] }

// InsertEvent logs an event under its topics, and sends a letter to each run that listens on one.
func (o *Ops) InsertEvent(e *Event, topics []topic.Topic, letter []byte) {
	o.Order(e.Org)
	o.add(`INSERT INTO events (id, org, source, event_id, received_at, notes, data) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		e.ID, e.Org, e.Source, e.EventID, e.ReceivedAt, e.Notes, e.Data)
	for _, t := range topics {
		o.add(`INSERT INTO event_topics (org, topic, event) VALUES (?, ?, ?)`, e.Org, t[:], e.ID)
		o.add(`INSERT INTO event_runs (event, run, outcome) SELECT ?, run, ? FROM listeners WHERE org = ? AND topic = ? ON CONFLICT DO NOTHING`,
			e.ID, int64(Offered), e.Org, t[:])
	}
	if len(topics) > 0 {
		o.add(`INSERT INTO inbox (org, run, letter) SELECT ?, run, ? FROM event_runs WHERE event = ?`, e.Org, letter, e.ID)
	}
}

// SetOutcome records what an event did to a run.
func (o *Ops) SetOutcome(event, run int64, outcome Outcome) {
	o.add(`INSERT INTO event_runs (event, run, outcome) VALUES (?, ?, ?) ON CONFLICT (event, run) DO UPDATE SET outcome = excluded.outcome`, event, run, int64(outcome))
}

// Subscribe makes a run's task a listener on a topic.
func (o *Ops) Subscribe(org int64, t topic.Topic, run int64, visit uint64) {
	o.Order(org)
	o.add(`INSERT INTO listeners (org, topic, run, visit) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING`, org, t[:], run, int64(visit))
}

// Unsubscribe undoes Subscribe.
func (o *Ops) Unsubscribe(org int64, t topic.Topic, run int64, visit uint64) {
	o.Order(org)
	o.add(`DELETE FROM listeners WHERE org = ? AND topic = ? AND run = ? AND visit = ?`, org, t[:], run, int64(visit))
}

// Unheard returns the numbers of a topic's oldest events after a number that a run has not consumed.
func (r *Reader) Unheard(org int64, t topic.Topic, run, after int64, most int) ([]int64, error) {
	return all(r, scanValue[int64], `SELECT event FROM event_topics t WHERE org = ? AND topic = ? AND event > ?
		AND NOT EXISTS (SELECT 1 FROM event_runs WHERE event = t.event AND run = ? AND outcome <> ?) ORDER BY event LIMIT ?`,
		org, t[:], after, run, int64(Offered), int64(most))
}

// An Offer is one topic of an event that a run listened for, and has not consumed.
type Offer struct {
	Event int64
	Topic topic.Topic
}

// Offers returns a run's oldest after an event.
func (r *Reader) Offers(run, after int64, most int) ([]Offer, error) {
	return all(r, func(rows *sql.Rows) (o Offer, err error) {
		var t []byte
		err = rows.Scan(&o.Event, &t)
		copy(o.Topic[:], t)
		return o, err
	}, `SELECT r.event, t.topic FROM event_runs r JOIN event_topics t ON t.event = r.event
		WHERE r.run = ? AND r.outcome = 0 AND r.event > ? ORDER BY r.event LIMIT ?`, run, after, int64(most))
}

const selectEvent = `SELECT id, org, source, event_id, received_at, notes, data FROM events `

func scanEvent(rows *sql.Rows) (*Event, error) {
	e := new(Event)
	return e, rows.Scan(&e.ID, &e.Org, &e.Source, &e.EventID, &e.ReceivedAt, &e.Notes, &e.Data)
}

// Event returns one of an org's events, or ErrNotFound.
func (r *Reader) Event(org, id int64) (*Event, error) {
	return one(r, scanEvent, selectEvent+`WHERE id = ? AND org = ?`, id, org)
}

// An EventRun is one run that an event reached.
type EventRun struct {
	Run     int64
	Outcome Outcome
}

// EventRuns returns the oldest runs that an event reached.
func (r *Reader) EventRuns(event int64, most int) ([]EventRun, error) {
	return all(r, func(rows *sql.Rows) (e EventRun, err error) {
		err = rows.Scan(&e.Run, (*int64)(&e.Outcome))
		return e, err
	}, `SELECT run, outcome FROM event_runs WHERE event = ? ORDER BY run LIMIT ?`, event, int64(most))
}

// Listened reports whether any run listens on a topic.
func (r *Reader) Listened(org int64, t topic.Topic) (bool, error) {
	return one(r, scanValue[bool], `SELECT EXISTS (SELECT 1 FROM listeners WHERE org = ? AND topic = ?)`, org, t[:])
}

// EventSince returns the number of the event with a source and id that has come since a time, or ErrNotFound.
func (r *Reader) EventSince(org int64, source, id string, since int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT id FROM events
		WHERE org = ? AND source = ? AND event_id = ? AND received_at >= ? ORDER BY id DESC LIMIT 1`, org, source, id, since)
}

// EventsBelow returns the numbers of an org's events below a number, newest first.
func (r *Reader) EventsBelow(org, below int64, most int) ([]int64, error) {
	return all(r, scanValue[int64], `SELECT id FROM events WHERE org = ? AND id < ? ORDER BY id DESC LIMIT ?`, org, below, int64(most))
}
