package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"hash"
	"io"
	"iter"
	"os"

	"golang.org/x/sync/semaphore"

	"github.com/weir/weir/internal/inputs"
	"github.com/weir/weir/internal/value"
)

// batchBytes ends a batch early, and bounds what is read ahead.
const batchBytes = 4 << 20

// Inputs is a stream of inputs, of which only a batch is in memory at a time.
type Inputs struct {
	// Total is the number of inputs, or 0 for a pipe, where it is not known.
	Total int64
	// identity is a hash of all the inputs or, for a pipe, of the first.
	identity []byte
	next     func() (*value.Doc, error)
	files    []*os.File
}

// OneInput is a stream of one.
func OneInput(doc *value.Doc) *Inputs {
	in := &Inputs{Total: 1, identity: digest(sha256.New(), doc).Sum(nil), next: func() (*value.Doc, error) { return nil, io.EOF }}
	in.prepend(single(doc))
	return in
}

// ReadInputs streams a file, and closes it with the stream. A regular file is
// first read through, so that a bad line is found before anything runs.
func ReadInputs(file *os.File, name string) (*Inputs, error) {
	in := &Inputs{files: []*os.File{file}, next: inputs.NewReader(file, name).Next}
	sum := sha256.New()
	start, err := file.Seek(0, io.SeekCurrent)
	if info, statErr := file.Stat(); err != nil || statErr != nil || !info.Mode().IsRegular() {
		if first, err := in.First(); err != nil {
			return nil, errors.Join(err, in.Close())
		} else if first != nil {
			in.identity = digest(sum, first).Sum([]byte("pipe"))
		}
		return in, nil
	}
	if in.Total, err = in.skip(-1, sum, io.Discard); err == nil {
		_, err = file.Seek(start, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	in.identity, in.next = sum.Sum(nil), inputs.NewReader(file, name).Next
	return in, nil
}

// First returns the first input without taking it, or nil if there is none.
func (in *Inputs) First() (*value.Doc, error) {
	first, err := in.next()
	if err == nil {
		in.prepend(single(first))
	} else if errors.Is(err, io.EOF) {
		err = nil
	}
	return first, err
}

// Close closes the files behind the stream.
func (in *Inputs) Close() (err error) {
	for _, file := range in.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func digest(sum hash.Hash, doc *value.Doc) hash.Hash {
	sum.Write(doc.Encoded())
	sum.Write([]byte{'\n'})
	return sum
}

func single(doc *value.Doc) func() (*value.Doc, error) {
	return func() (next *value.Doc, err error) {
		if next, doc = doc, nil; next == nil {
			err = io.EOF
		}
		return next, err
	}
}

// prepend puts inputs back in front of the rest.
func (in *Inputs) prepend(first func() (*value.Doc, error)) {
	rest := in.next
	in.next = func() (*value.Doc, error) {
		if first != nil {
			if doc, err := first(); !errors.Is(err, io.EOF) {
				return doc, err
			}
			first = nil
		}
		return rest()
	}
}

// skip hashes and copies up to n inputs, or all for -1, and counts them.
func (in *Inputs) skip(n int64, sum hash.Hash, spool io.Writer) (count int64, err error) {
	for ; count != n; count++ {
		doc, err := in.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return count, err
		}
		digest(sum, doc)
		if _, err := spool.Write(append(doc.Encoded(), '\n')); err != nil {
			return count, err
		}
	}
	return count, nil
}

// Batches yields up to so many inputs at a time. Unless they must be full, it
// does not hold back those that a pipe has delivered to wait for more.
func (in *Inputs) Batches(ctx context.Context, most int, full bool) iter.Seq2[[]*value.Doc, error] {
	return func(yield func([]*value.Doc, error) bool) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		room, docs := semaphore.NewWeighted(batchBytes), make(chan *value.Doc, most)
		weight := func(doc *value.Doc) int64 { return int64(min(len(doc.Encoded()), batchBytes)) }
		var failure error
		go func() {
			defer close(docs)
			for {
				doc, err := in.next()
				if err != nil || room.Acquire(ctx, weight(doc)) != nil {
					failure = err
					return
				}
				select {
				case docs <- doc:
				case <-ctx.Done():
					return
				}
			}
		}()
		for open := true; open; {
			var batch []*value.Doc
			for size := 0; open && len(batch) < most && size < batchBytes && (len(batch) == 0 || len(docs) > 0 || full || in.Total > 0); {
				select {
				case doc := <-docs:
					if open = doc != nil; open {
						room.Release(weight(doc))
						batch, size = append(batch, doc), size+doc.Size()
					}
				case <-ctx.Done():
					yield(nil, ctx.Err())
					return
				}
			}
			if len(batch) > 0 && !yield(batch, nil) {
				return
			}
		}
		if !errors.Is(failure, io.EOF) {
			yield(nil, cmp.Or(failure, ctx.Err()))
		}
	}
}
