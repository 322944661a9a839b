package main

import (
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/weir/weir/bench/internal/mock"
)

// A journal appends lines to a file. Those that arrive during one sync share the next.
type journal struct {
	mu    sync.Mutex
	next  *batch
	begun chan struct{} // holds a signal while next is set
}

type batch struct {
	lines  []byte
	err    error
	synced chan struct{}
}

func openJournal(path string) (*journal, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	j := &journal{begun: make(chan struct{}, 1)}
	go j.write(file)
	return j, nil
}

// record returns once n is on disk.
func (j *journal) record(n mock.Number) error {
	j.mu.Lock()
	if j.next == nil {
		j.next = &batch{synced: make(chan struct{})}
		j.begun <- struct{}{}
	}
	b := j.next
	b.lines = fmt.Appendln(b.lines, n.N)
	j.mu.Unlock()
	<-b.synced
	return b.err
}

func (j *journal) write(file *os.File) {
	for range j.begun {
		j.mu.Lock()
		b := j.next
		j.next = nil
		j.mu.Unlock()
		if _, b.err = file.Write(b.lines); b.err == nil {
			b.err = syscall.Fdatasync(int(file.Fd()))
		}
		close(b.synced)
	}
}
