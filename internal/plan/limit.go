package plan

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/flow"
	"github.com/weir/weir/internal/syntax"
)

const (
	defaultGiveUpAfter = 24 * time.Hour
	limitExample       = `{"rate": "20/1s", "concurrency": 5}`
)

// ParseLimit reads one named limit, in JSON or YAML. The error is Mistakes.
func ParseLimit(text []byte) (flow.Limit, error) { return parse(text, (*reader).limit) }

// LimitOf undoes LimitSpec.
func LimitOf(spec client.LimitSpec) (flow.Limit, error) {
	text, _ := json.Marshal(spec)
	return ParseLimit(text)
}

// LimitSpec spells a limit as it is set, so that equal limits compare equal.
func LimitSpec(l flow.Limit) client.LimitSpec {
	spec := client.LimitSpec{Concurrency: l.Concurrency, Adaptive: l.Adaptive}
	if l.Rate.Limit > 0 {
		spec.Rate = l.Rate.String()
	}
	if l.GiveUpAfter != defaultGiveUpAfter {
		spec.GiveUpAfter = flow.Spell(l.GiveUpAfter)
	}
	return spec
}

func (r *reader) limit(n *syntax.Node) flow.Limit {
	l, concurrency := flow.Limit{GiveUpAfter: defaultGiveUpAfter}, Count(0)
	found := r.fields(n, "a limit", limitExample, "rate", "concurrency", "adaptive", "giveUpAfter")
	for _, f := range []field{rate("rate", &l.Rate), count("concurrency", &concurrency, 1, 1e9), duration("giveUpAfter", &l.GiveUpAfter)} {
		switch v := found[f.name]; {
		case v == nil, v.Kind == syntax.Null && v.Text != "":
		case strings.TrimSpace(text(v)) == "":
			// A value that was forgotten must not lift the limit.
			r.errorf(v, "%s has no value; give it %s, or leave it out", f.name, f.allowed)
		case !f.set(client.PlanLimit(text(v))):
			r.errorf(v, "%s is %.40q, but must be %s, or be left out", f.name, text(v), f.allowed)
		}
	}
	l.Concurrency, l.Adaptive = max(int64(concurrency), 0), r.flag("adaptive", found["adaptive"])
	if l.Adaptive && !given(found["rate"]) {
		r.errorf(found["adaptive"], "an adaptive limit needs a rate, which is the most that it climbs to; add one, such as 100/1s")
	}
	return l
}
