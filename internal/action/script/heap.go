package script

import (
	"errors"
	"math/bits"
	"sync"
	"unsafe"
)

var (
	errMemory = errors.New("out of memory")
	errTime   = errors.New("out of time")
)

const (
	chunkSize = 1 << 20
	// A block of more than this gets a mapping of its own.
	largeBlock = 128 << 10
	// header precedes each block, and holds its size.
	header = 16
)

// A heap is all the memory of one VM, outside Go's heap and so unseen by Go's
// collector. Owning it gives an exact limit that a script cannot catch, a VM
// that is freed in one go, and a way to stop QuickJS inside the built-ins that
// never check for interrupts: see revoke.
type heap struct {
	limit  int
	mapped int
	first  []byte          // the chunk that outlives the VM
	rest   []byte          // of the newest chunk
	free   [64 * 4]uintptr // lists of small blocks, by size class

	mu       sync.Mutex // revoke comes from another goroutine
	mappings map[uintptr][]byte
	revoked  bool
}

// at is the T at an address that QuickJS holds: C memory, or the pinned vm.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

func bytesAt(address uintptr, n int) []byte { return unsafe.Slice(at[byte](address), n) }

func addressOf(memory []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) }

// sizeClass rounds up to one of four sizes for each power of two.
func sizeClass(size int) (class, rounded int) {
	size = max(size, 8*header)
	shift := bits.Len(uint(size-1)) - 3
	steps := (size-1)>>shift + 1
	return 4*shift + steps - 5, steps << shift
}

func blockSize(block uintptr) int { return *at[int](block - header) }

// allocate panics with errMemory rather than fail.
func (h *heap) allocate(size uint64) uintptr {
	if size > uint64(h.limit) {
		panic(errMemory)
	}
	class, rounded := sizeClass(int(size))
	if block := h.free[class]; block != 0 {
		h.free[class] = *at[uintptr](block)
		return block
	}
	var start uintptr
	if rounded > largeBlock {
		start = addressOf(h.grow(header + rounded))
	} else {
		if len(h.rest) <= header+rounded {
			h.rest = h.grow(chunkSize)
		}
		if h.first == nil {
			h.first = h.rest
		}
		start, h.rest = addressOf(h.rest), h.rest[header+rounded:]
	}
	*at[int](start) = rounded
	return start + header
}

func (h *heap) release(block uintptr) {
	if size := blockSize(block); size <= largeBlock {
		class, _ := sizeClass(size)
		*at[uintptr](block), h.free[class] = h.free[class], block
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unmap(block - header)
}

func (h *heap) grow(size int) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.revoked {
		panic(errTime)
	}
	if h.mapped+size > h.limit {
		panic(errMemory)
	}
	memory, err := mapMemory(size)
	if err != nil {
		panic(errMemory)
	}
	if h.mappings == nil {
		h.mappings = map[uintptr][]byte{}
	}
	h.mappings[addressOf(memory)] = memory
	h.mapped += size
	return memory
}

func (h *heap) unmap(start uintptr) {
	memory := h.mappings[start]
	delete(h.mappings, start)
	h.mapped -= len(memory)
	_ = unmapMemory(memory) // it fails only for memory that is not mapped
}

// revoke makes the memory inaccessible, so that the VM faults at its next
// access, whatever it is doing. Its goroutine recovers from that.
func (h *heap) revoke() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.revoked = true
	for _, memory := range h.mappings {
		_ = forbidMemory(memory) // the VM still stops at its next interrupt check
	}
}

func (h *heap) wasRevoked() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.revoked
}

// recycled frees the memory, but for a first chunk that it hands to a new
// heap. A late revoke finds nothing left to act on.
func (h *heap) recycled() *heap {
	h.mu.Lock()
	defer h.mu.Unlock()
	var next *heap
	if h.first != nil && !h.revoked {
		start := addressOf(h.first)
		delete(h.mappings, start)
		next = &heap{mapped: chunkSize, first: h.first, rest: h.first, mappings: map[uintptr][]byte{start: h.first}}
	}
	for start := range h.mappings {
		h.unmap(start)
	}
	h.first, h.rest = nil, nil
	return next
}
