package store

import "database/sql"

// A TriggerState says whether a trigger fires. The numbers are a stored format.
type TriggerState int64

// The states of a trigger.
const (
	TriggerEnabled TriggerState = iota
	TriggerDisabled
	TriggerDeleted
)

// A Trigger is a schedule, a hook or a pickup.
type Trigger struct {
	Org   int64
	ID    string
	State TriggerState
	// Workflow is the version that a schedule is part of.
	Workflow int64
	// Spec is the settings of a hook or a pickup, and Key a hook's own key, sealed.
	Spec, Key []byte
	Firing
}

// A Firing is the part of a trigger that changes each time that it fires.
type Firing struct{ NextAt, LastAt, LastRun int64 }

// PutTrigger creates or replaces a trigger.
func (o *Ops) PutTrigger(t *Trigger) {
	o.DeleteTrigger(t.Org, t.ID)
	o.add(`INSERT INTO triggers (org, id, state, workflow, spec, key, next_at, last_at, last_run) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		t.Org, t.ID, int64(t.State), t.Workflow, t.Spec, t.Key, t.NextAt, t.LastAt, t.LastRun)
}

// SetFiring records that a trigger has fired.
func (o *Ops) SetFiring(org int64, id string, f Firing) {
	o.Order(org)
	o.add(`UPDATE triggers SET next_at = ?, last_at = ?, last_run = ? WHERE org = ? AND id = ?`, f.NextAt, f.LastAt, f.LastRun, org, id)
}

// DeleteTrigger removes a trigger.
func (o *Ops) DeleteTrigger(org int64, id string) {
	o.Order(org)
	o.add(`DELETE FROM triggers WHERE org = ? AND id = ?`, org, id)
}

// RequireSettings makes a commit to a shared store stale if a trigger has other settings by then.
func (o *Ops) RequireSettings(t Trigger) {
	o.Order(t.Org)
	o.Require(`SELECT 1 FROM triggers WHERE org = ? AND id = ? AND state = ? AND workflow = ?
		AND spec IS NOT DISTINCT FROM ? AND key IS NOT DISTINCT FROM ?`, t.Org, t.ID, int64(t.State), t.Workflow, t.Spec, t.Key)
}

// RequireFiring makes a commit stale if a trigger has another firing by then.
func (o *Ops) RequireFiring(t Trigger) {
	o.Order(t.Org)
	o.Require(`SELECT 1 FROM triggers WHERE org = ? AND id = ? AND next_at = ? AND last_run = ?`, t.Org, t.ID, t.NextAt, t.LastRun)
}

const selectTrigger = `SELECT org, id, state, workflow, spec, key, next_at, last_at, last_run FROM triggers`

func scanTrigger(rows *sql.Rows) (t Trigger, err error) {
	err = rows.Scan(&t.Org, &t.ID, (*int64)(&t.State), &t.Workflow, &t.Spec, &t.Key, &t.NextAt, &t.LastAt, &t.LastRun)
	return t, err
}

// Triggers returns those of some orgs, or with nil of all.
func (r *Reader) Triggers(orgs []int64) ([]Trigger, error) {
	query, args := among(selectTrigger, "org", orgs)
	return all(r, scanTrigger, query, args...)
}

// Trigger returns one, or ErrNotFound.
func (r *Reader) Trigger(org int64, id string) (Trigger, error) {
	return one(r, scanTrigger, selectTrigger+` WHERE org = ? AND id = ?`, org, id)
}

// RequireNoDelivery makes a commit stale if Delivery would find one by then.
func (o *Ops) RequireNoDelivery(org int64, hook, id string, since int64) {
	o.Order(org)
	o.Require(`SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE org = ? AND hook = ? AND id = ? AND at >= ?)`, org, hook, id, since)
}

// PutDelivery remembers the run that a hook's delivery started, and forgets a
// few deliveries from before a time.
func (o *Ops) PutDelivery(org int64, hook, id string, run, at, forgetBefore int64) {
	o.add(`DELETE FROM deliveries WHERE (org, hook, id) IN (SELECT org, hook, id FROM deliveries WHERE at < ? LIMIT 16)`, forgetBefore)
	o.add(`INSERT INTO deliveries (org, hook, id, run, at) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (org, hook, id) DO UPDATE SET run = excluded.run, at = excluded.at`, org, hook, id, run, at)
}

// Delivery returns the run that a delivery has started since a time, or ErrNotFound.
func (r *Reader) Delivery(org int64, hook, id string, since int64) (int64, error) {
	return one(r, scanValue[int64], `SELECT run FROM deliveries WHERE org = ? AND hook = ? AND id = ? AND at >= ?`, org, hook, id, since)
}

// A TakenFile is a file in a pickup's folder that has its run.
type TakenFile struct {
	Run, Folder, Path string
	// Modified is in nanoseconds since 1970.
	Size, Modified int64
	Digest         []byte
}

// PutTakenFile belongs in the commit that starts the file's run.
func (o *Ops) PutTakenFile(f TakenFile) {
	o.add(`INSERT INTO taken_files (run, folder, path, size, modified, digest) VALUES (?, ?, ?, ?, ?, ?)`, f.Run, f.Folder, f.Path, f.Size, f.Modified, f.Digest)
}

// DeleteTakenFile forgets a file that has left its folder.
func (o *Ops) DeleteTakenFile(run string) { o.add(`DELETE FROM taken_files WHERE run = ?`, run) }

// TakenFiles returns those of a folder.
func (r *Reader) TakenFiles(folder string) ([]TakenFile, error) {
	return all(r, func(rows *sql.Rows) (f TakenFile, err error) {
		err = rows.Scan(&f.Run, &f.Folder, &f.Path, &f.Size, &f.Modified, &f.Digest)
		return f, err
	}, `SELECT run, folder, path, size, modified, digest FROM taken_files WHERE folder = ? ORDER BY run`, folder)
}
