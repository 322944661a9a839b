package workflow

// A Concurrency bounds the runs that have started and not yet ended.
type Concurrency struct {
	Key Template // nil for the whole workflow or scope
	// KeyText is the key as it was written, by which a later version's entry is known.
	KeyText  string
	Limit    int64
	WhenFull WhenFull
	// Scope shares the count with the other workflows that name it.
	Scope string
}

// WhenFull says what becomes of a run whose key has no free slot.
type WhenFull uint8

// The policies. Replace cancels the oldest holder.
const (
	Queue WhenFull = iota
	Skip
	Replace
)

// A Debounce merges runs of one key that arrive less than a period apart.
type Debounce struct {
	Key     Template // may be nil
	Period  Duration
	MaxWait Duration // may be nil
	// KeepAll gives the last run an array of all the inputs.
	KeepAll bool
}

// A LimitUse charges each attempt of a task to a named limit. One task may name
// a limit more than once, with keys that are written differently.
type LimitUse struct {
	Name      string
	Key, Cost Template // may be nil
}

// Governed reports whether anything but a plan can hold a run of the workflow or its tasks.
func (d *Definition) Governed() bool {
	return d.Priority != nil || d.Debounce != nil || d.Expire != nil || len(d.Concurrency)+len(d.LimitNames) > 0
}
