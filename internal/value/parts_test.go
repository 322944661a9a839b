package value

import (
	"errors"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestDerivedObjectsShareLargeMembersAndEncodeAsEver(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	doc, shared := Of(map[string]any{}), 0
	for step := range 500 {
		members := maps.Clone(doc.Value().(map[string]any))
		text := strings.Repeat(strconv.Itoa(step%10), random.IntN(3*minPartSize))
		members[strconv.Itoa(random.IntN(2*maxParts))] = []any{step, text, []any{text}, map[string]any{"a": text}}[random.IntN(4)]
		want, _ := Append(nil, members, MaxSize)
		if _, err := doc.Derive(members).Measure(len(want) - 1); !isOver(err, len(want)-1) {
			t.Fatalf("one byte over the limit gave %v", err)
		}
		_, before := doc.Split()
		doc = doc.Derive(members)
		if size, err := doc.Measure(len(want)); err != nil || size != len(want) || doc.Size() != size || string(doc.Encoded()) != string(want) {
			t.Fatalf("step %d: %d bytes and %v, want %d", step, size, err, len(want))
		}
		_, parts := doc.Split()
		for _, part := range parts {
			if partFor(before, part.Doc.value) == part.Doc {
				shared++
			}
		}
	}
	if shared < 500*maxParts/2 {
		t.Errorf("only %d parts were shared", shared)
	}
}

func isOver(err error, limit int) bool {
	over, ok := errors.AsType[*SizeError](err)
	return ok && over.Limit == limit
}
