package expr

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// memoryLimit is what an evaluation may hold, on top of twice what its
	// input and variables take. Go's collector lets the process grow by a
	// multiple of this.
	memoryLimit = 64 << 20
	// maxDepth bounds recursion over a value, and so Go's stack.
	maxDepth = 10_000

	// The unit of work is one instruction of gojq, about 10 ns.
	quantum      = 32_000 // units between two calls of Yield
	bytesPerUnit = 16     // allocated, copied or scanned
	// unwatchedQuanta ends an endless loop where there is no Yield to do so.
	unwatchedQuanta = 25_000
)

// errLimit is wrapped by the error of an evaluation that went over its budget.
var errLimit = errors.New("the expression went over its limit")

// A halt is the panic that ends an evaluation, past any try.
type halt struct{ error }

func overLimit(format string, args ...any) halt {
	return halt{fmt.Errorf("%w of %s", errLimit, fmt.Sprintf(format, args...))}
}

// A meter keeps the accounts of one evaluation. It is the machine's context,
// because gojq asks for Done before each instruction.
type meter struct {
	expr    *Expr
	env     *Env
	machine *machine
	given   []any // the input and the variables
	results []any

	credit int // work left in this quantum
	stride int // the price of an instruction
	steps  int // instructions in this quantum
	quanta int

	limit    int
	headroom int // bytes that may be allocated before the next census
	stacks   int // the machine's size when it was last counted
	loops    []loop
	cuts     []cut
	outside  *addressSet // what given consists of, from the first census on

	room [6]any // saves allocating given and a single result
}

func newMeter(e *Expr, env *Env, input any, vars []any) *meter {
	m := &meter{expr: e, env: env, credit: quantum, stride: 1, limit: e.memory, headroom: e.memory}
	m.results = m.room[:0:1]
	m.given = append(append(m.room[1:1], input), vars...)
	return m
}

var _ context.Context = (*meter)(nil)

func (*meter) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*meter) Err() error                  { return nil }
func (*meter) Value(any) any               { return nil }

func (m *meter) Done() <-chan struct{} {
	m.steps++
	if m.credit -= m.stride; m.credit < 0 {
		m.settle()
	}
	return nil
}

// settle accounts for what instructions allocate unwatched: a slot in an array
// or a boxed number each, and the machine's stacks.
func (m *meter) settle() {
	size := m.machine.size()
	m.headroom -= m.steps*slotSize + 2*(size-m.stacks)
	m.steps, m.stacks = 0, size
	m.reserve(0)
}

func (m *meter) work(units int) {
	for m.credit -= units; m.credit < 0; m.credit += quantum {
		m.quanta++
		if m.env.Yield != nil {
			if err := m.env.Yield(m.quanta); err != nil {
				panic(halt{fmt.Errorf("the expression was stopped: %w", err)})
			}
		} else if m.quanta > unwatchedQuanta {
			panic(overLimit("%d million steps", unwatchedQuanta*quantum/1_000_000))
		}
	}
}

// reserve pays for allocating and filling memory, or ends the evaluation.
func (m *meter) reserve(bytes int) {
	if m.headroom -= bytes; m.headroom < 0 {
		free := m.census() - bytes
		if free < 0 {
			panic(m.outOfMemory())
		}
		// The floor keeps an evaluation near its limit from doing nothing but count.
		m.headroom = max(free, m.limit/8)
	}
	m.work(bytes / bytesPerUnit)
}

// within ends the evaluation once an estimate in the making cannot fit,
// whatever else is held.
func (m *meter) within(bytes int) {
	if bytes > m.limit {
		if m.measureGiven(); bytes > m.limit {
			panic(m.outOfMemory())
		}
	}
}

func (m *meter) outOfMemory() halt { return overLimit("%d MiB of memory", m.limit>>20) }

// descend pays for one step of a recursion over a value.
func (m *meter) descend(depth int) {
	if depth > maxDepth {
		panic(overLimit("%d levels of nesting in a value", maxDepth))
	}
	m.work(1)
}

// noteString raises the price of all instructions once a string is so long
// that hashing it as a key takes many times as long as one of them.
func (m *meter) noteString(s string) { m.stride = max(m.stride, len(s)>>19) }
