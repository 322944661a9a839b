package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir/internal/catalog"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/store"
	"github.com/weir/weir/internal/value"
)

const maxSource = 1024

// A Start asks for one run.
type Start struct {
	Workflow *catalog.Workflow
	Input    *value.Doc
	// Source is used unless the definition has its own. Empty is "api".
	Source string
	Depth  int64
	Taint  Taint
	// Trace is the span that the run continues, if any.
	Trace effect.Trace
}

// A draft is a run that is not yet accepted.
type draft struct {
	Start
	engine *Engine
	row    store.Run
	notes  notes
	expire time.Duration
}

// draft does what can be done for a start before the mutex is taken.
func (e *Engine) draft(org *directory.Org, s Start, strict bool) (*draft, error) {
	if _, err := s.Input.JSON(value.MaxSize); err != nil {
		return nil, problem.Invalid("the input cannot be stored: %v", err)
	}
	source, err := e.source(org, s, strict)
	if err != nil {
		return nil, err
	}
	d := &draft{Start: s, engine: e, notes: notes{Sealed: len(s.Workflow.Def.Secrets) > 0, Lineage: e.descent(s.Trace)}}
	d.notes.absorb(s.Taint)
	if err := d.setTerms(org); err != nil {
		broken := (&shelf{notes: d.notes}).mask().Text(err.Error())
		if strict {
			return nil, problem.Invalid("%s", broken)
		}
		d.notes.Terms, d.expire = &terms{Broken: broken}, 0
	}
	masked := (&shelf{notes: d.notes}).mask().Text(source)
	d.row = store.Run{Org: org.ID, Workflow: s.Workflow.ID, Family: s.Workflow.Family, Source: masked, Depth: s.Depth}
	return d, nil
}

// source falls back to the next candidate where the definition's gives nothing.
// Where it fails, a strict start is refused. The others have no caller who
// could fix it, and their work matters more than their lane.
func (e *Engine) source(org *directory.Org, s Start, strict bool) (source string, err error) {
	if template := s.Workflow.Def.Source; template != nil {
		var v any
		e.Evaluate(org, func(env *expr.Env) { v, err = template.Eval(s.Input.Value(), env) })
		source, _ = value.Text(v)
		if err == nil && v != nil && v != "" && !validSource(source) {
			err = fmt.Errorf("it gives %s, not one line of at most %d bytes", value.Kind(v), maxSource)
		}
		if err != nil && strict {
			return "", problem.Invalid("metadata.weir.source of %s fails on this input: %v", s.Workflow.Name, err)
		} else if err == nil && source != "" {
			return source, nil
		}
	}
	if source = cmp.Or(s.Source, "api"); !validSource(source) {
		return "", problem.Invalid("a run's source must be one line of text, of at most %d bytes", maxSource)
	}
	return source, nil
}

func validSource(source string) bool {
	return source != "" && len(source) <= maxSource && utf8.ValidString(source) && !strings.ContainsFunc(source, unicode.IsControl)
}

// number accepts drafts into the backlog. They must then be stored or leave it.
// On a node that is not the steward they get no place, and join by a notice.
func (e *Engine) number(t *tenant, drafts []*draft, now time.Time) {
	var first int64
	e.markBusy(t, now)
	t.load.ready += int64(len(drafts)) // until the next reading, so that a fair share is not overshot
	var claimed map[flow.Claim]bool
	for i, d := range drafts {
		if i%stripe == 0 {
			first = e.newIDs(now, min(len(drafts)-i, stripe)) - int64(i)
		}
		row, terms := &d.row, d.notes.Terms
		e.followRules(t, row.Workflow, terms, now)
		row.ID, row.CreatedAt, row.Lane = first+int64(i), now.UnixMicro(), t.entry(row.Source, terms, now)
		if len(drafts) > 1 && len(terms.claims()) > 0 && !aside(row.Lane) {
			// A key that comes twice in a batch is likely to be full, and this saves a move.
			if claimed == nil {
				claimed = map[flow.Claim]bool{}
			}
			lane := flow.ParseLane(row.Lane)
			for _, c := range terms.Claims {
				if claimed[c] {
					lane, _ = lane.With(c)
				}
				claimed[c] = true
			}
			row.Lane = lane.Name()
		}
		if e.steward {
			row.Place = t.join(row.Lane, row.Source, now)
		}
		if d.expire > 0 {
			row.WakeAt = now.Add(d.expire).UnixMicro()
		}
	}
}

// shelve puts a numbered draft's input into its row, or into a blob.
func (d *draft) shelve(row *store.Run, ops *store.Ops) shelf {
	s := shelf{engine: d.engine, row: row, notes: d.notes, ops: ops}
	row.Input = s.seal(s.Keep(d.Input))
	s.sweep(d.Input)
	row.Notes = s.encodeNotes()
	return s
}

// insert adds a numbered draft to a change, as a pending run.
func (d *draft) insert(c *change) {
	d.shelve(&d.row, &c.ops)
	c.ops.InsertRun(&d.row)
	c.born = append(c.born, &d.row)
}
