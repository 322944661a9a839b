package cluster

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fxamacker/cbor/v2"
	"github.com/jackc/pgx/v5"
)

// The post carries messages and hints. One goroutine sends whatever has gathered
// during its last round trip, as a row for each node, and another collects.
type post struct {
	toSend, toCollect, toHandle, looked bell
	lookAgain                           atomic.Bool

	mu        sync.Mutex
	outbox    map[int64][]message
	hints     map[string]struct{}
	flushes   []bell
	inbox     []message
	questions map[int64]question
	asked     int64
	handlers  map[string]*handler
	listeners map[string][]bell
	watchers  []func()
	open      bool
}

// perRow keeps a row far below the most that its decoder takes.
const perRow = 4096

func newPost() post {
	return post{
		toSend: newBell(), toCollect: newBell(), toHandle: newBell(), looked: newBell(),
		outbox: map[int64][]message{}, hints: map[string]struct{}{}, questions: map[int64]question{},
		handlers: map[string]*handler{}, listeners: map[string][]bell{},
	}
}

func (m *Member) openPost() error {
	out, err := m.dial(m.life)
	if err != nil {
		return err
	}
	in, err := m.dial(m.life)
	if err != nil {
		return err
	}
	if err := m.listen(); err != nil {
		return err
	}
	if err := m.collect(in, true); err != nil {
		return err
	}
	m.open = true
	m.spawn(m.handleAll)
	m.spawn(func() error { return m.sendAll(out) })
	m.spawn(func() error {
		for polls := m.polls(); ; {
			select {
			case <-polls:
				m.lookAgain.Store(true)
			case <-m.toCollect:
			case <-m.life.Done():
				return nil
			}
			if err := m.collect(in, m.lookAgain.Swap(false)); err != nil {
				return err
			}
		}
	})
	return nil
}

// flush waits until what has been sent so far is in the database.
func (m *Member) flush() {
	if !m.open {
		return
	}
	sent := newBell()
	m.mu.Lock()
	m.flushes = append(m.flushes, sent)
	m.mu.Unlock()
	m.toSend.ring()
	m.await(sent, nil)
}

func (m *Member) sendAll(l *line) error {
	for n := int64(0); m.await(m.toSend, nil); {
		m.mu.Lock()
		outbox, hints, flushes := m.outbox, m.hints, m.flushes
		m.outbox, m.hints, m.flushes = map[int64][]message{}, map[string]struct{}{}, nil
		m.mu.Unlock()
		var signals []signal
		var recipients, numbers []int64
		var batches [][]byte
		for node, messages := range outbox {
			for some := range slices.Chunk(messages, perRow) {
				batch, err := cbor.Marshal(some)
				if err != nil {
					return err
				}
				n++
				recipients, numbers, batches = append(recipients, node), append(numbers, n), append(batches, batch)
			}
			signals = append(signals, signal{node: node})
		}
		for topic := range hints {
			signals = append(signals, signal{everyone, topic})
		}
		err := m.announce(l, func(b *pgx.Batch) {
			if len(batches) > 0 {
				b.Queue(`BEGIN`)
				b.Queue(`INSERT INTO messages (sender, recipient, n, batch) SELECT $1, given.* FROM unnest($2::bigint[], $3::bigint[], $4::bytea[]) given
					WHERE EXISTS (SELECT FROM nodes WHERE id = $1 FOR KEY SHARE)`, m.id, recipients, numbers, batches)
				b.Queue(`COMMIT`)
			}
		}, signals)
		if err != nil {
			return err
		}
		for _, sent := range flushes {
			sent.ring()
		}
	}
	return nil
}

// collect takes this node's messages. To look is to read the nodes first, so
// that all the messages of one that has gone are taken by the time that is known.
func (m *Member) collect(l *line, look bool) error {
	m.mu.Lock()
	asked := m.asked
	m.mu.Unlock()
	var taken []message
	before := m.view.Load()
	v := before
	for again := true; again; look = true {
		err := l.run(func(b *pgx.Batch) {
			if look {
				v = new(view)
				v.read(b)
			}
			b.Queue(`WITH taken AS (DELETE FROM messages WHERE recipient = $1 RETURNING sender, n, batch)
				SELECT sender, batch FROM taken ORDER BY sender, n`, m.id).Query(func(rows pgx.Rows) error { return unpack(rows, &taken) })
		})
		if err != nil {
			return err
		}
		again = !look && slices.ContainsFunc(taken, func(msg message) bool { return !v.has(msg.from) })
	}
	m.view.Store(v)
	m.sort(taken, !v.same(before))
	if v != before {
		m.giveUp(v, asked)
		m.looked.ring()
	}
	return nil
}

func unpack(rows pgx.Rows, into *[]message) error {
	var sender int64
	var batch []byte
	_, err := pgx.ForEachRow(rows, []any{&sender, &batch}, func() error {
		var messages []message
		err := cbor.Unmarshal(batch, &messages)
		for _, msg := range messages {
			msg.from = sender
			*into = append(*into, msg)
		}
		return err
	})
	return err
}

// sort gives answers straight to those who asked, since a handler may be among them.
func (m *Member) sort(taken []message, changed bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, msg := range taken {
		if msg.Kind != "" {
			m.inbox = append(m.inbox, msg)
		} else if q, waits := m.questions[msg.Question]; waits {
			delete(m.questions, msg.Question)
			q.answer <- msg.Data
		}
	}
	if changed && m.open {
		m.inbox = append(m.inbox, message{Kind: nodesTopic})
	}
	if len(m.inbox) > 0 {
		m.toHandle.ring()
	}
}

// giveUp ends the questions, asked before a view was read, to nodes that are not in it.
func (m *Member) giveUp(v *view, asked int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for n, q := range m.questions {
		if v.has(q.node) {
			continue
		}
		if n <= asked {
			delete(m.questions, n)
			close(q.answer)
		} else {
			m.lookAgain.Store(true)
			m.toCollect.ring()
		}
	}
}
