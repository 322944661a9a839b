// Package e2e tests the weir binary as its users meet it: through the command
// line, plain HTTP and the Go client. Each test is named for a promise.
//
// Tests wait for conditions. The few that measure speed, or load the machine,
// do not call t.Parallel, so that each has it to itself.
package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. Only a failing test uses it up.
const patience = 90 * time.Second

// binaries is the folder that holds weir and the examples' mock.
var binaries string

func TestMain(m *testing.M) {
	var err error
	if binaries, err = os.MkdirTemp("", "weir-e2e"); err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(binaries)
	if out, err := exec.Command("go", "build", "-o", binaries, "../cmd/weir", "../examples/mock").CombinedOutput(); err != nil {
		log.Panicf("building the binaries: %v\n%s", err, out)
	}
	m.Run()
}

// readSources lists the product's folders. `go test` caches a result until
// something that the tests opened changes, and does not see what TestMain built.
var readSources = sync.OnceFunc(func() {
	for _, folder := range []string{"../cmd", "../internal", "../examples"} {
		_ = filepath.WalkDir(folder, func(string, fs.DirEntry, error) error { return nil })
	}
})

// must is for calls whose failure is not the point of the test: must(f())(t).
func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitFor(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.2000s, want %.2000s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.2000s", part, text)
		}
	}
}

func decode[T any, Text ~string | ~[]byte](t *testing.T, text Text) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in:\n%.2000s", err, text)
	}
	return v
}

func sameJSON[Text ~string | ~[]byte](t *testing.T, got Text, want string) {
	t.Helper()
	if !reflect.DeepEqual(decode[any](t, got), decode[any](t, want)) {
		t.Errorf("got %.2000s, want %s", got, want)
	}
}

// workflow puts the header of test/NAME before a definition's body.
func workflow(name, body string) string {
	return fmt.Sprintf("document: {dsl: 1.0.3, namespace: test, name: %s, version: 1.0.0}%s\n", name, body)
}

// numbered returns the inputs {"n": 0} to {"n": count-1}.
func numbered(count int) []json.RawMessage {
	inputs := make([]json.RawMessage, count)
	for n := range inputs {
		inputs[n] = fmt.Appendf(nil, `{"n":%d}`, n)
	}
	return inputs
}

func jsonLines(inputs []json.RawMessage) string {
	var lines strings.Builder
	for _, input := range inputs {
		fmt.Fprintf(&lines, "%s\n", input)
	}
	return lines.String()
}
