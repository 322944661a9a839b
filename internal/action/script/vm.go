package script

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"
	"unsafe"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

// grace is how long past its time a VM has to notice an interrupt, before its
// memory is revoked. It also keeps a pause of the whole process from counting
// against a script that has hardly begun.
const grace = 25 * time.Millisecond

// A vm is one QuickJS runtime with one context, driven through the engine's C
// interface, which alone lets the caller supply the allocator. Values are never
// freed one by one: they go with the heap. A callback stops the VM by panicking.
type vm struct {
	heap     *heap
	tls      *libc.TLS
	runtime  uintptr
	context  uintptr
	deadline time.Time
	polls    int
	frames   frames

	// report receives the calls of the prelude's host function.
	report func(kind report, text []byte)
	// rejected holds the promises whose rejection nothing has handled.
	rejected map[js.TJSValue]rejection
	// rejections counts them all, to tell which came first.
	rejections int
}

type rejection struct {
	order  int
	reason js.TJSValue
}

// errDone is the panic by which a callback ends a script normally.
var errDone = errors.New("the script is done")

// withVM runs use in a fresh VM, until it returns or ctx or the time ends.
func withVM(ctx context.Context, h *heap, allowed time.Duration, use func(*vm)) (err error) {
	m := &vm{heap: h, tls: libc.NewTLS(), deadline: time.Now().Add(allowed), rejected: map[js.TJSValue]rejection{}}
	defer m.tls.Close()
	m.frames = framesOf(m.tls)
	defer time.AfterFunc(allowed+grace, h.revoke).Stop()
	defer context.AfterFunc(ctx, h.revoke)()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover(); {
		case cause == nil, cause == errDone: //nolint:errorlint // a panic's value is never wrapped
		case h.wasRevoked():
			err = errTime
		default:
			if err, _ = cause.(error); err == nil {
				err = fmt.Errorf("%v", cause)
			}
		}
	}()

	// QuickJS keeps m's address, so m must not be on a stack, which can move.
	var pin runtime.Pinner
	pin.Pin(m)
	defer pin.Unpin()
	self := uintptr(unsafe.Pointer(m))
	allocator := h.allocate(uint64(unsafe.Sizeof(js.TJSMallocFunctions{})))
	*at[js.TJSMallocFunctions](allocator) = js.TJSMallocFunctions{
		Fjs_malloc: callback(malloc), Fjs_free: callback(free), Fjs_realloc: callback(realloc), Fjs_malloc_usable_size: callback(usableSize),
	}
	m.runtime = js.XJS_NewRuntime2(m.tls, allocator, self)
	m.context = js.XJS_NewContext(m.tls, m.runtime)
	js.XJS_SetContextOpaque(m.tls, m.context, self)
	js.XJS_SetInterruptHandler(m.tls, m.runtime, callback(poll), self)
	js.XJS_SetHostPromiseRejectionTracker(m.tls, m.runtime, callback(trackRejection), self)
	use(m)
	return nil
}

var undefined = js.TJSValue{Ftag: js.EJS_TAG_UNDEFINED}

func thrown(v js.TJSValue) bool { return v.Ftag == js.EJS_TAG_EXCEPTION }

// place copies text into the heap, with a NUL after it.
func place[T string | []byte](m *vm, text T) uintptr {
	block := m.heap.allocate(uint64(len(text) + 1))
	memory := bytesAt(block, len(text)+1)
	memory[copy(memory, text)] = 0
	return block
}

func (m *vm) newString(text string) js.TJSValue {
	block := place(m, text)
	defer m.heap.release(block)
	return js.XJS_NewStringLen(m.tls, m.context, block, js.Tsize_t(len(text)))
}

func (m *vm) eval(source, file string, flags int32) js.TJSValue {
	return js.XJS_Eval(m.tls, m.context, place(m, source), js.Tsize_t(len(source)), place(m, file), flags)
}

// compile returns bytecode for load.
func (m *vm) compile(source, file string) []byte {
	code := m.eval(source, file, js.MJS_EVAL_FLAG_COMPILE_ONLY)
	size := m.heap.allocate(8)
	start := js.XJS_WriteObject(m.tls, m.context, size, code, js.MJS_WRITE_OBJ_BYTECODE)
	return bytes.Clone(bytesAt(start, int(*at[js.Tsize_t](size))))
}

func (m *vm) load(bytecode []byte) js.TJSValue {
	code := js.XJS_ReadObject(m.tls, m.context, place(m, bytecode), js.Tsize_t(len(bytecode)), js.MJS_READ_OBJ_BYTECODE)
	return js.XJS_EvalFunction(m.tls, m.context, code)
}

func (m *vm) call(function js.TJSValue, args ...js.TJSValue) js.TJSValue {
	argv := m.heap.allocate(uint64(len(args)) * uint64(unsafe.Sizeof(undefined)))
	copy(unsafe.Slice(at[js.TJSValue](argv), len(args)), args)
	return js.XJS_Call(m.tls, m.context, function, undefined, int32(len(args)), argv)
}

func (m *vm) hostFunction() js.TJSValue {
	return js.XJS_NewCFunction2(m.tls, m.context, callback(host), place(m, "host"), 2, js.EJS_CFUNC_generic, 0)
}

func (m *vm) exception() js.TJSValue { return js.XJS_GetException(m.tls, m.context) }

// await runs jobs until none is left or the promise is rejected. If it or any
// other promise was rejected unhandled, the outcome is that reason.
func (m *vm) await(promise js.TJSValue) (js.TJSPromiseStateEnum, js.TJSValue) {
	state := func() js.TJSPromiseStateEnum { return js.XJS_PromiseState(m.tls, m.context, promise) }
	scratch := m.heap.allocate(8)
	for state() != js.EJS_PROMISE_REJECTED && js.XJS_IsJobPending(m.tls, m.runtime) != 0 {
		if js.XJS_ExecutePendingJob(m.tls, m.runtime, scratch) < 0 {
			return js.EJS_PROMISE_REJECTED, m.exception()
		}
	}
	if state() == js.EJS_PROMISE_REJECTED || len(m.rejected) == 0 {
		return state(), js.XJS_PromiseResult(m.tls, m.context, promise)
	}
	first := rejection{order: m.rejections + 1}
	for _, r := range m.rejected {
		if r.order < first.order {
			first = r
		}
	}
	return js.EJS_PROMISE_REJECTED, first.reason
}
