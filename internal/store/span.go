package store

// spanWidth is the numbers of about 4 ms.
const spanWidth = 1 << 22

// PendingInSpan joins a row s of pending_spans to its runs. An empty source stands for any.
const PendingInSpan = `runs.org = s.org AND status = 0 AND id >= s.first AND id < s.first + (1 << 22)
	AND runs.family + 0 = s.family AND s.source IN ('', runs.source)`

// A Span is a stretch of numbers that holds pending runs of one workflow and source.
//
// The embedded store lists pending runs through these. A flood of starts then
// writes a row for each span, rather than two index entries for each run that
// would be deleted again when it starts.
type Span struct {
	Org, Family int64
	Source      string
	First       int64
}

// cover belongs with each write that may make a run pending.
func (o *Ops) cover(r *Run) {
	span := Span{r.Org, r.Family, r.Source, r.ID &^ (spanWidth - 1)}
	if n := len(o.spans); r.Status == Pending && (n == 0 || o.spans[n-1] != span) {
		o.spans = append(o.spans, span)
	}
}

// Spans returns those of the runs that the writes make pending.
func (o *Ops) Spans() []Span { return o.spans }
