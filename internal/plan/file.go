package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/syntax"
)

// Declares reports whether a file is one of plans, orgs and limits, not a workflow.
func Declares(text []byte) bool {
	root, _ := syntax.Parse(text)
	has := func(keys ...string) bool {
		return slices.ContainsFunc(root.Members, func(m syntax.Member) bool { return slices.Contains(keys, fold(m.Key.Text)) })
	}
	// Many an input has a field named limits among others.
	return root != nil && (has("plans", "orgs") || has("limits") && len(root.Members) == 1) && !has("document", "do")
}

// Declared gathers the plans, orgs and named limits of any number of files, in which one may
// refer to another. Read each file, and then Check them. The zero value is empty.
type Declared struct {
	// Plans.Resolve gives the limits of a declared or built-in plan.
	Plans  Specs
	Orgs   map[string]client.OrgSpec
	Limits map[string]flow.Limit

	// places says where each was declared, by such as "plan NAME".
	places     map[string]string
	references []reference
}

// A reference is where a plan or an org names a plan.
type reference struct {
	path string
	at   *syntax.Node
}

// Read adds a file's declarations, and returns the mistakes in it.
func (d *Declared) Read(path string, text []byte) Mistakes {
	var r reader
	return d.add(&r, path, r.fields(r.root(text), "the file", "plans: and orgs:", "plans", "orgs", "limits"))
}

// ReadLimits is Read for a file that may also be a bare map of names to limits.
func (d *Declared) ReadLimits(path string, text []byte) Mistakes {
	if Declares(text) {
		return d.Read(path, text)
	}
	var r reader
	return d.add(&r, path, map[string]*syntax.Node{"limits": r.root(text)})
}

func (d *Declared) add(r *reader, path string, found map[string]*syntax.Node) Mistakes {
	if d.places == nil {
		d.Plans, d.Orgs, d.Limits, d.places = Specs{}, map[string]client.OrgSpec{}, map[string]flow.Limit{}, map[string]string{}
	}
	// first reports whether a declaration has a good name that is not yet taken.
	first := func(kind string, key *syntax.Node, refused error) bool {
		subject := kind + " " + key.Text
		if earlier := d.places[subject]; earlier != "" {
			refused = fmt.Errorf("the %s is also declared at %s; keep one of the two", subject, earlier)
		}
		if refused != nil {
			r.errorf(key, "%v", refused)
			return false
		}
		d.places[subject] = fmt.Sprintf("%s:%d", path, key.Line)
		return true
	}
	for _, m := range r.members(found["plans"], "plans", "team: {extends: paid}") {
		if spec := r.plan(m.Value); first("plan", m.Key, CheckCustom(m.Key.Text)) {
			d.Plans[m.Key.Text] = spec
		}
	}
	for _, m := range r.members(found["orgs"], "orgs", "acme: {plan: paid}") {
		if spec := r.org(m.Value); first("org", m.Key, CheckName("an org", m.Key.Text)) {
			d.Orgs[m.Key.Text] = spec
		}
	}
	for _, m := range r.members(found["limits"], "limits", "cmdb: {rate: 20/1s}") {
		if m.Value.Kind == syntax.Null {
			// Settings that were not indented must not make a limit that allows everything.
			r.errorf(m.Key, "the limit %.80q has no settings; indent its rate or concurrency under it, or write {} for none", m.Key.Text)
		} else if limit := r.limit(m.Value); first("limit", m.Key, CheckName("a limit", m.Key.Text)) {
			d.Limits[m.Key.Text] = limit
		}
	}
	for _, at := range r.references {
		d.references = append(d.references, reference{path, at})
	}
	return r.sorted()
}

// Check returns, by file, the plans that extend each other in a circle, and the
// references to plans that are not declared, built in or among the others given.
func (d *Declared) Check(others []string) map[string]Mistakes {
	known := slices.Concat(d.Plans.Names(), others)
	exists := map[string]bool{}
	for _, name := range known {
		exists[name] = true
	}
	readers := map[string]*reader{}
	for _, ref := range d.references {
		_, _, err := d.Plans.ancestry(ref.at.Text)
		if err == nil && exists[ref.at.Text] {
			continue
		}
		r := cmp.Or(readers[ref.path], new(reader))
		if readers[ref.path] = r; !r.full() {
			r.errorf(ref.at, "%v", cmp.Or(err, noPlan(ref.at.Text, known)))
		}
	}
	mistakes := map[string]Mistakes{}
	for path, r := range readers {
		mistakes[path] = r.sorted()
	}
	return mistakes
}

// Undeclared lists the plans that are referred to, and not declared or built in.
func (d *Declared) Undeclared() []string {
	var names []string
	for _, ref := range d.references {
		if _, ok := d.Plans[ref.at.Text]; !ok && Builtin[ref.at.Text] == nil {
			names = append(names, ref.at.Text)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// InOrder lists the custom plans so that each comes after the one that it extends.
func (specs Specs) InOrder() []string {
	depth := map[string]int{}
	for name := range specs {
		chain, _, _ := specs.ancestry(name)
		depth[name] = len(chain)
	}
	return slices.SortedFunc(maps.Keys(specs), func(a, b string) int { return cmp.Or(depth[a]-depth[b], cmp.Compare(a, b)) })
}
