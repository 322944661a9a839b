package flow

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestWorkedExamplesComeOutToTheRun(t *testing.T) {
	for _, c := range []struct {
		quotas     Quotas
		runs, most int
		byMinute   map[int]int
	}{
		{paid, 500, 550, map[int]int{0: 50, 1: 50, 2: 50, 3: 50, 4: 50, 5: 50, 6: 50, 7: 50, 8: 50, 9: 50}},
		{trial, 100, 120, map[int]int{0: 20, 1: 20, 2: 10, 20: 20, 21: 20, 22: 10}},
	} {
		o := newOrg(t, c.quotas)
		if _, refused := o.Overflows(epoch, slices.Repeat([]string{"a"}, c.most), true); refused {
			t.Errorf("a batch of %d was refused", c.most)
		}
		if over, _ := o.Overflows(epoch, slices.Repeat([]string{"a"}, c.most+1), true); !over.Never {
			t.Errorf("a batch of %d: %+v", c.most+1, over)
		}
		for i := range c.most {
			if _, refused := o.Overflows(epoch, []string{"a"}, true); refused {
				t.Fatalf("run %d was refused", i+1)
			}
			o.join("a")
		}
		want := Overflow{Needed: c.quotas.Buffer + 1, Starts: 1, At: epoch.Add(time.Minute)}
		if over, _ := o.Overflows(epoch, []string{"a"}, true); over != want {
			t.Errorf("run %d: %+v, want %+v", c.most+1, over, want)
		}
		if over, _ := o.Overflows(epoch, []string{"b"}, false); over.Needed != int64(c.most)+1 {
			t.Errorf("under a task rate limit, admitted runs must count: %+v", over)
		}
		o.runFor(time.Hour)
		byMinute := map[int]int{}
		for _, s := range o.starts[:c.runs] {
			byMinute[int(s.At.Sub(epoch)/time.Minute)]++
		}
		if !maps.Equal(byMinute, c.byMinute) {
			t.Errorf("starts by minute are %v, want %v", byMinute, c.byMinute)
		}
	}
}

func TestRefusedRunsFitAtTheTimeGiven(t *testing.T) {
	refusals := 0
	seeds(t, 600, func(r *rand.Rand) {
		o := newOrg(t, randomQuotas(r))
		sources, prompt := []string{"a", "b", "c", "d", "e"}[:pick(r, 1, 2, 5)], r.IntN(4) > 0
		for range 40 {
			batch := slices.Repeat([]string{pick(r, sources...)}, pick(r, 1, 1, 1, 2, 4, 9))
			if r.IntN(4) == 0 {
				batch = append(batch, pick(r, sources...))
			}
			over, refused := o.Overflows(o.now, batch, prompt)
			if _, ever := NewBacklog(o.now, o.quotas).Overflows(o.now, batch, prompt); refused && over.Never != ever {
				t.Fatalf("%+v, but an empty backlog refuses: %v", over, ever)
			}
			if over.Never {
				continue
			}
			if refused {
				refusals++
				asked := o.now
				o.runUntil(over.At)
				if _, again := o.Overflows(o.now, batch, prompt); again {
					t.Fatalf("%+v: %v does not fit after %v", o.quotas, batch, over.At.Sub(asked))
				}
			}
			for _, source := range batch {
				o.join(source)
			}
			if queued := o.Waiting() - o.Admitted(); queued > o.quotas.Buffer {
				t.Fatalf("%d runs wait under %+v", queued, o.quotas)
			}
			if o.commit(); r.IntN(3) == 0 {
				o.runFor(pick(r, 0, time.Second/3, time.Second))
			}
		}
	})
	if refusals < 1000 {
		t.Errorf("only %d refusals were checked", refusals)
	}
}

func TestForecastIsExactForOneLane(t *testing.T) {
	seeds(t, 300, func(r *rand.Rand) {
		o := newOrg(t, randomQuotas(r))
		if o.Memory() == 0 {
			return
		}
		for range r.IntN(8) {
			o.join(pick(r, "a", "b"))
			o.runFor(time.Second / 3)
		}
		for o.FromSource("b") > 0 {
			o.runFor(time.Second)
		}
		o.submit("a", 60)
		var forecasts []Forecast
		for position := range o.FromSource("a") {
			forecasts = append(forecasts, o.Forecast(o.now, "a", position+1))
		}
		asked, before := o.now, len(o.starts)
		o.runFor(time.Hour)
		for i, f := range forecasts {
			if at := o.starts[before+i].At; !f.At.Equal(at) || f.Ahead != int64(i+1) || (f.Quota != "") != at.After(asked) {
				t.Fatalf("%+v: run %d started at %v, forecast %+v", o.quotas, i+1, at, f)
			}
		}
	})
}

func TestForecastNamesTheQuotaThatHolds(t *testing.T) {
	o := newOrg(t, trial)
	o.submit("a", 100)
	for position, want := range map[int64]string{20: "", 21: RunsPerSource, 50: RunsPerSource, 51: Runs, 100: Runs} {
		if got := o.Forecast(epoch, "a", position).Quota; got != want {
			t.Errorf("run %d is held by %q, want %q", position, got, want)
		}
	}
}
