package flow

import "container/heap"

// A place is where an item is in the one heap that it can be in.
type place[T any] struct {
	in    *[]T
	index int
}

type ranked[T any] interface {
	before(T) bool
	place() *place[T]
}

// A ranking is a heap whose items can be removed or moved from anywhere in it.
type ranking[T ranked[T]] []T

func (h ranking[T]) first() (item T) {
	if len(h) > 0 {
		item = h[0]
	}
	return item
}

// put takes the item out of any heap that it is in, and puts it into this one.
func (h *ranking[T]) put(item T) {
	unrank(item)
	heap.Push(h, item)
}

func (h *ranking[T]) has(item T) bool { return item.place().in == (*[]T)(h) }

func unrank[T ranked[T]](item T) {
	if p := item.place(); p.in != nil {
		heap.Remove((*ranking[T])(p.in), p.index)
	}
}

// rerank follows a change to what an item is ordered by.
func rerank[T ranked[T]](item T) {
	if p := item.place(); p.in != nil {
		heap.Fix((*ranking[T])(p.in), p.index)
	}
}

func (h ranking[T]) Len() int           { return len(h) }
func (h ranking[T]) Less(i, j int) bool { return h[i].before(h[j]) }

func (h ranking[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place().index, h[j].place().index = i, j
}

func (h *ranking[T]) Push(x any) {
	item := x.(T)
	*item.place() = place[T]{(*[]T)(h), len(*h)}
	*h = append(*h, item)
}

func (h *ranking[T]) Pop() any {
	last := len(*h) - 1
	item := (*h)[last]
	clear((*h)[last:])
	*h, item.place().in = (*h)[:last], nil
	return item
}
