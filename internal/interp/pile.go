package interp

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// A pile gathers numbered results without storing them all again for each new
// one. It is a few chunks, each a JSON array of number, value, number, value.
// Each small chunk is over twice the size of the next, so they are few and a
// result is rewritten a logarithmic number of times. A full one is left alone.
type pile []*value.Doc

const fullChunk = 256 << 10

func (p *pile) add(n int, doc *value.Doc) {
	chunk := slices.Concat(strconv.AppendInt([]byte{'['}, int64(n), 10), []byte{','}, doc.Encoded(), []byte{']'})
	for len(*p) > 0 {
		last := (*p)[len(*p)-1].Encoded()
		if len(last) > 2*len(chunk) || max(len(last), len(chunk)) >= fullChunk {
			break
		}
		chunk = slices.Concat(last[:len(last)-1], []byte{','}, chunk[1:])
		*p = (*p)[:len(*p)-1]
	}
	*p = append(*p, value.Trusted(chunk))
}

// check refuses results that could never become one value.
func (p pile) check() error {
	size := 0
	for _, chunk := range p {
		size += chunk.Size()
	}
	if size > value.MaxSize {
		return fault.Runtime.New("the results so far are %d bytes, over the limit of %d for one value; narrow each with output.as", size, value.MaxSize)
	}
	return nil
}

// values returns the results in the order of their numbers.
func (p pile) values() []any {
	var pairs [][]any
	for _, chunk := range p {
		pairs = slices.AppendSeq(pairs, slices.Chunk(chunk.Value().([]any), 2))
	}
	slices.SortFunc(pairs, func(a, b []any) int { return cmp.Compare(a[0].(int), b[0].(int)) })
	values := make([]any, len(pairs))
	for i, pair := range pairs {
		values[i] = pair[1]
	}
	return values
}
