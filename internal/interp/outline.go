package interp

import "time"

// An Open is an attempt that has started and not ended.
type Open struct {
	Entry
	// For is what a waiting attempt waits for: time, retry, event, approval or child.
	For   string
	Until time.Time
}

// An Outline is what a stored run is doing.
type Outline struct {
	Open []Open
	// Oldest is the request that has been queued longest, or nil.
	Oldest *Request
}

// OutlineOf reads an encoded state and its pages, but none of its values.
func OutlineOf(state []byte, shelf Shelf) (o Outline, err error) {
	record, err := decodeRecord(state)
	if err != nil {
		return o, err
	}
	for frames := []*frameRecord{record.Root}; len(frames) > 0; frames = append(frames[1:], frames[0].Kids...) {
		o.add(frames[0])
		for _, ref := range frames[0].Pages {
			_, page, err := decodePage(ref, shelf)
			if err != nil {
				return o, err
			}
			frames = append(frames, page.Kids...)
		}
	}
	return o, nil
}

func (o *Outline) add(f *frameRecord) {
	if q := f.Request; q != nil && q.Stage == Queued && (o.Oldest == nil || q.ID < o.Oldest.ID) {
		o.Oldest = q
	}
	if f.Visit == 0 {
		return
	}
	open := Open{Entry{Visit: f.Visit, Path: f.Path, Retried: f.Retried, Status: Running, Start: f.StartedAt, Child: f.Child}, f.waitsFor(), f.WakeAt.time()}
	if f.explain(&open.Entry); open.For != "" {
		open.Status = Waiting
	}
	o.Open = append(o.Open, open)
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
