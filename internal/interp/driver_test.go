package interp_test

import (
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// A driver stands where the engine does, in virtual time.
type driver struct {
	t       testing.TB
	id      string
	def     *workflow.Definition
	input   *value.Doc
	run     *interp.Run
	now     time.Time
	plan    plan.Plan
	secrets map[string]any
	schemas map[string]string // by "TOKEN@PATH"
	outside

	// gap is the time between permits, and permitAt that of the next.
	gap      time.Duration
	permitAt time.Time
	ready    []*interp.Frame
	arrivals []arrival
	history  []interp.Entry
	shelf    shelf

	// crashes is asked after each call into the run whether to store and reload it.
	crashes func() bool
	// calls counts them, and past patience the run is taken to be stuck.
	calls, patience int
}

type arrival struct {
	at time.Time
	do func()
}

var shorthand = regexp.MustCompile(`(GET|RAISE)\(([^)]*)\)`)

// compile adds the document, and expands GET(path) and RAISE(name) within flow mappings.
func compile(t testing.TB, source string) *workflow.Definition {
	t.Helper()
	source = shorthand.ReplaceAllStringFunc(source, func(match string) string {
		part := shorthand.FindStringSubmatch(match)
		if part[1] == "GET" {
			return "call: http, with: {method: get, endpoint: 'http://service.test/" + part[2] + "'}"
		}
		return "raise: {error: {type: 'http://errors.test/" + part[2] + "', status: 400}}"
	})
	def, err := workflow.Compile([]byte("document: {dsl: 1.0.3, namespace: test, name: flow, version: 1.0.0}\n" + source))
	if err != nil {
		t.Fatal(err)
	}
	return def
}

func parse(t testing.TB, text string) *value.Doc {
	t.Helper()
	doc, err := value.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return doc
}

func newDriver(t testing.TB, def *workflow.Definition, input string) *driver {
	d := &driver{t: t, id: "run-1", def: def, input: parse(t, input), now: epoch, plan: *plan.Standard, outside: newOutside(), patience: 5000}
	d.secrets = map[string]any{"token": "hush"}
	d.run = interp.New(def, d, d.input)
	return d
}

func (d *driver) ID() string                       { return d.id }
func (d *driver) Secrets() (map[string]any, error) { return d.secrets, nil }
func (d *driver) Plan() *plan.Plan                 { return &d.plan }
func (d *driver) Yield(int) error                  { return nil }

// in arranges for something to happen after so many seconds.
func (d *driver) in(seconds int, do func()) {
	at := d.now.Add(time.Duration(seconds) * time.Second)
	place := sort.Search(len(d.arrivals), func(i int) bool { return d.arrivals[i].at.After(at) })
	d.arrivals = slices.Insert(d.arrivals, place, arrival{at, do})
}

// drive goes on until the run has ended or nothing is left to happen.
func (d *driver) drive() *driver {
	for d.run.Outcome() == nil {
		if d.calls++; d.calls > d.patience {
			d.t.Fatal("the run does not end")
		}
		if !d.run.Step(d.now) && !d.startLeaf() && !d.arrive() && !d.passTime() {
			break
		}
		d.carryOut()
		if d.run.Outcome() == nil && d.crashes != nil && d.crashes() {
			d.reload()
		}
	}
	return d
}

func (d *driver) collect() {
	for f := d.run.NextReady(); f != nil; f = d.run.NextReady() {
		d.ready = append(d.ready, f)
	}
}

func (d *driver) startLeaf() bool {
	for d.collect(); len(d.ready) > 0 && !d.now.Before(d.permitAt); {
		f := d.ready[0]
		if d.ready = d.ready[1:]; d.run.CanStart(f) {
			d.permitAt = d.now.Add(d.gap)
			d.run.Start(f, d.now)
			return true
		}
	}
	return false
}

func (d *driver) arrive() bool {
	if len(d.arrivals) == 0 || d.arrivals[0].at.After(d.now) {
		return false
	}
	first := d.arrivals[0]
	d.arrivals = d.arrivals[1:]
	first.do()
	return true
}

// passTime moves the clock to the next thing that is due.
func (d *driver) passTime() bool {
	outlook := d.run.Settle(d.now)
	var due []time.Time
	if !outlook.Wake.IsZero() {
		if !outlook.Wake.After(d.now) {
			d.run.Tick(d.now)
			return true
		}
		due = append(due, outlook.Wake)
	}
	if outlook.Held {
		due = append(due, d.permitAt)
	}
	if len(d.arrivals) > 0 {
		due = append(due, d.arrivals[0].at)
	}
	if len(due) > 0 {
		d.now = slices.MinFunc(due, time.Time.Compare)
	}
	return len(due) > 0
}

func (d *driver) decode(state []byte) {
	var err error
	if d.run, err = interp.Decode(d.def, d, d.input, state, &d.shelf); err != nil {
		d.t.Fatal(err)
	}
	d.ready = nil
}

// reload is a crash and a boot that take no time.
func (d *driver) reload() {
	d.decode(d.run.Encode(&d.shelf))
	d.run.Resume(d.now)
	d.collect()
	d.ready = slices.DeleteFunc(d.ready, func(f *interp.Frame) bool {
		interrupted := f.SentAt != 0
		if interrupted {
			d.run.Start(f, d.now)
		}
		return interrupted
	})
	d.carryOut()
}

// retry is an operator's, on the stored state of a faulted run.
func (d *driver) retry() {
	d.decode(d.run.Encode(&d.shelf))
	d.run.Retry(d.now)
	d.drive()
}

// outcome is the output's JSON, "KIND at PATH" for a fault, "cancelled" or "waiting".
func (d *driver) outcome() string {
	switch o := d.run.Outcome(); {
	case o == nil:
		return "waiting"
	case o.Fault != nil:
		return o.Fault.Type[strings.LastIndexByte(o.Fault.Type, '/')+1:] + " at " + o.Fault.Instance
	case o.Output != nil:
		return string(value.Of(o.Output.Value()).Encoded())
	}
	return "cancelled"
}

func (d *driver) fault() *fault.Fault {
	d.t.Helper()
	if o := d.run.Outcome(); o == nil || o.Fault == nil {
		d.t.Fatalf("the outcome is %s, want a fault", d.outcome())
	}
	return d.run.Outcome().Fault
}

// attempts spells the history as NAME:STATUS, in the order of the endings.
func (d *driver) attempts() string {
	var words []string
	for _, entry := range d.history {
		if entry.Status != interp.Interrupted {
			words = append(words, fmt.Sprintf("%s:%s", d.def.Tasks[entry.Path].Name, entry.Status))
		}
	}
	return strings.Join(words, " ")
}

// A shelf stores each large value once, and counts what it writes.
type shelf struct {
	refs    map[*value.Doc]interp.Ref
	blobs   [][]byte
	written int
}

func (s *shelf) Keep(doc *value.Doc) interp.Ref { return s.Put(doc) }

func (s *shelf) Put(doc *value.Doc) interp.Ref {
	if doc.Length() <= interp.Inline {
		return doc.Encoded()
	}
	return s.Hold(doc)
}

func (s *shelf) Hold(doc *value.Doc) interp.Ref {
	text := doc.Encoded()
	if s.refs == nil {
		s.refs = map[*value.Doc]interp.Ref{}
	}
	if s.refs[doc] == nil {
		s.refs[doc] = fmt.Appendf(nil, "#%d", len(s.blobs))
		s.blobs, s.written = append(s.blobs, text), s.written+len(text)
	}
	return s.refs[doc]
}

func (s *shelf) Get(ref interp.Ref) (*value.Doc, error) {
	if ref[0] != '#' {
		return value.Trusted(ref), nil
	}
	n, err := strconv.Atoi(string(ref[1:]))
	doc := value.Trusted(s.blobs[n])
	s.refs[doc] = ref
	return doc, err
}
