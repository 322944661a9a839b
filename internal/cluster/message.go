package cluster

import (
	"context"
	"errors"
	"time"
)

// errGone says that a node's lease ended before it answered. It may have acted.
var errGone = errors.New("the node has left the cluster")

// A message is a Send, an Ask, or an answer, which has no kind.
type message struct {
	Kind string `cbor:"1,keyasint,omitempty"`
	Data []byte `cbor:"2,keyasint,omitempty"`
	// Question numbers an Ask, and its answer repeats it.
	Question int64 `cbor:"3,keyasint,omitempty"`
	from     int64
}

// A question is an Ask that awaits its answer. The channel is closed if the node goes.
type question struct {
	node   int64
	answer chan []byte
}

// A handler may be waited for, since messages can come while a node is still booting.
type handler struct {
	ready  chan struct{}
	handle func(from int64, data []byte) []byte
}

func (m *Member) handler(kind string) *handler {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.handlers[kind] == nil {
		m.handlers[kind] = &handler{ready: make(chan struct{})}
	}
	return m.handlers[kind]
}

// Handle names the one function for a kind of message. Sends are handled in
// order on one goroutine. Each Ask gets its own, after the Sends before it.
func (m *Member) Handle(kind string, handle func(from int64, data []byte) []byte) {
	h := m.handler(kind)
	h.handle = handle
	close(h.ready)
}

// OnChange calls a function after the nodes or the steward have changed. It runs
// on the goroutine of the Sends, after the last of any node that has gone.
func (m *Member) OnChange(changed func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchers = append(m.watchers, changed)
}

// Send never blocks, and takes over data. The message arrives once and in order,
// unless the lease of either node ends first.
func (m *Member) Send(node int64, kind string, data []byte) {
	m.send(node, message{Kind: kind, Data: data})
}

func (m *Member) send(node int64, msg message) {
	if m.Alone() || m.life.Err() != nil {
		return
	}
	m.mu.Lock()
	m.outbox[node] = append(m.outbox[node], msg)
	m.mu.Unlock()
	m.toSend.ring()
}

// Ask sends a message, and returns what its handler does.
func (m *Member) Ask(ctx context.Context, node int64, kind string, data []byte) ([]byte, error) {
	if m.Alone() {
		return nil, errGone
	}
	q := question{node, make(chan []byte, 1)}
	m.mu.Lock()
	m.asked++
	n := m.asked
	m.questions[n] = q
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.questions, n)
	}()
	if m.send(node, message{Kind: kind, Data: data, Question: n}); !m.view.Load().has(node) {
		m.hinted(nodesTopic) // it has gone, or is very new
	}
	select {
	case answer, ok := <-q.answer:
		if !ok {
			return nil, errGone
		}
		return answer, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-m.life.Done():
		return nil, m.Err()
	}
}

// handleAll is the goroutine of the Sends.
func (m *Member) handleAll() error {
	for m.await(m.toHandle, nil) {
		m.mu.Lock()
		inbox, watchers := m.inbox, m.watchers
		m.inbox = nil
		m.mu.Unlock()
		for _, msg := range inbox {
			if m.life.Err() != nil {
				break
			}
			if msg.Kind != nodesTopic {
				m.dispatch(msg)
				continue
			}
			for _, changed := range watchers {
				changed()
			}
		}
	}
	return nil
}

// dispatch drops a message of a kind that this version does not know, in the end.
func (m *Member) dispatch(msg message) {
	h := m.handler(msg.Kind)
	select {
	case <-h.ready:
	default:
		select {
		case <-h.ready:
		case <-time.After(time.Until(m.born.Add(time.Minute))):
			return
		case <-m.life.Done():
			return
		}
	}
	if msg.Question == 0 {
		h.handle(msg.from, msg.Data)
		return
	}
	go func() { m.send(msg.from, message{Question: msg.Question, Data: h.handle(msg.from, msg.Data)}) }()
}
