package flow

import (
	"slices"
	"strconv"
	"strings"
)

// A Claim is what a run or a task needs of one key of one rule, which is a named
// limit or a concurrency entry. The cbor keys are a stored format.
type Claim struct {
	// Rule and Key have no control characters.
	Rule string `cbor:"1,keyasint"`
	Key  string `cbor:"2,keyasint,omitempty"`
	// Cost is 0 for the usual 1.
	Cost int64 `cbor:"3,keyasint,omitempty"`
	// Loan names the offer of an ancestor's slot, which serves as well as a free one.
	Loan int64 `cbor:"4,keyasint,omitempty"`
}

func (c Claim) cost() int64 { return max(c.Cost, 1) }

// Same reports whether two claims are on one key.
func (c Claim) Same(other Claim) bool { return c.Rule == other.Rule && c.Key == other.Key }

// A Hold is a claim that has been met. The cbor keys are a stored format.
type Hold struct {
	Rule string `cbor:"1,keyasint"`
	Key  string `cbor:"2,keyasint,omitempty"`
	// Slot names the slot or, if it is Borrowed, the loan.
	Slot int64    `cbor:"3,keyasint"`
	Kind HoldKind `cbor:"4,keyasint,omitempty"`
	// Size is how much of the rule's concurrency the slot takes.
	Size int64 `cbor:"5,keyasint,omitempty"`
}

// HoldKind says how a slot is held. The numbers are a stored format.
type HoldKind int64

// A slot is taken for as long as it is Owned or Shared by anyone. So it stays
// taken while a cancelled parent's child winds down.
const (
	Owned    HoldKind = iota
	Shared            // by an awaited descendant of its owner, from its birth to its end
	Borrowed          // by the one descendant that is using a loan
)

// The priorities of runs. A higher one goes first.
const (
	LowestPriority  = 1
	DefaultPriority = 5
	HighestPriority = 9
)

// A Lane is runs, or tasks, that wait in the order of their numbers. Its claims
// are only those that have held its members up, so a million runs with keys of
// their own behind one shared limit are one lane. Each member's other claims are
// looked at when it comes to the head, and if one refuses, it moves to a lane
// that has that claim too. So it moves at most once for each claim.
type Lane struct {
	Source string
	// Priority is 0 for the default.
	Priority int
	Claims   []Claim
}

const (
	partMark  = "\x1f"
	fieldMark = "\x1e"
	// longestName fits an entry of an index in either database.
	longestName = 2000
)

// Name is how a lane is stored. That of a lane with nothing but a source is the source.
func (l Lane) Name() string {
	if l.priority() == DefaultPriority && len(l.Claims) == 0 {
		return l.Source
	}
	parts := []string{l.Source, strconv.Itoa(l.priority())}
	for _, c := range l.Claims {
		parts = append(parts, c.Rule+fieldMark+c.Key+fieldMark+strconv.FormatInt(c.Loan, 36))
	}
	name := strings.Join(parts, partMark)
	if len(name) > longestName && len(l.Claims) > 1 {
		l.Claims = l.Claims[1:]
		return l.Name()
	}
	return name
}

func (l Lane) priority() int {
	if l.Priority == 0 {
		return DefaultPriority
	}
	return l.Priority
}

// SourceOf returns the source in a lane's name.
func SourceOf(lane string) string {
	source, _, _ := strings.Cut(lane, partMark)
	return source
}

// ParseLane undoes Name.
func ParseLane(name string) Lane {
	source, rest, more := strings.Cut(name, partMark)
	l := Lane{Source: source, Priority: DefaultPriority}
	if !more {
		return l
	}
	parts := strings.Split(rest, partMark)
	l.Priority, _ = strconv.Atoi(parts[0])
	for _, part := range parts[1:] {
		fields := strings.Split(part, fieldMark)
		loan, _ := strconv.ParseInt(fields[2], 36, 64)
		l.Claims = append(l.Claims, Claim{Rule: fields[0], Key: fields[1], Loan: loan})
	}
	return l
}

// With returns the lane that also has a claim, and whether that is another lane.
func (l Lane) With(c Claim) (Lane, bool) {
	if slices.ContainsFunc(l.Claims, c.Same) {
		return l, false
	}
	l.Claims = append(slices.Clip(l.Claims), c)
	return l, true
}
