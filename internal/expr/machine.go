package expr

import (
	"reflect"
	"sync"
	"unsafe"

	"github.com/itchyny/gojq"
)

// These types mirror gojq's private ones. TestLayout compares them with the
// version in go.mod.

type program struct {
	_     []string
	steps []*instruction
}

type instruction struct {
	operand any
	op      opcode
}

type opcode int

const (
	opObject  opcode = 7
	opTry     opcode = 10
	opJump    opcode = 15
	opIndex   opcode = 17
	opCall    opcode = 19
	opScope   opcode = 23
	opReturn  opcode = 24
	opIterate opcode = 25
	opPathEnd opcode = 29
)

// A machine is the state of one evaluation.
type machine struct {
	_      int
	stack  *pile[any]
	paths  *pile[[2]any]
	scopes *pile[[5]int]
	values []any
	_, _   []struct{}
	forks  [][9]int
	_      bool
	_      [3]int
	args   [32]any
}

type pile[T any] struct {
	data []struct {
		value T
		_     int
	}
	index, limit int
}

// A native is a function of jq that is written in Go. It returns a value or an error.
type native = func(input any, args []any) any

// A native's arguments are a prefix of machine.args, and none takes more than
// three. The last slots carry what its wrapper needs.
const (
	inputSlot = 30
	meterSlot = 31
)

func programOf(code *gojq.Code) *program { return (*program)(unsafe.Pointer(code)) }

func (m *meter) attach(iter gojq.Iter) {
	m.machine = (*machine)(reflect.ValueOf(iter).UnsafePointer())
	m.machine.args[meterSlot] = m
}

// enter returns the meter of the evaluation that is calling a native, and
// keeps the input where a census finds it.
func enter(input any, args []any) *meter {
	slots := args[:meterSlot+1]
	slots[inputSlot] = input
	return slots[meterSlot].(*meter)
}

// native returns the function that the instruction calls, if it calls one.
func (in *instruction) native() (fn native, arity int, name string) {
	if call, ok := in.operand.([3]any); ok && in.op == opCall {
		return call[0].(native), call[1].(int), call[2].(string)
	}
	return nil, 0, ""
}

func callTo(fn native, arity int, name string) *instruction {
	return &instruction{[3]any{fn, arity, name}, opCall}
}

func calls(code *gojq.Code, function string) bool {
	for _, in := range programOf(code).steps {
		if _, _, name := in.native(); name == function {
			return true
		}
	}
	return false
}

// size is the memory of the machine's own stacks.
func (vm *machine) size() int {
	return bytesOf(vm.stack.data) + bytesOf(vm.paths.data) + bytesOf(vm.scopes.data) + bytesOf(vm.values) + bytesOf(vm.forks)
}

func bytesOf[T any](items []T) int { return cap(items) * int(unsafe.Sizeof(items[0])) }

// held lets go of what has been popped, and visits the values that remain.
func (vm *machine) held(visit func(any)) {
	top := max(vm.stack.index, vm.stack.limit) + 1
	clear(vm.stack.data[top:])
	for _, slot := range vm.stack.data[:top] {
		visit(slot.value)
	}
	for _, slot := range vm.paths.data {
		visit(slot.value[0])
		visit(slot.value[1])
	}
	for _, v := range vm.values {
		visit(v)
	}
	for _, v := range vm.args[:meterSlot] {
		visit(v)
	}
}

// drafts are the addresses of the arrays and objects that one assignment has
// copied already, and so may change in place.
type drafts map[uintptr]struct{}

func draftsOf(allocator any) drafts {
	return reflect.ValueOf(allocator).Convert(reflect.TypeFor[drafts]()).Interface().(drafts)
}

func (d drafts) has(container any) bool {
	_, ok := d[reflect.ValueOf(container).Pointer()]
	return ok
}

// errorField opens a private field of one of gojq's errors, if it has it.
func errorField(err error, name string) reflect.Value {
	field := reflect.ValueOf(err).Elem().FieldByName(name)
	if !field.IsValid() {
		return field
	}
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// borrowed holds the natives that guards call on behalf of other natives.
var borrowed = sync.OnceValue(func() map[string]native {
	natives := map[string]native{}
	for _, in := range programOf(mustCompile(`.[.] |= gmtime | strftime(.)`)).steps {
		if fn, _, name := in.native(); fn != nil {
			natives[name] = fn
		}
	}
	return natives
})

func mustCompile(source string) *gojq.Code {
	query, err := gojq.Parse(source)
	if err != nil {
		panic(err)
	}
	code, err := gojq.Compile(query)
	if err != nil {
		panic(err)
	}
	return code
}
