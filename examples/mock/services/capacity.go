package services

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// A capacity is what the fleet's API can take. Past it, it refuses, as real ones do.
type capacity struct {
	perSecond int // 0 is any number
	taken     []time.Time
	// These count the calls under way, by site and by device.
	sites, devices map[string]int
}

// full counts a call, unless the last second already has its share.
func (c *capacity) full(now time.Time) bool {
	for len(c.taken) > 0 && now.Sub(c.taken[0]) >= time.Second {
		c.taken = c.taken[1:]
	}
	if c.perSecond > 0 && len(c.taken) >= c.perSecond {
		return true
	}
	c.taken = append(c.taken, now)
	return false
}

func (s *services) setCapacity(_ *http.Request, body []byte) reply {
	var wanted struct{ PerSecond *uint16 }
	if json.Unmarshal(body, &wanted) != nil || wanted.PerSecond == nil {
		return reply{http.StatusBadRequest, map[string]any{"error": `send {"perSecond": 5}, or 0 for any number`}}
	}
	s.perSecond = int(*wanted.PerSecond)
	return reply{http.StatusOK, map[string]any{"perSecond": s.perSecond}}
}

// slowly has a service take a while, in which other calls are answered.
func (s *services) slowly(answer service) service {
	return func(r *http.Request, body []byte) reply {
		s.mu.Unlock()
		time.Sleep(200 * time.Millisecond)
		s.mu.Lock()
		return answer(r, body)
	}
}

// onDevice refuses a second call to a device, and a third to its site, which is
// the first part of its name.
func (s *services) onDevice(answer service) service {
	return func(r *http.Request, body []byte) reply {
		device := r.PathValue("name")
		site, _, _ := strings.Cut(device, "-")
		if s.devices[device] >= 1 || s.sites[site] >= 2 {
			return reply{http.StatusConflict, map[string]any{"error": "the device or its site's link is in use"}}
		}
		s.devices[device]++
		s.sites[site]++
		result := answer(r, body)
		s.devices[device]--
		s.sites[site]--
		return result
	}
}
