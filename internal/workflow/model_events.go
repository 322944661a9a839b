package workflow

import (
	"regexp"
	"time"

	"github.com/weir/weir/internal/expr"
)

// Listen waits for events.
type Listen struct {
	To      Strategy
	Read    Read
	Foreach *Foreach // may be nil
}

// Read is the part of an event that a workflow receives.
type Read uint8

// The ways to read an event.
const (
	ReadData Read = iota
	ReadEnvelope
	ReadRaw
)

// Foreach handles each event that a Listen consumes.
type Foreach struct {
	Item, At string // variable names, with defaults filled in
	// Task is a Do with the path LISTEN/foreach and foreach's own tasks, output
	// and export. Its input is the event.
	Task *Task
}

// A Strategy says which events to consume, and when that is enough.
type Strategy struct {
	// All wants one event for each filter. Otherwise any filter will do, as
	// for one and any. An empty any has one filter that matches everything.
	All     bool
	Filters []*Filter
	// With Until or UntilEvents, consuming goes on until the condition holds
	// for the array of events so far, or until those other events have come.
	Until       *expr.Expr
	UntilEvents *Strategy
}

// A Filter picks events, which it sees in their JSON form.
type Filter struct {
	// Path is the filter's JSON pointer.
	Path      string
	With      []Attribute   // sorted by name
	Correlate []Correlation // sorted by name
}

// LiteralType is the one type of event that the filter takes, or empty if there may be several.
func (f *Filter) LiteralType() string {
	for _, a := range f.With {
		if a.Name == "type" && a.Literal != nil && a.Pattern == nil {
			return *a.Literal
		}
	}
	return ""
}

// An Attribute is one entry of a filter's with. Either Value or Test is set.
type Attribute struct {
	Name string
	// Value is what the attribute must equal; a wanted object may be a subset
	// of the event's. Its expressions are evaluated on the task's input.
	Value Template
	// Literal is set when Value has no expressions and is a string.
	Literal *string
	// Pattern is set when Literal uses regular expression syntax other than
	// the dot. It is anchored, and an attribute that it matches is equal too.
	Pattern *regexp.Regexp
	// Test is an entry that is one expression, evaluated on the attribute. A
	// boolean result decides; any other must equal the attribute.
	Test *expr.Expr
}

// A Correlation ties an event to a run.
type Correlation struct {
	Name string
	// From is evaluated on the event, with no variables, so that its value can
	// be indexed when the event arrives.
	From *expr.Expr
	// Expect is evaluated on the task's input. If nil, the first event consumed
	// sets the value for all correlations of this name in the strategy.
	Expect Template
}

// Schedule says what starts runs. Any of its parts may be set.
type Schedule struct {
	Every time.Duration
	After *time.Duration
	Cron  Cron
	On    *Strategy // without Until or UntilEvents
	Read  Read
}

// Cron is a cron expression in the workflow's time zone.
type Cron interface {
	// Next returns the first tick after t, or the zero time if there is none.
	// A time that daylight saving skips or repeats is one tick.
	Next(t time.Time) time.Time
	String() string
}
