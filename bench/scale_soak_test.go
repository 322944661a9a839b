package main

import "testing"

func TestTheSoakTellsALeakFromFillingUp(t *testing.T) {
	filling, leaking := &level{what: "filling"}, &level{what: "leaking"}
	for n := range soakSamples {
		filling.samples = append(filling.samples, float64(min(n*10, 100)+n%3))
		leaking.samples = append(leaking.samples, 100+float64(n)/2)
	}
	found, err := judgeLevels("", []*level{filling, leaking})
	if !found[0].met || found[1].met || err == nil {
		t.Errorf("got %+v, %v", found, err)
	}
}
