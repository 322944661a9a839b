package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
)

// sendThenHold makes one call that finishes, and from input 30 on another that is held.
const sendThenHold = oneCall + `
  - hold:
      if: $workflow.input.n >= 30
      call: http
      with: {method: post, endpoint: 'DOWNSTREAM/hold/${ $workflow.input.n }'}
output: {as: $workflow.input}`

func TestRunResumesAndRepeatsNothingFinished(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, args string
		signal     syscall.Signal
		code       int
	}{
		{"after kill -9", "--inputs inputs.jsonl", syscall.SIGKILL, -1},
		{"after SIGINT", "--inputs inputs.jsonl", syscall.SIGINT, 130},
		{"from a pipe", "--inputs -", syscall.SIGKILL, -1},
		{"in a data folder", "--inputs inputs.jsonl --data state", syscall.SIGKILL, -1},
	} {
		t.Run(c.name, func(t *testing.T) {
			d, u := newDownstream(t), newUser(t).with("WEIR_SHUTDOWN_GRACE=100ms")
			inputs := jsonLines(numbered(50))
			u.write("inputs.jsonl", inputs)
			args := append([]string{"run", u.define("job", d.in(sendThenHold))}, strings.Fields(c.args)...)
			first := u.pipe(inputs, args...)
			d.await("/hold", 20)
			waitFor(t, "30 results", func() bool { return strings.Count(first.stdout.String(), "\n") == 30 })
			check(t, first.Process.Signal(c.signal))
			if first.exits(c.code); c.signal == syscall.SIGINT {
				contains(t, first.stderr.String(), "give the same command again")
			}

			d.release()
			second := u.pipe(inputs, args...).exits(0)
			contains(t, second.stderr.String(), "Resuming", "30 of 50")
			equal(t, "the outputs", jsonLines(outputs(t, second.stdout.String())), inputs)
			equal(t, "calls that had finished", len(d.calls("/send")), 50)
			calls := d.byPath()
			for n := 30; n < 50; n++ {
				if own := calls[fmt.Sprint("/hold/", n)]; len(own) != 2 || own[0].Key != own[1].Key {
					t.Errorf("the call in flight for input %d arrived as %+v", n, own)
				}
			}
			equal(t, "the cache", u.cached(), nil)

			// A finished command, given again, is a new one.
			equal(t, "stderr", u.pipe(inputs, args...).exits(0).stderr.String(), "")
			equal(t, "calls", len(d.calls("/send")), 100)
			if again := d.byPath()["/send/0"]; again[0].Key == again[1].Key {
				t.Error("the new command reused an Idempotency-Key")
			}
		})
	}
}

func TestRunNeverReusesTheStateOfOtherFilesOrInputs(t *testing.T) {
	t.Parallel()
	const inputs, others = "{\"n\":30}\n{\"n\":31}\n", "{\"n\":30}\n{\"n\":32}\n"
	for _, args := range []string{"--inputs inputs.jsonl", "--inputs -", "--inputs inputs.jsonl --data state"} {
		t.Run(args, func(t *testing.T) {
			d, u := newDownstream(t), newUser(t)
			run := func(definition, child, inputs string) *process {
				u.write("inputs.jsonl", inputs)
				return u.pipe(inputs, append([]string{"run", u.define("job", d.in(definition)), u.define("child", child)}, strings.Fields(args)...)...)
			}
			interrupted := run(sendThenHold, double, inputs)
			d.await("/hold", 2)
			interrupted.kill()
			d.release()

			for _, other := range [][3]string{
				{sendThenHold, double, others},
				{strings.Replace(sendThenHold, "post", "put", 1), double, inputs},
				{sendThenHold, picky, inputs},
			} {
				before := len(d.calls("/"))
				p := run(other[0], other[1], other[2]).exits(0)
				equal(t, "stderr", p.stderr.String(), "")
				equal(t, "the outputs", jsonLines(outputs(t, p.stdout.String())), other[2])
				equal(t, "calls", len(d.calls("/"))-before, 4)
			}
			contains(t, run(sendThenHold, double, inputs).exits(0).stderr.String(), "Resuming")
			equal(t, "the cache", u.cached(), nil)
		})
	}
}
