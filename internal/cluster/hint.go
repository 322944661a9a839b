package cluster

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
)

// A signal is one NOTIFY: a topic for everyone, or word to a node that it has messages.
type signal struct {
	node  int64
	topic string
}

const everyone = 0

func channel(node int64) string { return "weir_" + strconv.FormatInt(node, 10) }

// Hint tells the other nodes to look at something. It never blocks, and hints
// of one topic that follow each other closely arrive as one.
func (m *Member) Hint(topic string) {
	// A node that is too new to be known reads everything anyway, or polls.
	if m.Alone() || len(m.Nodes()) == 1 && !m.options.Quiet && topic != nodesTopic {
		return
	}
	m.mu.Lock()
	m.hints[topic] = struct{}{}
	m.mu.Unlock()
	m.toSend.ring()
}

// OnHint calls a function, on a goroutine of its own, after another node's Hint.
// Since hints may be lost, it also calls it at every poll.
func (m *Member) OnHint(topic string, look func()) {
	if m.Alone() {
		return
	}
	b := newBell()
	m.mu.Lock()
	m.listeners[topic] = append(m.listeners[topic], b)
	m.mu.Unlock()
	m.spawn(func() error {
		for polls := m.polls(); m.await(b, polls); {
			look()
		}
		return nil
	})
}

func (m *Member) hinted(topic string) {
	switch topic {
	case nodesTopic:
		m.lookAgain.Store(true)
		fallthrough
	case "":
		m.toCollect.ring()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range m.listeners[topic] {
		b.ring()
	}
}

// announce commits some writes and then sends signals, in one round trip. The
// two are kept apart because transactions that notify commit one at a time.
func (m *Member) announce(l *line, write func(*pgx.Batch), signals []signal) error {
	err := l.run(func(b *pgx.Batch) {
		if write(b); m.options.Quiet {
			return
		}
		for _, s := range signals {
			b.Queue(`SELECT pg_notify($1, $2)`, channel(s.node), channel(m.id)+" "+s.topic)
		}
	})
	if m.options.Quiet {
		m.whisper(signals)
	}
	return err
}

func (m *Member) listen() error {
	if m.options.Quiet {
		m.sitAtTable()
		return nil
	}
	l, err := m.dial(m.life)
	if err != nil {
		return err
	}
	if _, err := l.conn.Exec(m.life, "LISTEN "+channel(everyone)+"; LISTEN "+channel(m.id)); err != nil {
		return err
	}
	m.spawn(func() error {
		for own := channel(m.id); ; {
			heard, err := l.conn.WaitForNotification(context.Background())
			if err != nil {
				return err
			}
			if from, topic, _ := strings.Cut(heard.Payload, " "); from != own || topic == "" {
				m.hinted(topic)
			}
		}
	})
	return nil
}

// table is the quiet members of this process.
var table struct {
	sync.Mutex
	members []*Member
}

func (m *Member) sitAtTable() {
	table.Lock()
	defer table.Unlock()
	table.members = append(table.members, m)
	m.goroutines.Go(func() {
		<-m.life.Done()
		table.Lock()
		defer table.Unlock()
		table.members = slices.DeleteFunc(table.members, func(other *Member) bool { return other == m })
	})
}

func (m *Member) whisper(signals []signal) {
	table.Lock()
	defer table.Unlock()
	for _, other := range table.members {
		for _, s := range signals {
			if other.database.Same(m.database) && (s.node == other.id || s.node == everyone && other != m) {
				other.hinted(s.topic)
			}
		}
	}
}
