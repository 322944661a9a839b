package interp_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/internal/effect"
	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/interp"
	"github.com/weir/weir/internal/topic"
	"github.com/weir/weir/internal/value"
)

// outside is all that a run can ask things of: a service, children, approvers
// and an event log.
type outside struct {
	// effects lists what was asked, as NAME@SECOND, and sent the calls among
	// those. Neither has the redeliveries, which must match a call in flight.
	effects  []string
	sent     []effect.Call
	inFlight map[string]*flight // by key
	tries    map[string]int     // by key
	children int64
	asides   [][]byte
	asked    uint64

	log        []loggedEvent
	subscribed map[interp.Subscribe]bool
	looks      []interp.Look
}

type flight struct{ visit uint64 }

type loggedEvent struct {
	doc      *value.Doc
	topics   []topic.Topic
	consumed bool
}

func newOutside() outside {
	return outside{inFlight: map[string]*flight{}, tries: map[string]int{}, subscribed: map[interp.Subscribe]bool{}}
}

func (d *driver) note(name string) {
	d.effects = append(d.effects, fmt.Sprintf("%s@%g", name, d.now.Sub(epoch).Seconds()))
}

func (d *driver) keys() (keys []string) {
	for _, call := range d.sent {
		keys = append(keys, call.Key)
	}
	return keys
}

func (d *driver) carryOut() {
	for _, command := range d.run.Commands() {
		switch c := command.(type) {
		case interp.Call:
			d.call(c)
		case interp.Abort:
			d.note("abort")
			for key, f := range d.inFlight {
				if f.visit == c.Visit {
					delete(d.inFlight, key)
				}
			}
		case interp.StartChild:
			d.startChild(c)
		case interp.CancelChild:
			d.note(fmt.Sprint("cancel-child-", c.Run))
		case interp.Detach:
			d.note("detach")
			d.children++
			d.asides = append(d.asides, d.run.Split(c.Visit, d).Encode(&d.shelf))
			d.run.Adopt(c.Visit, d.children, d.now)
		case interp.Ask:
			d.note("ask")
			d.asked = c.Visit
		case interp.Answered:
			if c.Closed {
				d.note("closed:" + c.Choice)
			}
		case interp.Subscribe:
			d.subscribed[c] = true
		case interp.Unsubscribe:
			delete(d.subscribed, interp.Subscribe(c))
		case interp.Look:
			d.look(c)
		case interp.Consume:
			d.note(fmt.Sprint("consume-", c.Event))
			d.log[c.Event-1].consumed = true
		case interp.Started:
			d.note("start-" + d.def.Tasks[c.Entry.Path].Name)
		}
	}
	d.history = append(d.history, d.run.History()...)
}

// call answers /NAME with "NAME". Its query gives the seconds that it takes, how
// many tries with one key fail, and the Retry-After of those.
func (d *driver) call(c interp.Call) {
	if f := d.inFlight[c.Key]; f != nil {
		f.visit = c.Visit
		return
	}
	name := strings.TrimPrefix(fmt.Sprintf("%T", c.Request), "*effect.")
	number := func(string) int { return 0 }
	if request, ok := c.Request.(*effect.HTTP); ok {
		name = request.URL.Path[1:]
		number = func(key string) int {
			n, _ := strconv.Atoi(request.URL.Query().Get(key))
			return n
		}
	}
	d.note(name)
	d.sent = append(d.sent, c.Call)
	result := effect.Result{Output: value.Of(name), Authorization: &effect.Authorization{Scheme: "Bearer", Parameter: "granted"}}
	if d.tries[c.Key]++; d.tries[c.Key] <= number("fails") {
		result.Output, result.Fault = nil, fault.Communication.New("%s is down", name)
		result.RetryAfter = time.Duration(number("retryAfter")) * time.Second
	}
	f := &flight{c.Visit}
	d.inFlight[c.Key] = f
	// The reply comes even if the call has been given up.
	d.in(number("takes"), func() {
		if d.inFlight[c.Key] == f {
			delete(d.inFlight, c.Key)
		}
		d.run.Deliver(f.visit, result, d.now)
	})
}

// startChild makes a child that gives back its input after five seconds.
func (d *driver) startChild(c interp.StartChild) {
	if c.Name == "missing" {
		d.run.Deliver(c.Visit, effect.Result{Fault: fault.Configuration.New("no such workflow")}, d.now)
		return
	}
	d.note("child:" + c.Name + c.Version)
	d.children++
	d.run.Adopt(c.Visit, d.children, d.now)
	if c.Awaited {
		d.in(5, func() { d.run.Deliver(c.Visit, effect.Result{Output: value.Of(c.Input)}, d.now) })
	}
}

// publish logs an event at a second, and wakes the run only if it has subscribed.
func (d *driver) publish(second int, kind, data string) {
	d.in(second, func() {
		event := loggedEvent{doc: parse(d.t, fmt.Sprintf(`{"type":%q,"data":%s}`, kind, data))}
		for _, filter := range topic.Filters(d.def) {
			event.topics = append(event.topics, topic.Of(filter, event.doc.Value().(map[string]any), nil)...)
		}
		d.log = append(d.log, event)
		for s := range d.subscribed {
			if slices.Contains(event.topics, s.Topic) {
				d.run.Poll()
			}
		}
	})
}

// look gives two events at a time, so that listeners must ask for more.
func (d *driver) look(look interp.Look) {
	d.looks = append(d.looks, look)
	var events []interp.Event
	for i := look.After; i < int64(len(d.log)) && len(events) < 2; i++ {
		if e := d.log[i]; !e.consumed && slices.ContainsFunc(e.topics, func(t topic.Topic) bool { return slices.Contains(look.Topics, t) }) {
			events = append(events, interp.Event{ID: i + 1, Doc: e.doc})
		}
	}
	d.run.Offer(look.Visit, events, len(events) == 2)
}

// answer gives an answer to the last approval at a second.
func (d *driver) answer(second int, by, choice string, want error) {
	d.in(second, func() {
		if err := d.run.Answer(d.asked, interp.Answer{By: by, Choice: choice, Comment: "says " + by}, d.now); !errors.Is(err, want) {
			d.t.Errorf("%s answers %s: got %v, want %v", by, choice, err, want)
		}
	})
}
