package services

import (
	"encoding/json"
	"net/http"
	"strconv"
)

func (s *services) lastNumber(*http.Request, []byte) reply {
	return reply{http.StatusOK, map[string]any{"last": len(s.register)}}
}

// enter takes only the next number, or a repeat of the call that took one.
func (s *services) enter(r *http.Request, body []byte) reply {
	var document struct{ Title string }
	number, err := strconv.Atoi(r.PathValue("number"))
	switch key := r.Header.Get("Idempotency-Key"); {
	case err != nil || number < 1 || json.Unmarshal(body, &document) != nil:
		return reply{http.StatusBadRequest, map[string]any{"error": `send {"title": "..."} to /register/NUMBER`}}
	case number == len(s.register)+1:
		s.register = append(s.register, key)
	case number > len(s.register) || s.register[number-1] != key:
		return reply{http.StatusConflict, map[string]any{"error": "that number is taken, or would leave a gap"}}
	}
	return reply{http.StatusOK, map[string]any{"number": number, "title": document.Title}}
}
