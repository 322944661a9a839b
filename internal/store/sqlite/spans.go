package sqlite

import (
	"context"
	"database/sql"
	"errors"

	"github.com/weir/weir/internal/store"
)

const (
	// pruneStep is how many spans are looked at between two commits.
	pruneStep = 256
	// fruitlessSteps in a row end a round of pruning. A long backlog is then not read through each time.
	fruitlessSteps = 64
)

func (f *file) writeSpans(lists []*store.Ops) error {
	defer clear(f.spans)
	for _, list := range lists {
		for _, span := range list.Spans() {
			for _, span.Source = range []string{span.Source, ""} {
				if f.spans[span] {
					continue
				}
				f.spans[span] = true
				if err := f.exec(`INSERT OR IGNORE INTO pending_spans VALUES (?, ?, ?, ?)`, span.Org, span.Source, span.Family, span.First); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// pruneSpans removes some of those whose runs have all started, going on where it left off.
func (f *file) pruneSpans() (more bool, err error) {
	const key = `(org, source, family, first)`
	from, to := f.pruned, store.Span{}
	err = f.shared.QueryRowContext(context.Background(), `SELECT org, source, family, first FROM
		(SELECT * FROM pending_spans WHERE `+key+` > (?, ?, ?, ?) ORDER BY org, source, family, first LIMIT ?)
		ORDER BY org DESC, source DESC, family DESC, first DESC LIMIT 1`,
		from.Org, from.Source, from.Family, from.First, pruneStep).Scan(&to.Org, &to.Source, &to.Family, &to.First)
	if f.pruned = to; errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	var removed int64
	err = f.Transact(func() (err error) {
		removed, err = f.number(`DELETE FROM pending_spans AS s WHERE `+key+` > (?, ?, ?, ?) AND `+key+` <= (?, ?, ?, ?)
			AND NOT EXISTS (SELECT 1 FROM runs WHERE `+store.PendingInSpan+`) RETURNING 1`,
			from.Org, from.Source, from.Family, from.First, to.Org, to.Source, to.Family, to.First)
		return err
	})
	if f.fruitless++; removed > 0 {
		f.fruitless = 0
		return true, err
	}
	return f.fruitless%fruitlessSteps != 0, err
}
