package script

import (
	"reflect"
	"runtime"
	"time"
	"unsafe"

	"modernc.org/libc"
	js "modernc.org/libquickjs"
)

// callback makes a C function pointer of a top-level function.
func callback[F any](function F) uintptr { return *(*uintptr)(unsafe.Pointer(&function)) }

// QuickJS paces its collector of cycles by the totals in its allocator's state.

func malloc(_ *libc.TLS, state uintptr, size js.Tsize_t) uintptr {
	s := at[js.TJSMallocState](state)
	block := at[vm](s.Fopaque).heap.allocate(size)
	s.Fmalloc_count++
	s.Fmalloc_size += js.Tsize_t(blockSize(block))
	return block
}

func free(_ *libc.TLS, state, block uintptr) {
	if block != 0 {
		s := at[js.TJSMallocState](state)
		s.Fmalloc_count--
		s.Fmalloc_size -= js.Tsize_t(blockSize(block))
		at[vm](s.Fopaque).heap.release(block)
	}
}

func realloc(tls *libc.TLS, state, block uintptr, size js.Tsize_t) (moved uintptr) {
	had := usableSize(tls, block)
	if had/2 < size && size <= had {
		return block
	}
	if size > 0 {
		moved = malloc(tls, state, size)
		copy(bytesAt(moved, int(size)), bytesAt(block, int(had)))
	}
	free(tls, state, block)
	return moved
}

func usableSize(_ *libc.TLS, block uintptr) js.Tsize_t {
	if block == 0 {
		return 0
	}
	return js.Tsize_t(blockSize(block))
}

const (
	// pollEvery is the calls and loop turns between two polls. QuickJS's own
	// 10,000 is more than a whole stack of frames.
	pollEvery = 64
	// yieldEvery is the polls between two looks at the clock.
	yieldEvery = 64
)

// poll keeps a running script to its limits, and lets other goroutines go
// first: left alone, Go would give it 10 ms at a time.
func poll(_ *libc.TLS, _, self uintptr) int32 {
	m := at[vm](self)
	at[js.TJSContext](m.context).Finterrupt_counter = pollEvery
	m.checkFrames()
	if m.polls++; m.polls%yieldEvery == 0 {
		if time.Now().After(m.deadline) {
			panic(errTime)
		}
		runtime.Gosched()
	}
	return 0
}

// frames are libc's private lists of the memory of the call stack.
type frames struct{ chunks, large reflect.Value }

func framesOf(tls *libc.TLS) frames {
	fields := reflect.ValueOf(tls).Elem()
	return frames{fields.FieldByName("allocaChunks"), fields.FieldByName("allocas")}
}

// checkFrames holds the call stack to the memory limit too. It is not in the
// heap, and one frame can take a megabyte.
func (m *vm) checkFrames() {
	const chunk = 64 << 10
	size := m.frames.chunks.Len() * chunk
	for i := range m.frames.large.Len() {
		size += int(libc.UsableSize(uintptr(m.frames.large.Index(i).Uint())))
	}
	if m.heap.mapped+size > m.heap.limit {
		panic(errMemory)
	}
}

func trackRejection(tls *libc.TLS, context uintptr, promise, reason js.TJSValue, handled int32, self uintptr) {
	m := at[vm](self)
	if handled == 0 {
		m.rejections++
		m.rejected[js.XDupValue(tls, context, promise)] = rejection{m.rejections, reason}
	} else if _, ok := m.rejected[promise]; ok {
		delete(m.rejected, promise)
		js.XFreeValue(tls, context, promise)
	}
}

// host is the prelude's host(kind, text), the one way out of the VM.
func host(tls *libc.TLS, context uintptr, _ js.TJSValue, _ int32, argv uintptr) js.TJSValue {
	m, args := at[vm](js.XJS_GetContextOpaque(tls, context)), at[[2]js.TJSValue](argv)
	out := m.heap.allocate(8)
	defer m.heap.release(out)
	js.XJS_ToInt32(tls, context, out, args[0])
	kind := report(*at[int32](out))
	text := js.XJS_ToCStringLen2(tls, context, out, args[1], 0)
	if text == 0 {
		return js.TJSValue{Ftag: js.EJS_TAG_EXCEPTION}
	}
	m.report(kind, bytesAt(text, int(*at[js.Tsize_t](out))))
	js.XJS_FreeCString(tls, context, text)
	return undefined
}
