// Package cache keeps fetched things, such as tokens and documents, for a time
// and within a size, and fetches each once however many callers want it.
package cache

import (
	"container/list"
	"context"
	"sync"
	"time"
)

// An Item is what a load produced.
type Item[V any] struct {
	Value V
	// Size is in the unit of the cache's capacity.
	Size int
	// Life is how long the value stays fresh. A value without one, such as a
	// failure, reaches the callers that waited for it and is not kept.
	Life time.Duration
}

// A Load makes an item. It gets the key's expired value, or the zero value.
type Load[V any] func(ctx context.Context, expired V) Item[V]

// A Cache drops the least recently used values when it is over its capacity.
type Cache[K comparable, V any] struct {
	mu       sync.Mutex
	capacity int
	room     int
	entries  map[K]*list.Element
	recent   list.List // of *entry, most recent first
	flights  map[K]*flight[V]
}

type entry[K, V any] struct {
	key     K
	value   V
	size    int
	expires time.Time
}

// A flight is a load in progress. It belongs to no one caller: it goes on
// until the last of them has left.
type flight[V any] struct {
	waiting int
	cancel  context.CancelFunc
	done    chan struct{}
	value   V
}

// New returns an empty cache.
func New[K comparable, V any](capacity int) *Cache[K, V] {
	return &Cache[K, V]{capacity: capacity, room: capacity, entries: map[K]*list.Element{}, flights: map[K]*flight[V]{}}
}

// Get returns the key's fresh value, loading it if need be. It fails only
// when ctx ends.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load Load[V]) (V, error) {
	var none V
	if err := ctx.Err(); err != nil {
		return none, err
	}
	c.mu.Lock()
	kept, fresh := c.lookup(key)
	if fresh {
		c.mu.Unlock()
		return kept, nil
	}
	f := c.flights[key]
	if f == nil {
		f = c.start(key, kept, load)
	}
	f.waiting++
	c.mu.Unlock()

	select {
	case <-f.done:
		return f.value, nil
	case <-ctx.Done():
		c.leave(key, f)
		return none, ctx.Err()
	}
}

// Peek returns the key's value, fresh or expired, without loading it.
func (c *Cache[K, V]) Peek(key K) (value V, fresh bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lookup(key)
}

func (c *Cache[K, V]) lookup(key K) (value V, fresh bool) {
	element := c.entries[key]
	if element == nil {
		return value, false
	}
	e := element.Value.(*entry[K, V])
	if fresh = time.Now().Before(e.expires); fresh {
		c.recent.MoveToFront(element)
	}
	return e.value, fresh
}

// Expire ends the life of the key's value if bad says so. Callers that all saw
// one value fail thus replace it once.
func (c *Cache[K, V]) Expire(key K, bad func(V) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if element := c.entries[key]; element != nil {
		if e := element.Value.(*entry[K, V]); bad(e.value) {
			e.expires = time.Time{}
		}
	}
}

func (c *Cache[K, V]) start(key K, expired V, load Load[V]) *flight[V] {
	ctx, cancel := context.WithCancel(context.Background())
	f := &flight[V]{cancel: cancel, done: make(chan struct{})}
	c.flights[key] = f
	go func() {
		defer cancel()
		item := load(ctx, expired)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.flights[key] == f {
			delete(c.flights, key)
		}
		if item.Life > 0 {
			c.keep(key, item)
		}
		f.value = item.Value
		close(f.done)
	}()
	return f
}

func (c *Cache[K, V]) leave(key K, f *flight[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f.waiting--; f.waiting == 0 && c.flights[key] == f {
		delete(c.flights, key)
		f.cancel()
	}
}

func (c *Cache[K, V]) keep(key K, item Item[V]) {
	if old := c.entries[key]; old != nil {
		c.drop(old)
	}
	if item.Size > c.capacity { // it would push out all the others, and then itself
		return
	}
	c.entries[key] = c.recent.PushFront(&entry[K, V]{key, item.Value, item.Size, time.Now().Add(item.Life)})
	for c.room -= item.Size; c.room < 0; {
		c.drop(c.recent.Back())
	}
}

func (c *Cache[K, V]) drop(element *list.Element) {
	e := c.recent.Remove(element).(*entry[K, V])
	delete(c.entries, e.key)
	c.room += e.size
}
