package expr

import (
	"strings"

	"github.com/itchyny/gojq"
)

// A frame of more variables than this is reserved before it is made. Smaller
// ones are noticed soon enough by the growth of the machine's stacks.
const smallFrame = 32

// instrument puts the meter into compiled code.
func instrument(code *gojq.Code) {
	p := programOf(code)
	// A detour is appended to the program, so that no jump has to be renumbered.
	detour := func(back int, steps ...*instruction) int {
		start := len(p.steps)
		p.steps = append(append(p.steps, steps...), &instruction{back, opJump})
		return start
	}
	for pc, in := range p.steps {
		replace := func(steps ...*instruction) {
			start := detour(pc+1, steps...)
			p.steps[pc] = &instruction{start, opJump}
		}
		switch in.op {
		case opCall:
			if fn, arity, name := in.native(); fn != nil {
				p.steps[pc] = callTo(guarded(name, fn), arity, name)
			}
		case opIterate:
			replace(watch((*meter).iterate), in)
		case opIndex:
			if _, field := in.operand.(string); !field {
				replace(watch(func(m *meter, v any) { m.indexing(v, in.operand) }), in)
			}
		case opObject:
			size := objectSize(in.operand.(int))
			replace(watch(func(m *meter, _ any) { m.reserve(size) }), in)
		case opScope:
			if vars := in.operand.([3]int)[1]; vars > smallFrame {
				replace(watch(func(m *meter, _ any) { m.reserve(4 * vars * slotSize) }), in)
			}
		case opPathEnd:
			replace(in, watch(func(m *meter, path any) { m.reserve(ownSize(path)) }))
		case opTry:
			in.operand = detour(in.operand.(int), callTo(caught, 0, ""))
		}
	}
	p.steps = append(p.steps, &instruction{op: opReturn}) // gojq resumes at the last instruction
}

// watch makes an instruction that looks at the top of the stack.
func watch(look func(*meter, any)) *instruction {
	return callTo(func(v any, args []any) any {
		look(enter(v, args), v)
		return v
	}, 0, "")
}

// caught prepares an error for its catch clause.
func caught(v any, args []any) any {
	message, ok := v.(string)
	if !ok {
		return v
	}
	plain := withoutPreview(message)
	// gojq may have scanned a huge value to show the start of it.
	if strings.Contains(message[len(plain):], " ...") {
		enter(v, args).work(quantum / 16)
	}
	return plain
}

func guarded(name string, fn native) native {
	guard := guardOf(name)
	return func(input any, args []any) any {
		m := enter(input, args)
		result := guard(m, fn, input, args)
		switch result := result.(type) {
		case error:
			return withoutValues(result)
		case string:
			m.noteString(result)
		}
		return result
	}
}

// A guard stands in for a native. It pays the meter, then calls the native or
// does the job itself in a way that the meter can interrupt.
type guard func(m *meter, fn native, input any, args []any) any

// priced guards a native by paying for it in advance.
func priced(pay func(m *meter, input any, args []any)) guard {
	return func(m *meter, fn native, input any, args []any) any {
		pay(m, input, args)
		return fn(input, args)
	}
}

func guardOf(name string) guard {
	for _, find := range []func(string) guard{operatorGuard, orderGuard, searchGuard, pathGuard, textGuard, shapeGuard, dateGuard} {
		if g := find(name); g != nil {
			return g
		}
	}
	switch name {
	case "type", "error", "_break", "_alternative", "_allocator", "utf8bytelength":
		return func(_ *meter, fn native, input any, args []any) any { return fn(input, args) }
	case "_match":
		return match
	}
	return linear
}

// linear guards a native that at most scans its scalar operands, and whose
// result is no larger than they are, give or take a constant.
func linear(m *meter, fn native, input any, args []any) any {
	m.scan(input)
	for _, arg := range args {
		m.scan(arg)
	}
	result := fn(input, args)
	m.reserve(ownSize(result))
	return result
}
