package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir/client"
)

// picky faults on the input {"n": 1}.
const picky = `
do:
  - refuse:
      if: .n == 1
      raise: {error: {type: 'https://example.com/errors/odd', status: 422, title: Not that one}}
  - double: {set: {twice: '${ .n * 2 }'}}`

// A result is one line of what --inputs prints.
type result struct {
	Status string
	Output json.RawMessage
	Error  *client.Fault
}

func results(t *testing.T, text string) (lines []result) {
	t.Helper()
	for line := range strings.Lines(text) {
		lines = append(lines, decode[result](t, line))
	}
	return lines
}

// outputs lists the outputs of runs that must all have completed.
func outputs(t *testing.T, text string) (outputs []json.RawMessage) {
	t.Helper()
	for i, line := range results(t, text) {
		if line.Status != client.Completed {
			t.Fatalf("the run of input %d is %s: %+v", i, line.Status, line.Error)
		}
		outputs = append(outputs, line.Output)
	}
	return outputs
}

// cached lists the state that `weir run` has in the user's cache.
func (u *user) cached() []string {
	linux := must(filepath.Glob(u.path(".cache/weir/*/*")))(u.t)
	return append(linux, must(filepath.Glob(u.path("Library/Caches/weir/*/*")))(u.t)...)
}

func TestRunPrintsOnlyTheOutputAndLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	file := u.define("double", double)
	u.write("input.json", `{"n": 21}`)
	for _, input := range []string{`{"n": 21}`, "@input.json", "@-"} {
		p := u.pipe(`{"n": 21}`, "run", file, "--input", input).exits(0)
		equal(t, "stdout", p.stdout.String(), `{"twice":42}`+"\n")
		equal(t, "stderr", p.stderr.String(), "")
	}
	equal(t, "a 64-bit number", u.weir("run", file, "--input", `{"n": 4611686018427387903}`), `{"twice":9223372036854775806}`+"\n")
	equal(t, "the cache", u.cached(), nil)
	if _, err := os.Stat(u.path("weir-data")); err == nil {
		t.Error("`weir run` made a data folder")
	}
}

func TestRunExitsWithOneForAFaultAndTwoForWrongUsage(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.define("picky", picky)
	u.define("invalid", "\ndo: []\nbogus: 1")
	for _, c := range []struct {
		code          int
		args, message string
	}{
		{1, `run picky.yaml --input {"n":1}`, "/do/0/refuse: Not that one"},
		{1, "run invalid.yaml", "invalid.yaml:3:1:"},
		{1, "run absent.yaml", "absent.yaml"},
		{1, "run picky.yaml --inputs absent.csv", "absent.csv"},
		{2, "run", "weir run --help"},
		{2, "run picky.yaml --bogus", "--bogus"},
		{2, "run picky.yaml --input {} --inputs -", "inputs"},
		{2, "run picky.yaml --rate fast", "--rate"},
		{2, "run picky.yaml --threads 5", "1 to 4"},
		{2, "rnu", "rnu"},
	} {
		p := u.launch(strings.Fields(c.args)...).exits(c.code)
		contains(t, p.stderr.String(), c.message)
		equal(t, "the output of "+c.args, p.stdout.String(), "")
	}
	equal(t, "the cache", u.cached(), nil)
}

func TestRunReadsInputsInEachFormatFromAFileOrAPipe(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	file := u.define("same", `
do:
  - same: {set: '${ . }'}`)
	const first, second = `{"id":"007","site":"Köln, Süd"}`, `{"id":"8","site":"Oslo"}`
	for name, text := range map[string]string{
		"lines.jsonl":    first + "\n\n" + second,
		"array.json":     "[\n  " + first + ",\n  " + second + "\n]\n",
		"plain.csv":      "id,site\n007,\"Köln, Süd\"\n8,Oslo\n",
		"from-excel.csv": "\ufeffid;site\r\n007;Köln, Süd\r\n;\r\n8;Oslo\r\n",
	} {
		for how, printed := range map[string]string{
			"as a file": u.weir("run", file, "--inputs", u.write(name, text)),
			"on a pipe": u.pipe(text, "run", file, "--inputs", "-").exits(0).stdout.String(),
		} {
			equal(t, name+" "+how, jsonLines(outputs(t, printed)), first+"\n"+second+"\n")
		}
	}
}

func TestRunPrintsALineForEachInputInOrder(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	file := u.define("last-ends-first", strings.Replace(picky, "do:", "do:\n  - sleep: {wait: {milliseconds: '${ 600 - .n }'}}", 1))
	p := u.launch("run", file, "--inputs", u.write("inputs.jsonl", jsonLines(numbered(600))), "--threads", "4").exits(1)

	lines := results(t, p.stdout.String())
	equal(t, "lines", len(lines), 600)
	for n, line := range lines {
		if n == 1 && (line.Status != client.Faulted || line.Error.Status != 422) || n != 1 && string(line.Output) != fmt.Sprintf(`{"twice":%d}`, 2*n) {
			t.Fatalf("line %d is %s with %s and %+v", n, line.Status, line.Output, line.Error)
		}
	}
	equal(t, "stderr", p.stderr.String(), "weir: 1 of 600 runs did not complete\n")
}

func TestRunAnswersEachLineOfAPipeBeforeTheNextArrives(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	p := u.command("weir", "run", u.define("double", double), "--inputs", "-")
	stdin := must(p.StdinPipe())(t)
	p.start()
	for n, input := range numbered(3) {
		must(fmt.Fprintf(stdin, "%s\n", input))(t)
		waitFor(t, "the line's result", func() bool { return strings.Count(p.stdout.String(), "\n") == n+1 })
	}
	check(t, stdin.Close())
	equal(t, "outputs", jsonLines(outputs(t, p.exits(0).stdout.String())), "{\"twice\":0}\n{\"twice\":2}\n{\"twice\":4}\n")
}

func TestRunKeepsItsRate(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	file := u.define("clock", `
do:
  - read: {set: '${ $task.startedAt.epoch.milliseconds }'}`)
	var starts []time.Time
	for _, output := range outputs(t, u.pipe(jsonLines(numbered(70)), "run", file, "--inputs", "-", "--rate", "50/1s").exits(0).stdout.String()) {
		starts = append(starts, time.UnixMilli(decode[int64](t, output)))
	}
	equal(t, "runs", len(starts), 70)
	keepsLimit(t, starts, 50, time.Second)
}

func TestRunStartsFurtherFilesAsChildrenAndSeesThemThrough(t *testing.T) {
	t.Parallel()
	d, u := newDownstream(t), newUser(t)
	parent := u.define("parent", `
do:
  - notAwaited: {run: {await: false, workflow: {namespace: test, name: late, version: 1.0.0}}}
  - awaited: {run: {workflow: {namespace: test, name: double, version: 1.0.0, input: {n: 8}}}}`)
	late := u.define("late", d.in(`
do:
  - sleep: {wait: {milliseconds: 300}}
  - send: {call: http, with: {method: post, endpoint: DOWNSTREAM/send}}`))
	sameJSON(t, u.weir("run", parent, late, u.define("double", double)), `{"twice": 16}`)
	equal(t, "calls by the child that was not awaited", len(d.calls("/send")), 1)
}

func TestRunTakesAnApprovalWhileItRuns(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	p := u.launch("run", u.define("asks", asks))
	state := p.says("--data ")
	u.weir("approvals", "approve", u.approval("--data", state).ID, "--comment", "go", "--data", state)
	sameJSON(t, p.exits(0).stdout.String(), `{"choice": "approve", "by": "admin", "comment": "go"}`)
	equal(t, "the cache", u.cached(), nil)
}
