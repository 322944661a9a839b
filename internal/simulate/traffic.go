package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// maxRuns bounds a simulation's memory.
const maxRuns = 10_000_000

const maxTasks = 1_000_000_000 // in one run

// An arrival is some single requests at one moment.
type arrival struct {
	*terms
	at, duration time.Duration
	source       *source
	count, tasks int64
}

type source struct {
	name  string
	index int32
}

// Traffic is the requests to replay, in any order.
type Traffic struct {
	definitions []*workflow.Definition
	arrivals    []arrival
	sources     map[string]*source
	runs, tasks int64
	walks       map[*workflow.Definition]*walk
	notes       map[string]bool

	fields   map[string]field // by each spelling met so far
	calendar calendar
	notation notation
	// evaluated says that fields of no meaning here were given to an expression.
	evaluated bool
}

// NewTraffic returns empty traffic for some workflows, which may be none.
func NewTraffic(definitions []*workflow.Definition) *Traffic {
	return &Traffic{
		definitions: definitions, sources: map[string]*source{}, fields: map[string]field{}, calendar: newCalendar(),
		walks: map[*workflow.Definition]*walk{}, notes: map[string]bool{},
	}
}

// Add counts in one record of an arrivals file.
func (t *Traffic) Add(doc *value.Doc) error {
	r, err := t.record(doc.Value())
	if err != nil {
		return err
	}
	a := arrival{terms: free}
	if a.at, err = t.time(r.text[fieldAt]); err != nil {
		return err
	}
	if a.count, err = whole("count", cmp.Or(r.text[fieldCount], "1"), maxRuns); err != nil {
		return err
	}
	if a.tasks, err = whole("tasks", cmp.Or(r.text[fieldTasks], "0"), maxTasks); err != nil {
		return err
	}
	if a.duration, err = t.duration(r.text[fieldDuration]); err != nil {
		return err
	}
	name := r.text[fieldSource]
	if d := t.definition(r.text[fieldWorkflow]); d != nil {
		a.tasks = cmp.Or(a.tasks, int64(d.Leaves))
		if a.terms, err = t.termsOf(d, &r, a.at); err != nil {
			return err
		}
		if len(a.keys) > 0 && len(a.calls) == 0 && r.text[fieldDuration] == "" {
			t.note("Some arrivals of %s have no duration, so they free their concurrency keys at once.", d.Name)
		}
		if name, err = t.sourceOf(d, &r, a.at); err != nil {
			return err
		}
	} else if len(t.definitions) > 0 && r.text[fieldTasks] == "" {
		return fmt.Errorf("no file defines the workflow %.60q; give its definition too, or give the arrival a number of tasks", r.text[fieldWorkflow])
	}
	if a.count == 0 {
		return nil
	}
	a.tasks, a.source = max(a.tasks, int64(len(a.calls)), 1), t.source(cmp.Or(name, "api"))
	if t.runs += a.count; t.runs > maxRuns {
		return fmt.Errorf("this makes more than %d runs, the most that are simulated; replay a shorter stretch", maxRuns)
	}
	t.tasks, t.arrivals = t.tasks+a.count*a.tasks, append(t.arrivals, a)
	return nil
}

// Ignored lists the fields that had no effect, since one may be misspelt.
func (t *Traffic) Ignored() []string {
	if t.evaluated {
		return nil
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.fields)), func(name string) bool { return t.fields[name] != fieldOther })
}

func (t *Traffic) time(text string) (time.Duration, error) {
	if text == "" {
		return 0, errors.New(`it has no time; give it a field named at, such as 2027-03-01T09:00:00Z or 1m30s`)
	}
	at, notation, err := t.calendar.read(text)
	if err != nil {
		return 0, fmt.Errorf("%.60q %w", text, err)
	}
	if t.notation = cmp.Or(t.notation, notation); t.notation != notation {
		return 0, fmt.Errorf("%.60q is %s, but the first arrival has %s; write all times in one way", text, notation, t.notation)
	}
	return at, nil
}

func (t *Traffic) duration(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	if d, notation, err := t.calendar.read(text); err == nil && notation == offset {
		return d, nil
	}
	d, err := workflow.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("duration is %.40q; write seconds, or a length such as 1m30s, 0:01:30 or PT90S", text)
	}
	return d, nil
}

// note records an assumption that the report must own up to.
func (t *Traffic) note(format string, args ...any) { t.notes[fmt.Sprintf(format, args...)] = true }

// whole reads a count. It takes 50.0 but not 1.000, which could be a thousand.
func whole(name, text string, most int64) (int64, error) {
	number, err := strconv.ParseFloat(text, 64)
	n := int64(number)
	if err != nil || float64(n) != number || n < 0 || n > most || strings.HasSuffix(text, ".000") {
		return 0, fmt.Errorf("%s is %.40q; write a whole number from 0 to %d, in digits alone", name, text, most)
	}
	return n, nil
}

func (t *Traffic) source(name string) *source {
	if t.sources[name] == nil {
		t.sources[name] = &source{name, int32(len(t.sources))}
	}
	return t.sources[name]
}

// definition finds NAME or NAMESPACE/NAME, perhaps with @VERSION. No name means the first.
func (t *Traffic) definition(reference string) *workflow.Definition {
	reference, version, _ := strings.Cut(reference, "@")
	namespace, name, qualified := strings.Cut(reference, "/")
	if !qualified {
		name = namespace
	}
	for _, d := range t.definitions {
		if reference == "" || d.Name == name && (!qualified || d.Namespace == namespace) && (version == "" || d.Version == version) {
			return d
		}
	}
	return nil
}

// sourceOf puts metadata.weir.source before the record's own.
func (t *Traffic) sourceOf(d *workflow.Definition, r *record, at time.Duration) (string, error) {
	own := r.text[fieldSource]
	// An exported run has no input to evaluate, and has the source that came of it.
	if _, computed := d.Source.(*expr.Expr); d.Source == nil || computed && r.input == nil && own != "" {
		return own, nil
	} else if computed && r.input == nil {
		t.evaluated, r.input = true, r.asInput()
	}
	v, err := d.Source.Eval(r.input, &expr.Env{Now: epoch.Add(at)})
	if err != nil {
		return "", fmt.Errorf("metadata.weir.source of %s fails: %w; give the arrival a source, or the input that it needs", d.Name, err)
	}
	name, ok := value.Text(v)
	if !ok {
		return "", fmt.Errorf("metadata.weir.source of %s gives %s; it must give text", d.Name, value.Kind(v))
	}
	return cmp.Or(name, own), nil
}
