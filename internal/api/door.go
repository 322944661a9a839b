package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/problem"
)

const (
	// smallBody is the size up to which a body costs no more than its connection does.
	smallBody = 32 << 10
	// copies is about how many times a body is in memory on its way to the disk and back into the reply.
	copies = 16
	// treeShare is how many times the budget parsed bodies may take: a quarter of the memory.
	treeShare = copies / 4
	// doorWait is how long a large body waits for room before it is refused.
	doorWait = 10 * time.Second
)

// A door bounds the large bodies that are in memory at once. The system throttle
// alone is too late for that: hundreds can arrive between two of its readings.
type door struct {
	room   *semaphore.Weighted
	budget int64
	loads  *semaphore.Weighted // of stored data, whose size is not known beforehand
	// trees is the room for bodies once they are parsed, with the same budget.
	trees *semaphore.Weighted
}

func newDoor(maxMemory int64) *door {
	budget := min(maxMemory/copies, 256<<20)
	return &door{semaphore.NewWeighted(budget), budget, semaphore.NewWeighted(max(4, budget/(4<<20))), semaphore.NewWeighted(budget)}
}

// transferTime is how long a client may take over so many bytes.
func transferTime(size int64) time.Duration {
	const slowest = 128 << 10 // bytes a second
	return 15*time.Second + time.Duration(size/slowest)*time.Second
}

// timed puts a deadline on every body, which reading it extends. net/http reads
// what a handler left unread before it answers, and would wait for that for ever.
func timed(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTime(smallBody)))
		}
		next.ServeHTTP(w, r)
	})
}

// body reads the request's body, which the refusal calls what.
func (v *visit) body(limit plan.Size, what string) ([]byte, error) {
	size := v.request.ContentLength
	if limit.Exceeded(int(size)) {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "%s is %d bytes, over the limit of %v", what, size, limit)
	}
	control := http.NewResponseController(v.writer)
	var source io.Reader = http.MaxBytesReader(v.writer, v.request.Body, int64(limit))
	var data bytes.Buffer
	var err error
	if size < 0 { // its length is not known, so it gets in freely only as far as a small one would
		if _, err = data.ReadFrom(io.LimitReader(source, smallBody+1)); data.Len() > smallBody {
			size = int64(limit)
		}
	}
	if err == nil && size >= 0 {
		if err := v.enter(size); err != nil {
			return nil, err
		}
		if v.held > 0 {
			source = &paced{Reader: source, control: control, began: time.Now()}
		}
		data.Grow(int(max(v.request.ContentLength, 0)) + bytes.MinRead)
		_, err = data.ReadFrom(source)
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, problem.New(http.StatusRequestEntityTooLarge, "%s is over the limit of %v", what, limit)
	} else if err != nil {
		return nil, problem.New(http.StatusRequestTimeout, "%s did not arrive whole and in time: %v", what, err)
	}
	_ = control.SetReadDeadline(time.Time{})
	if v.held > 0 {
		v.heldTree, err = v.await(v.door.trees, treeSize(data.Bytes())/treeShare)
	}
	return data.Bytes(), err
}

// treeSize is about what JSON takes as maps and slices: for a table of short rows, 25 times its text.
func treeSize(text []byte) int64 {
	return 350*int64(bytes.Count(text, []byte("{"))) + 40*int64(bytes.Count(text, []byte(",")))
}

// A paced body earns its time as it arrives, so one that stalls gives up its room soon.
type paced struct {
	io.Reader
	control *http.ResponseController
	began   time.Time
	read    int64
}

func (p *paced) Read(buffer []byte) (int, error) {
	_ = p.control.SetReadDeadline(p.began.Add(transferTime(p.read))) // every real connection has deadlines
	n, err := p.Reader.Read(buffer)
	p.read += int64(n)
	return n, err
}

func (v *visit) enter(size int64) (err error) {
	if size > smallBody {
		v.held, err = v.await(v.door.room, size)
	}
	return err
}

// await returns how much it took. What is larger than the budget takes it all, and so goes alone.
func (v *visit) await(room *semaphore.Weighted, size int64) (int64, error) {
	ctx, cancel := context.WithTimeout(v, doorWait)
	defer cancel()
	size = min(size, v.door.budget)
	if room.Acquire(ctx, size) != nil {
		return 0, problem.Later(http.StatusServiceUnavailable, doorWait, "the node has no memory for another large body now")
	}
	return size, nil
}

// tryEnter is enter without the wait.
func (v *visit) tryEnter(size int64) bool {
	if size <= smallBody {
		return true
	}
	size = min(size, v.door.budget)
	if !v.door.room.TryAcquire(size) {
		return false
	}
	v.held = size
	return true
}

func (v *visit) leave() {
	if v.held > 0 {
		v.door.room.Release(v.held)
		v.door.trees.Release(v.heldTree)
		v.held, v.heldTree = 0, 0
	}
}

// limitReply keeps a client that does not read from holding its reply in memory for ever.
func (v *visit) limitReply() {
	_ = http.NewResponseController(v.writer).SetWriteDeadline(time.Now().Add(transferTime(max(v.held, 32<<20))))
}
