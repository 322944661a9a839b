package flow

import (
	"math"
	"math/rand/v2"
	"testing"
)

// unfairness is the most by which one busy party got ahead of another, in rounds.
func unfairness(served, weights []int) (worst float64) {
	rounds := make([]float64, len(weights))
	for _, party := range served {
		rounds[party] += 1 / float64(weights[party])
		for _, other := range rounds {
			worst = math.Max(worst, rounds[party]-other)
		}
	}
	return worst
}

const oneRound = 1.001

func TestOrgsTakeTurnsByWeight(t *testing.T) {
	seeds(t, 100, func(r *rand.Rand) {
		var turns Turns[int]
		weights := make([]int, 2+r.IntN(5))
		queues := make([]Queue[int], len(weights))
		for party := range weights {
			weights[party] = 1 + r.IntN(5)
			queues[party].Weight = weights[party]
			// An org whose runs wait in line has only one of them ready at a time.
			for range pick(r, 1, 2, 500) {
				turns.Push(&queues[party], party)
			}
		}
		var served []int
		for range 400 {
			next, take := turns.Peek(), turns.Pop
			if r.IntN(5) == 0 {
				take = turns.Drop
			} else {
				served = append(served, next)
			}
			if got := take(); got != next {
				t.Fatalf("took from %d after a peek at %d", got, next)
			}
			turns.Push(&queues[next], next)
		}
		if ahead := unfairness(served, weights); ahead > oneRound {
			t.Fatalf("with weights %v, one got %.1f rounds ahead", weights, ahead)
		}
	})
}

func TestOracleCatchesOneSharedQueue(t *testing.T) {
	var (
		turns  Turns[int]
		shared Queue[int]
		served []int
	)
	for _, party := range []int{0, 0, 0, 0, 1, 1, 1, 1} {
		turns.Push(&shared, party)
	}
	for turns.Len() > 0 {
		served = append(served, turns.Pop())
	}
	if ahead := unfairness(served, []int{1, 1}); ahead <= oneRound {
		t.Errorf("first come, first served passed as fair: %v", served)
	}
}

func TestTurnsKeepEachOrgsOrderAndSaveNothingUp(t *testing.T) {
	type item struct{ party, n int }
	seeds(t, 100, func(r *rand.Rand) {
		var (
			turns          Turns[item]
			queues         = [3]Queue[item]{{Weight: 0}, {Weight: 2}, {Weight: 3}}
			pushed, popped [3]int
			passed         [3]int // items of others served since it had one waiting
		)
		for range 500 {
			if party := r.IntN(3); r.IntN(2) == 0 || turns.Len() == 0 {
				turns.Push(&queues[party], item{party, pushed[party]})
				pushed[party]++
				continue
			}
			got := turns.Pop()
			if got.n != popped[got.party] {
				t.Fatalf("got %v, want item %d", got, popped[got.party])
			}
			if r.IntN(5) == 0 {
				turns.PushFront(&queues[got.party], got)
			} else {
				popped[got.party]++
			}
			size := 0
			for party, othersWeight := range []int{5, 4, 3} {
				size += pushed[party] - popped[party]
				if passed[party]++; party == got.party || queues[party].Len() == 0 {
					passed[party] = 0
				}
				if passed[party] > othersWeight {
					t.Fatalf("party %d was passed %d times", party, passed[party])
				}
			}
			if turns.Len() != size {
				t.Fatalf("%d items, want %d", turns.Len(), size)
			}
		}
	})
}
