package store

import (
	"database/sql"
	"iter"
	"time"
)

// Status is a run's state. The numbers are a stored format.
type Status int64

// The states of a run.
const (
	Pending Status = iota
	Running        // has work under way, so a boot loads it
	Waiting        // a timer or a letter brings it back
	Suspended
	Completed
	Faulted
	Cancelled
)

// Statuses names the states, by their numbers.
var Statuses = []string{"pending", "running", "waiting", "suspended", "completed", "faulted", "cancelled"}

func (s Status) String() string { return Statuses[s] }

// Ended reports whether the run has an outcome.
func (s Status) Ended() bool { return s >= Completed }

// A Run is one row of runs. Times are microseconds since 1970, and 0 is none.
// The cbor keys are the format of a staged batch.
type Run struct {
	ID       int64  `cbor:"1,keyasint"`
	Org      int64  `cbor:"2,keyasint"`
	Workflow int64  `cbor:"3,keyasint"`
	Family   int64  `cbor:"4,keyasint"`
	Source   string `cbor:"5,keyasint"`
	Parent   int64  `cbor:"-"`
	// ParentVisit is the parent's task that awaits the run, or 0.
	ParentVisit int64  `cbor:"-"`
	Depth       int64  `cbor:"6,keyasint,omitempty"`
	CreatedAt   int64  `cbor:"7,keyasint"`
	Input       []byte `cbor:"8,keyasint"`
	// Place is the run's number in its lane.
	Place int64 `cbor:"9,keyasint"`

	Standing `cbor:"12,keyasint,omitempty"`
	// Result is the output, the fault or the reason for cancelling.
	Result []byte `cbor:"-"`
	// Records is the last number given to one of the run's blobs or pieces of history.
	Records int64  `cbor:"10,keyasint,omitempty"`
	Notes   []byte `cbor:"11,keyasint,omitempty"`
	State   []byte `cbor:"-"`
	// History is the newest part of the run's history.
	History []byte `cbor:"-"`
	// Admission is what the limits have given a pending run that is lent to its owner.
	Admission []byte `cbor:"-"`
}

// Standing is the part of a run that stays the same through most steps. It is
// written apart, because writing an indexed column costs even if it is unchanged.
type Standing struct {
	Status Status `cbor:"-"`
	// Lane is set while the run is pending, and only then.
	Lane   string `cbor:"1,keyasint,omitempty"`
	HeldBy string `cbor:"-"`
	// WakeAt is when the run has something to do. For one that has not started, that is to expire.
	WakeAt    int64 `cbor:"2,keyasint,omitempty"`
	StartedAt int64 `cbor:"-"`
	EndedAt   int64 `cbor:"-"`
	// Owner is the node that has the run in memory, where several share a store.
	Owner int64 `cbor:"-"`
}

// InsertRun stores a new run.
func (o *Ops) InsertRun(r *Run) {
	o.cover(r)
	o.add(`INSERT INTO runs (id, org, workflow, family, source, parent, parent_visit, depth, created_at, input,
		status, lane, place, held_by, wake_at, started_at, ended_at, result, records, notes, state, history, owner)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.ID, r.Org, r.Workflow, r.Family, r.Source, r.Parent, r.ParentVisit, r.Depth, r.CreatedAt, r.Input,
		int64(r.Status), nullable(r.Lane), r.Place, r.HeldBy, nullable(r.WakeAt), r.StartedAt, r.EndedAt, r.Result, r.Records, r.Notes, r.State, r.History,
		nullable(r.Owner))
}

// UpdateRun stores a run whose standing was last stored as before.
func (o *Ops) UpdateRun(r *Run, before Standing) {
	if r.Standing == before {
		o.add(`UPDATE runs SET records = ?, notes = ?, state = ?, history = ? WHERE id = ?`, r.Records, r.Notes, r.State, r.History, r.ID)
		return
	}
	o.cover(r)
	o.requireRun(r, before)
	o.add(`UPDATE runs SET status = ?, lane = ?, held_by = ?, wake_at = ?, started_at = ?, ended_at = ?,
		result = ?, records = ?, notes = ?, state = ?, history = ?, owner = ? WHERE id = ?`,
		int64(r.Status), nullable(r.Lane), r.HeldBy, nullable(r.WakeAt), r.StartedAt, r.EndedAt, r.Result, r.Records, r.Notes, r.State, r.History,
		nullable(r.Owner), r.ID)
}

// MoveRun puts a pending run into another lane.
func (o *Ops) MoveRun(id int64, lane string) {
	o.add(`UPDATE runs SET lane = ? WHERE id = ? AND lane IS NOT NULL`, lane, id)
}

// SetInput replaces the input of a run that has not started.
func (o *Ops) SetInput(id int64, input []byte) {
	o.add(`UPDATE runs SET input = ? WHERE id = ?`, input, id)
}

const selectRun = `SELECT id, org, workflow, family, source, parent, parent_visit, depth, created_at, input,
	status, coalesce(lane, ''), place, held_by, coalesce(wake_at, 0), started_at, ended_at, result, records, notes, state, history,
	coalesce(owner, 0), admission FROM runs `

func scanRun(rows *sql.Rows) (*Run, error) {
	r := new(Run)
	return r, rows.Scan(&r.ID, &r.Org, &r.Workflow, &r.Family, &r.Source, &r.Parent, &r.ParentVisit, &r.Depth, &r.CreatedAt, &r.Input,
		(*int64)(&r.Status), &r.Lane, &r.Place, &r.HeldBy, &r.WakeAt, &r.StartedAt, &r.EndedAt, &r.Result, &r.Records, &r.Notes, &r.State, &r.History,
		&r.Owner, &r.Admission)
}

// Run returns one of an org's runs, or ErrNotFound.
func (r *Reader) Run(org, id int64) (*Run, error) {
	return one(r, scanRun, selectRun+`WHERE id = ? AND org = ?`, id, org)
}

// LastRunID returns the highest number that a run, an event or a waiter has.
func (r *Reader) LastRunID() (int64, error) {
	return one(r, scanValue[int64], `SELECT coalesce(max(id), 0) FROM (SELECT max(id) AS id FROM runs UNION ALL SELECT max(id) FROM events UNION ALL SELECT max(id) FROM waiters) AS highest`)
}

// Lane yields a lane's pending runs from a number on, oldest first.
func (r *Reader) Lane(org int64, lane string, from int64) iter.Seq2[*Run, error] {
	return paged(r, scanRun, func(last *Run) []any { return []any{org, lane, last.ID + 1} },
		selectRun+`WHERE org = ? AND lane = ? AND id >= ? ORDER BY id`, org, lane, from)
}

// Running yields the runs that had work under way, from a number on.
func (r *Reader) Running(org, from int64) iter.Seq2[*Run, error] {
	return paged(r, scanRun, func(last *Run) []any { return []any{org, int64(Running), last.ID + 1} },
		selectRun+`WHERE org = ? AND status = ? AND id >= ? ORDER BY id`, org, int64(Running), from)
}

// A Timer is a place in the order in which runs wake.
type Timer struct{ At, Run int64 }

// Timers yields the runs that have a time to wake, from a place on.
func (r *Reader) Timers(org int64, from Timer) iter.Seq2[*Run, error] {
	return paged(r, scanRun, func(last *Run) []any { return []any{org, last.WakeAt, last.ID + 1} },
		selectRun+`WHERE org = ? AND wake_at IS NOT NULL AND (wake_at, id) >= (?, ?) ORDER BY wake_at, id`, org, from.At, from.Run)
}

// A LaneSummary describes one lane of the stored backlog.
type LaneSummary struct {
	Org                        int64
	Lane                       string
	Waiting, Oldest, LastPlace int64
}

// Lanes yields every lane that has pending runs.
func (r *Reader) Lanes() iter.Seq2[LaneSummary, error] {
	return each(r, func(rows *sql.Rows) (l LaneSummary, err error) {
		err = rows.Scan(&l.Org, &l.Lane, &l.Waiting, &l.Oldest, &l.LastPlace)
		return l, err
	}, `SELECT org, lane, waiting, oldest, (SELECT place FROM runs WHERE id = newest)
		FROM (SELECT org, lane, count(*) AS waiting, min(id) AS oldest, max(id) AS newest FROM runs WHERE lane IS NOT NULL GROUP BY org, lane) AS lanes`)
}

// HeadPlace returns the place of a lane's oldest run, or ErrNotFound.
func (r *Reader) HeadPlace(org int64, lane string) (int64, error) {
	return one(r, scanValue[int64], `SELECT place FROM runs WHERE org = ? AND lane = ? ORDER BY id LIMIT 1`, org, lane)
}

// Ahead counts the runs before one in its lane, up to a number. It reads an index entry for each.
func (r *Reader) Ahead(org int64, lane string, id, most int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT count(*) FROM (SELECT 1 FROM runs WHERE org = ? AND lane = ? AND id < ? LIMIT ?) AS ahead`, org, lane, id, most)
}

// FirstID returns the lowest number that a run or an event has if it came at a
// time or later. Numbers follow the clock, so age needs no index.
func FirstID(at time.Time) int64 { return at.UnixMicro() << 10 }

// AcceptedAt undoes FirstID, in microseconds.
func AcceptedAt(id int64) int64 { return id >> 10 }
