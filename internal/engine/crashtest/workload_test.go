package crashtest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/directory"
)

const (
	secret = "hunter2-in-the-clear"
	// metered is the org that has a quota.
	metered     = "metered"
	quotaRuns   = 2
	quotaPeriod = 5 * time.Second
	apiRate     = 3 // a second
	apiSlots    = 2
	// staged is one more than the most that the engine stores at once.
	staged = 257

	beat = 250 * time.Millisecond
	// later is longer than a crash delays anything, so that no outcome hangs on a race.
	later = 10 * time.Second
)

// epoch is a second after the clock of a bubble starts, by when all is installed.
var epoch = time.Date(2000, 1, 1, 0, 0, 1, 0, time.UTC)

// definitions have what goes under metadata.weir, and a body. CALL(path) stands
// for a call that carries the answer before it, and API for the named limit.
var definitions = map[string][2]string{
	"chain": {"", `
do:
- first: {CALL(/chain/1)}
- again: {try: [{flaky: {CALL(/chain/flaky)}}], catch: {retry: {delay: PT0.5S, limit: {attempt: {count: 2}}}}}
- nap: {wait: PT1S}
- last: {CALL(/chain/3)}`},
	"doomed": {"", `do: [{again: {try: [{down: {CALL(/doomed/down)}}], catch: {retry: {delay: PT0.5S, limit: {attempt: {count: 1}}}}}}]`},
	"spread": {"", `
do:
- both:
    fork:
      branches:
      - loop: {metadata: {weir: {parallel: 2}}, for: {in: '${ [0, 1, 2] }'}, do: [{item: {CALL(/spread/\($item))}}]}
      - race: {fork: {compete: true, branches: [{slow: {wait: PT1H}}, {fast: {CALL(/spread/fast)}}]}}`},
	"parent": {"concurrency: {scope: family, limit: 1}", `
use: {secrets: [token]}
do:
- keep: {set: '${ . }', export: {as: '${ {large: (.large + "!")} }'}}
- awaited: {run: {workflow: {namespace: test, name: child, version: 1.0.0, input: {name: awaited, large: '${ $context.large }', token: '${ $secrets.token }'}}}}
- loose: {run: {await: false, workflow: {namespace: test, name: child, version: 1.0.0, input: {name: loose, token: '${ $secrets.token }'}}}}
- hear: {listen: {to: {one: {with: {type: test.child}}}}}
output: {as: '${ {heard: ., large: $context.large} }'}`},
	"child": {"concurrency: {scope: family, limit: 1}", `
do:
- send: {call: http, with: {method: get, endpoint: 'http://mock.test/secret/{name}', headers: {token: '${ .token }'}}}
- tell: {emit: {event: {with: {source: 'https://example.com', type: test.child, data: '${ $workflow.input.name }'}}}, output: {as: .data}}
output: {as: $workflow.input}`},
	"patient": {"", `
do:
- hear: {listen: {to: {all: [{with: {type: test.a}}, {with: {type: test.b}}]}}}
- ask: {call: approval, with: {title: 'Ship it?'}, output: {as: '${ [$input, .choice] }'}}`},
	"steered": {"", `do: [{nap: {wait: PT15S}}, {awaited: {run: {workflow: {namespace: test, name: sleeper, version: 1.0.0}}}}]`},
	"sleeper": {"concurrency: {limit: 1}", `do: [{nap: {wait: PT1H}}]`},
	"queue":   {"concurrency: {key: '${ .n % 2 }', limit: 1}", `do: [{send: {CALL(/queue/\(.n))}}]`},
	"skip":    {"concurrency: {limit: 1, whenFull: skip}", `do: [{nap: {wait: PT20S}}]`},
	"replace": {"concurrency: {limit: 1, whenFull: replace}", `do: [{nap: {wait: PT20S}}]`},
	"expire":  {"concurrency: {limit: 1}, expire: PT10S", `do: [{nap: {wait: PT20S}}]`},
	"burst":   {"debounce: {period: PT10S, keep: all}", `do: [{merge: {set: '${ map(.n) }'}}]`},
	"limited": {"", `do: [{send: {API, CALL(/api/\(.n)/\(if .n == 1 then "busy" else "free" end))}}]`},
	"quick":   {"", `do: [{double: {set: '${ .n * 2 }'}}]`},
}

var callMark = regexp.MustCompile(`CALL\((.*?)\)}`)

func source(name string) []byte {
	body := callMark.ReplaceAllString(definitions[name][1],
		`call: http, with: {method: get, endpoint: '$${ "http://mock.test$1" }', headers: {after: '$${ .path // "" }'}}}`)
	body = strings.ReplaceAll(body, "API", "metadata: {weir: {limits: [api]}}")
	return fmt.Appendf(nil, "document: {dsl: 1.0.3, namespace: test, name: %s, version: 1.0.0, metadata: {weir: {%s}}}\n%s", name, definitions[name][0], body)
}

// A workload is the same stories for each seed, at other times.
type workload struct {
	seed     uint64
	taskRate int
	stories  []story
	// endings counts the runs by their status or, if they are cancelled, its reason.
	endings map[string]int
}

// newWorkload gives an even seed a task rate limit. An odd one has the staged
// batch instead, which under that limit would take a commit for each run.
func newWorkload(seed uint64) workload {
	random := rand.New(rand.NewPCG(seed, 10))
	load := workload{seed: seed, endings: map[string]int{
		client.Completed: 22, client.Faulted: 1, "cancelled by admin": 1, "its parent no longer awaits it": 1, "skipped": 1, "replaced": 1, "expired": 1, "debounced": 2,
	}}
	add := func(name, org string, steps ...step) {
		load.stories = append(load.stories, story{name, org, time.Duration(random.IntN(4)) * beat, steps})
	}
	large := make([]byte, 2048)
	for i := range large {
		large[i] = byte(random.Uint32())
	}
	const home, one, two, three = directory.DefaultOrg, `{"n": 1}`, `{"n": 2}`, `{"n": 3}`
	for _, name := range []string{"chain", "doomed", "spread"} {
		add(name, home, start(0, name, "{}"))
	}
	add("parent", home, start(0, "parent", fmt.Sprintf(`{"large": "%x"}`, large)))
	add("patient", home, start(0, "patient", "{}"), publish(0, "test.b"), publish(3*time.Second, "test.a"), approve(later))
	add("steered", home, start(0, "steered", "{}"), steer(later/2, client.Suspend), steer(later, client.Resume), steer(2*later, client.Cancel))
	add("queue", home, batch("queue", 3))
	add("skip", home, start(0, "skip", one), start(0, "skip", two))
	add("replace", home, start(0, "replace", one), start(later, "replace", two))
	add("expire", home, start(0, "expire", one), start(0, "expire", two))
	add("burst", home, start(0, "burst", one), start(0, "burst", two), start(beat, "burst", three))
	add("limited", home, batch("limited", 5))
	add("quota", metered, batch("quick", quotaRuns), start(beat, "quick", `{"n": 9}`), start(beat, "quick", `{"n": 10}`))
	if seed%2 == 0 {
		load.taskRate = 20
	} else {
		add("staged", home, batch("quick", staged))
		load.endings[client.Completed] += staged
	}
	return load
}

func (load workload) install(n *node) {
	admin := must(n.Directory.Authenticate(adminToken, ""))
	must(n.Directory.PutSecret(admin, "token", fmt.Appendf(nil, "%q", secret)))
	must(n.Directory.PutLimit(admin, "api", fmt.Appendf(nil, `{"rate": "%d/1s", "concurrency": %d}`, apiRate, apiSlots)))
	must(n.Directory.PutPlan(admin, metered, fmt.Appendf(nil, `{"runs": "%d/%v"}`, quotaRuns, quotaPeriod)))
	must(n.Directory.PutOrg(admin, metered, fmt.Appendf(nil, `{"plan": %q}`, metered)))
	apply := func(org, name string) {
		if _, _, err := n.Catalog.Apply(n.org(org), source(name)); err != nil {
			n.t.Fatalf("%s: %v", name, err)
		}
	}
	for name := range definitions {
		apply(directory.DefaultOrg, name)
	}
	apply(metered, "quick")
}

// checkEndings makes sure that the undisturbed run did all that the stories mean it to.
func (load workload) checkEndings(t *testing.T, got outcomes) {
	endings := map[string]int{}
	for _, o := range got {
		endings[o.ending]++
	}
	if !maps.Equal(endings, load.endings) {
		t.Errorf("the runs ended as %v, want %v", endings, load.endings)
	}
}
