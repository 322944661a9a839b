package interp_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/internal/interp"
)

// loop calls once for each of as many items as its input says.
func loop(settings, output string) string {
	return `do: [{l: {for: {in: '[range(.)]'}, ` + settings + ` do: [{a: {GET(a), output: {as: '` + output + `'}}}]}}]`
}

func TestWhatALoopStoresDoesNotGrowWithItsItems(t *testing.T) {
	const parallel = "metadata: {weir: {parallel: 4}},"
	for name, source := range map[string]string{
		"in sequence":          loop("", "."),
		"in parallel":          loop(parallel, "."),
		"results that shrink":  loop(parallel, `"x" * (($workflow.input - $index) % 500 + 1)`),
		"laps":                 `do: [{a: {GET(a), export: {as: $context - 1}}}, {s: {switch: [{more: {when: $context > 0, then: a}}]}}]`,
		"an endless listening": `do: [{l: {listen: {to: {any: [], until: false}}, foreach: {do: [{a: {GET(a)}}]}}}]`,
	} {
		t.Run(name, func(t *testing.T) {
			// Like the engine, it stores the run before each call.
			measure := func(items int) (largest, perItem int) {
				d, stored, written := newDriver(t, compile(t, source), strconv.Itoa(items)), 0, 0
				d.patience *= items
				for i := range items {
					d.publish(i+1, "a", "1")
				}
				d.crashes = func() bool {
					if len(d.sent) > stored {
						state := d.run.Encode(&d.shelf)
						largest, stored = max(largest, len(state)), len(d.sent)
						written += len(state) + len(interp.AppendHistory(nil, d.history, &d.shelf))
						d.history = nil
					}
					return false
				}
				if d.drive(); stored != items {
					t.Fatalf("%d calls for %d items, and then %.80s", stored, items, d.outcome())
				}
				return largest, (written + d.shelf.written) / items
			}
			state, perItem := measure(1000)
			laterState, laterPerItem := measure(10_000)
			t.Logf("state %d then %d bytes; per item %d then %d", state, laterState, perItem, laterPerItem)
			if laterState > state*3/2 || laterPerItem > perItem*3/2 || laterState > 4<<10 {
				t.Error("that is too much for ten times the items")
			}
		})
	}
}

func TestOneResultOfAWideLoopRewritesLittleOfIt(t *testing.T) {
	source := `do: [{l: {for: {in: '[range(.)]'}, metadata: {weir: {parallel: 100000}}, do: [{w: {wait: '${ "PT\($index * 7919 % $workflow.input + 1)S" }'}}, {a: {GET(a)}}]}}]`
	perItem := func(items int) int {
		d, stored, written := newDriver(t, compile(t, source), strconv.Itoa(items)), 0, 0
		d.patience *= items
		d.crashes = func() bool {
			if len(d.sent) == stored {
				return false
			}
			stored, written = len(d.sent), written+len(d.run.Encode(&d.shelf))
			return stored%(items/4) == 0 // a load leaves the pages as they are
		}
		if d.drive(); stored < items || d.run.Outcome().Fault != nil {
			t.Fatalf("%d calls for %d items, and then %.80s", stored, items, d.outcome())
		}
		return (written + d.shelf.written) / items
	}
	if few, many := perItem(400), perItem(4000); many > 2*few || many > 4<<10 {
		t.Errorf("each of 400 items writes %d bytes, and each of 4,000 writes %d", few, many)
	}
}

// BenchmarkWidth shows a cost per item that stays level as the items multiply.
func BenchmarkWidth(b *testing.B) {
	measure := func(name string, items int, source string) {
		b.Run(fmt.Sprint(name, "/", items), func(b *testing.B) {
			def := compile(b, source)
			for b.Loop() {
				d := newDriver(b, def, strconv.Itoa(items))
				d.patience *= items
				if d.drive(); len(d.sent) != items {
					b.Fatal(d.outcome())
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*items), "ns/item")
		})
	}
	for _, n := range []int{200, 2000} {
		measure("fork", n, `do: [{f: {fork: {branches: [`+strings.Repeat(`{a: {GET(a)}},`, n)+`]}}}]`)
	}
	for _, n := range []int{2000, 20_000} {
		measure("sequence", n, loop("", "."))
		measure("parallel", n, loop(fmt.Sprintf("metadata: {weir: {parallel: %d}},", n/2), "."))
	}
}
