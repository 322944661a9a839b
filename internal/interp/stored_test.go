package interp_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/value"
)

var update = flag.Bool("update", false, "rewrite testdata; runs stored in the old format must still load")

// midway stops everyWait at second 2, and returns what is stored of it.
func midway(t *testing.T) (d *driver, state, history []byte) {
	d = newDriver(t, compile(t, everyWait), `{"order":7}`)
	d.publish(0, "a", "7")
	d.answer(1, "x", "approve", nil)
	d.crashes = func() bool {
		if d.now.Equal(epoch.Add(2*time.Second)) && state == nil {
			state, history = d.run.Encode(&d.shelf), interp.AppendHistory(nil, d.history, &d.shelf)
		}
		return false
	}
	d.answer(8, "y", "approve", nil)
	d.publish(9, "b", "7")
	return d.drive(), state, history
}

func golden(t *testing.T, name string, got []byte) []byte {
	t.Helper()
	if *update {
		if err := os.WriteFile("testdata/"+name, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("the stored format has changed: %s is now\n%x", name, got)
	}
	return want
}

func TestStoredStateKeepsItsFormat(t *testing.T) {
	calm, state, _ := midway(t)
	state = golden(t, "state.cbor", state)
	outline, err := interp.OutlineOf(state, &calm.shelf)
	if err != nil {
		t.Fatal(err)
	}
	d := newDriver(t, calm.def, `{"order":7}`)
	var waits []string
	for _, o := range outline.Open {
		switch o.For {
		case "approval":
			d.asked = o.Visit
		case "child":
			d.in(0, func() { d.run.Deliver(o.Visit, effect.Result{Output: value.Of("first")}, d.now) })
		}
		waits = append(waits, d.def.Tasks[o.Path].Name+":"+o.For)
	}
	slices.Sort(waits)
	if got, want := strings.Join(waits, " "), "all: approval:approval call: caught: child:child event:event l: nap:time retry:retry time:time"; got != want {
		t.Errorf("under way:\n got %s\nwant %s", got, want)
	}

	d.now, d.log, d.tries = epoch.Add(2*time.Second), calm.log, calm.tries
	d.log[1].consumed = false
	d.decode(state)
	d.run.Resume(d.now)
	d.answer(1, "y", "approve", nil)
	if got := d.drive().outcome(); got != calm.outcome() || got[0] != '[' {
		t.Errorf("it ends with %s, want %s", got, calm.outcome())
	}
	if got, want := d.keys()[0], "c98575c46752100670f84c5863abe598"; got != want {
		t.Errorf("the interrupted call's key is %s, want %s", got, want)
	}
	if entry := d.history[0]; entry.Status != interp.Interrupted {
		t.Errorf("history goes on with %+v, want the interrupted call", entry)
	}
}

func TestStoredHistoryKeepsItsFormat(t *testing.T) {
	_, _, history := midway(t)
	entries, err := interp.DecodeHistory(golden(t, "history.cbor", history))
	if err != nil {
		t.Fatal(err)
	}
	var text bytes.Buffer
	for _, e := range entries {
		fmt.Fprintf(&text, "%d %s %s %v to %v output=%s fault=%v\n", e.Visit, e.Path, e.Status, e.StartedAt().Sub(epoch), e.EndedAt().Sub(epoch), e.Stored, e.Fault)
	}
	golden(t, "history.txt", text.Bytes())
	if _, err := interp.DecodeHistory(history[:len(history)-1]); err == nil {
		t.Error("a history that is cut short is accepted")
	}
}

func TestADamagedStateIsRefused(t *testing.T) {
	d, state, _ := midway(t)
	for name, damaged := range map[string][]byte{
		"empty":           nil,
		"another version": append([]byte{2}, state[1:]...),
		"cut short":       state[:len(state)/2],
		"no root":         {1, 0xA0},
		"a missing value": {1, 0xA2, 0x18, 41, 9, 0x18, 42, 0xA0},
		"an unknown task": bytes.ReplaceAll(state, []byte("/do/1/all"), []byte("/do/9/all")),
	} {
		if _, err := interp.Decode(d.def, d, d.input, damaged, &d.shelf); err == nil || !strings.Contains(err.Error(), "the run's state") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestACallsCredentialsAreNotStoredWithItsFault(t *testing.T) {
	d := newDriver(t, compile(t, `do: [{a: {GET(a?fails=1)}}]`), `{}`).drive()
	if bytes.Contains(d.run.Encode(&d.shelf), []byte("granted")) {
		t.Error("the state of the faulted run holds the access token")
	}
}
