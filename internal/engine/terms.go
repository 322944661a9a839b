package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// terms are what a definition's metadata.weir asks for one run. A run that asks
// for nothing has none. The cbor keys are a stored format.
type terms struct {
	Priority int `cbor:"1,keyasint,omitempty"`
	// Claims and WhenFull have an entry for each concurrency key.
	Claims   []flow.Claim        `cbor:"2,keyasint,omitempty"`
	WhenFull []workflow.WhenFull `cbor:"3,keyasint,omitempty"`
	// Debounce is cleared once the run's burst is over.
	Debounce *debounce `cbor:"4,keyasint,omitempty"`
	// Broken says why they could not be worked out. The run faults rather than go without them.
	Broken string `cbor:"5,keyasint,omitempty"`
}

type debounce struct {
	Key     string        `cbor:"1,keyasint,omitempty"`
	Period  time.Duration `cbor:"2,keyasint"`
	MaxWait time.Duration `cbor:"3,keyasint,omitempty"`
	KeepAll bool          `cbor:"4,keyasint,omitempty"`
}

// Two lanes hold the pending runs that no limit may let go yet. No source has such a name.
const (
	screenLane = "\x1fscreen" // yet to be debounced, skipped or to replace another
	limboLane  = "\x1flimbo"  // waiting for a burst to end, or to be dismissed
)

func aside(lane string) bool { return lane == screenLane || lane == limboLane }

func (t *terms) claims() []flow.Claim {
	if t == nil {
		return nil
	}
	return t.Claims
}

func (t *terms) priority() int {
	if t == nil {
		return 0
	}
	return t.Priority
}

func (t *terms) debounce() *debounce {
	if t == nil {
		return nil
	}
	return t.Debounce
}

// rostered reports whether the run may be skipped, or replace another.
func (t *terms) rostered() bool {
	return t != nil && slices.ContainsFunc(t.WhenFull, func(w workflow.WhenFull) bool { return w != workflow.Queue })
}

// entry returns the lane in which a run begins to wait.
func (t *tenant) entry(source string, terms *terms, now time.Time) string {
	if terms.debounce() != nil || terms.rostered() {
		return screenLane
	}
	return t.laneFor(source, terms, now).Name()
}

func (t *tenant) laneFor(source string, terms *terms, now time.Time) flow.Lane {
	return t.backlog.LaneFor(now, flow.Lane{Source: source, Priority: terms.priority()}, terms.claims())
}

// setTerms evaluates them on a draft's input.
func (d *draft) setTerms(org *directory.Org) (err error) {
	def := d.Workflow.Def
	if def.Priority == nil && len(def.Concurrency) == 0 && def.Debounce == nil && def.Expire == nil {
		return nil
	}
	d.notes.Terms = new(terms)
	d.engine.Evaluate(org, func(env *expr.Env) {
		for _, part := range []struct {
			name string
			set  func(*expr.Env) error
		}{{"priority", d.setPriority}, {"concurrency", d.setClaims}, {"debounce", d.setDebounce}, {"expire", d.setExpiry}} {
			if err = part.set(env); err != nil {
				err = fmt.Errorf("metadata.weir.%s of %s fails on this input: %w", part.name, d.Workflow.Name, err)
				return
			}
		}
	})
	return err
}

func (d *draft) setPriority(env *expr.Env) error {
	template := d.Workflow.Def.Priority
	if template == nil {
		return nil
	}
	v, err := template.Eval(d.Input.Value(), env)
	if err != nil || v == nil {
		return err
	}
	priority, ok := interp.Whole(v, flow.LowestPriority, flow.HighestPriority)
	if !ok {
		return fmt.Errorf("it gives %.40s; it must be a whole number from %d to %d", value.Of(v).Encoded(), flow.LowestPriority, flow.HighestPriority)
	}
	d.notes.Terms.Priority = int(priority)
	return nil
}

func (d *draft) setClaims(env *expr.Env) error {
	t := d.notes.Terms
	for i, entry := range d.Workflow.Def.Concurrency {
		key, err := d.key(entry.Key, env)
		if err != nil {
			return err
		}
		if c := (flow.Claim{Rule: d.Workflow.Rules[i], Key: key}); !slices.ContainsFunc(t.Claims, c.Same) {
			t.Claims, t.WhenFull = append(t.Claims, c), append(t.WhenFull, entry.WhenFull)
		}
	}
	return nil
}

func (d *draft) setDebounce(env *expr.Env) error {
	spec := d.Workflow.Def.Debounce
	if spec == nil {
		return nil
	}
	key, errKey := d.key(spec.Key, env)
	period, errPeriod := d.duration(spec.Period, env)
	maxWait, errWait := d.duration(spec.MaxWait, env)
	d.notes.Terms.Debounce = &debounce{key, period, maxWait, spec.KeepAll}
	return cmp.Or(errKey, errPeriod, errWait)
}

func (d *draft) setExpiry(env *expr.Env) (err error) {
	d.expire, err = d.duration(d.Workflow.Def.Expire, env)
	return err
}

func (d *draft) duration(length workflow.Duration, env *expr.Env) (time.Duration, error) {
	if length == nil {
		return 0, nil
	}
	return length.Eval(d.Input.Value(), env)
}

func (d *draft) key(template workflow.Template, env *expr.Env) (string, error) {
	if template == nil {
		return "", nil
	}
	v, err := template.Eval(d.Input.Value(), env)
	return d.notes.label(v), err
}

// longestKey is the length up to which a key is its own label.
const longestKey = 128

// label makes a key of any value: its text, or JSON. One that is too long, is not
// plain text or holds a secret is shown in part, and told from others by a hash.
func (n *notes) label(v any) string {
	text, _ := value.Key(v) // one that is too large to write out is told apart by its beginning
	shown := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, (&shelf{notes: *n}).mask().Text(text))
	if shown == text && len(text) <= longestKey {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s#%x", strings.ToValidUTF8(shown[:min(len(shown), longestKey-25)], ""), sum[:12])
}
