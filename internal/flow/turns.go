package flow

import (
	"sort"

	"github.com/gammazero/deque"
)

// Turns shares one resource between queues by weighted round robin. Each call
// takes constant time, a queue alone gets everything, and one that has been
// idle has saved up nothing. The zero value is empty.
type Turns[T any] struct {
	ring deque.Deque[*Queue[T]]
	size int
}

// A Queue is one party's items, oldest first. It belongs to one Turns.
type Queue[T any] struct {
	// Weight is how many items it gets in each round. Zero counts as one.
	Weight int
	items  deque.Deque[T]
	used   int
	listed bool // in the ring
}

// Len counts the queue's items.
func (q *Queue[T]) Len() int { return q.items.Len() }

// Front returns the queue's oldest item. There must be one.
func (q *Queue[T]) Front() T { return q.items.Front() }

// Len counts the items of all queues.
func (t *Turns[T]) Len() int { return t.size }

// Push adds an item at the back of its queue.
func (t *Turns[T]) Push(q *Queue[T], item T) {
	t.join(q)
	q.items.PushBack(item)
}

// PushFront puts an item back at the head of its queue.
func (t *Turns[T]) PushFront(q *Queue[T], item T) {
	t.join(q)
	q.items.PushFront(item)
}

// PushAhead puts an item before the first of its queue that is not ahead too.
func (t *Turns[T]) PushAhead(q *Queue[T], item T, ahead func(T) bool) {
	t.join(q)
	q.items.Insert(sort.Search(q.items.Len(), func(i int) bool { return !ahead(q.items.At(i)) }), item)
}

func (t *Turns[T]) join(q *Queue[T]) {
	if t.size++; !q.listed {
		q.listed = true
		t.ring.PushBack(q)
	}
}

// Peek returns the item whose turn it is. There must be one.
func (t *Turns[T]) Peek() T { return t.current().items.Front() }

// Pop removes the item whose turn it is and counts it against its queue.
func (t *Turns[T]) Pop() T {
	item, q := t.Drop(), t.ring.Front()
	if q.used++; q.used >= q.Weight {
		t.pass()
	}
	return item
}

// Drop removes the item whose turn it is at no cost to its queue.
func (t *Turns[T]) Drop() T {
	t.size--
	return t.current().items.PopFront()
}

// current ends the turn of an emptied queue only when the next item is wanted.
// So a party that lines up one item at a time still gets its weight.
func (t *Turns[T]) current() *Queue[T] {
	if t.ring.Front().Len() == 0 {
		t.pass()
	}
	return t.ring.Front()
}

func (t *Turns[T]) pass() {
	q := t.ring.PopFront()
	if q.used, q.listed = 0, q.Len() > 0; q.listed {
		t.ring.PushBack(q)
	}
}
