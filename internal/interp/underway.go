package interp

import "time"

// An Open is an attempt that has started and not ended.
type Open struct {
	Entry
	// For is what a waiting attempt waits for: time, retry, event, approval or child.
	For   string
	Until time.Time
}

// UnderWay returns the open attempts of an encoded state.
func UnderWay(state []byte) (open []Open, err error) {
	record, err := decodeRecord(state)
	if err != nil {
		return nil, err
	}
	for frames := []*frameRecord{record.Root}; len(frames) > 0; frames = append(frames[1:], frames[0].Kids...) {
		if f := frames[0]; f.Visit != 0 {
			o := Open{Entry{Visit: f.Visit, Path: f.Path, Retried: f.Retried, Status: Running, Start: f.StartedAt, Child: f.Child}, f.waitsFor(), f.WakeAt.time()}
			if f.explain(&o.Entry); o.For != "" {
				o.Status = Waiting
			}
			open = append(open, o)
		}
	}
	return open, nil
}

func (f *frameState) waitsFor() string {
	switch {
	case f.Phase < parked:
		return ""
	case f.Listen != nil:
		return "event"
	case f.Approval != nil:
		return "approval"
	case f.Child != 0:
		return "child"
	case f.Try != nil:
		return "retry"
	}
	return "time"
}

// FirstRequest returns the oldest request that is queued in an encoded state, or nil.
func FirstRequest(state []byte) (first *Request, err error) {
	record, err := decodeRecord(state)
	if err != nil {
		return nil, err
	}
	for frames := []*frameRecord{record.Root}; len(frames) > 0; frames = append(frames[1:], frames[0].Kids...) {
		if q := frames[0].Request; q != nil && q.Stage == Queued && (first == nil || q.ID < first.ID) {
			first = q
		}
	}
	return first, nil
}
