package client

import (
	"cmp"
	"time"
)

// A Problem is a refusal, in the form of RFC 9457.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail,omitempty"`
	// RetryAfter is the Retry-After header: the seconds until it is worth asking again.
	RetryAfter int       `json:"retryAfter,omitempty"`
	Errors     []Mistake `json:"errors,omitempty"`
}

func (p *Problem) Error() string { return cmp.Or(p.Detail, p.Title) }

// A Mistake is one of the things that are wrong with a request or a file.
type Mistake struct {
	Line   int `json:"line,omitempty"`
	Column int `json:"column,omitempty"`
	// Location is a JSON pointer into a definition, or names a part of the request.
	Location string `json:"location,omitempty"`
	Message  string `json:"message"`
}

// A Page is part of a list. Next is the cursor for the rest, or nil at the end.
type Page[T any] struct {
	Items []T     `json:"items" nullable:"false"`
	Next  *string `json:"next"`
}

// Time is written in RFC 3339, in UTC, with microseconds.
type Time struct{ time.Time }

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	return t.UTC().AppendFormat(make([]byte, 0, 32), `"2006-01-02T15:04:05.000000Z"`), nil
}
