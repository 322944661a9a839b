package cluster

import (
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/internal/store/postgres"
)

// nodesTopic is the hint that the nodes or the steward have changed.
const nodesTopic = "cluster/nodes"

// deference is how long a front node leaves the steward's role to others.
const deference = time.Second

func (v *view) read(b *pgx.Batch) {
	b.Queue(`SELECT id, name, role, started_at, report, expires_at <= clock_timestamp(), EXISTS (SELECT FROM steward WHERE node = id)
		FROM nodes ORDER BY id`).Query(func(rows pgx.Rows) error {
		var n Node
		var role string
		var expired, steward bool
		_, err := pgx.ForEachRow(rows, []any{&n.ID, &n.Name, &role, &n.StartedAt, &n.Report, &expired, &steward}, func() error {
			n.Role = Role(max(slices.Index(Roles, role), 0))
			if v.nodes = append(v.nodes, n); expired {
				v.expired = append(v.expired, n.ID)
			}
			if steward {
				v.steward = n.ID
			}
			return nil
		})
		return err
	})
}

func (v *view) same(other *view) bool {
	return v.steward == other.steward && slices.EqualFunc(v.nodes, other.nodes, func(a, b Node) bool { return a.ID == b.ID })
}

// tend does what any node may do for all: it clears up after leases that have
// run out, and fills the steward's place. What fails is tried at the next look.
func (m *Member) tend() error {
	var vacant time.Time
	var patience <-chan time.Time
	for ok := true; ok; ok = m.await(m.looked, patience) {
		v := m.view.Load()
		changed := len(v.expired) > 0 && m.reap(v.expired) == nil
		switch {
		case v.steward != 0:
			vacant = time.Time{}
		case m.Role() == Front && vacant.IsZero():
			vacant, patience = time.Now(), time.After(deference)
		case m.Role() != Front || time.Since(vacant) >= deference:
			changed = m.stand() == nil || changed
		}
		if changed {
			m.hinted(nodesTopic)
			m.Hint(nodesTopic)
		}
	}
	return nil
}

func (m *Member) stand() error {
	return m.chore(func(b *pgx.Batch) { b.Queue(`INSERT INTO steward (node) VALUES ($1) ON CONFLICT DO NOTHING`, m.id) })
}

func (m *Member) reap(expired []int64) error {
	for _, id := range expired {
		// A node that froze while sending a large commit still has its locks. This is
		// refused if it signs in as another user, and then its commit is waited for.
		_ = m.chore(func(b *pgx.Batch) {
			b.Queue(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND application_name = $1`, postgres.SessionName(id))
		})
		err := m.chore(func(b *pgx.Batch) {
			b.Queue(`DELETE FROM nodes WHERE id = $1 AND expires_at <= clock_timestamp()`, id)
			clearUp(b, id)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// clearUp follows the deletion of a lease, which has waited for the node's last commit.
func clearUp(b *pgx.Batch, id int64) {
	const gone = ` AND NOT EXISTS (SELECT FROM nodes WHERE id = $1)`
	b.Queue(`UPDATE runs SET owner = NULL WHERE owner = $1`+gone, id)
	b.Queue(`DELETE FROM mutexes WHERE node = $1`+gone, id)
	b.Queue(`DELETE FROM messages WHERE recipient NOT IN (SELECT id FROM nodes)`)
}
