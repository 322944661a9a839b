package api

import (
	"time"

	"github.com/weir/weir/client"
)

// replyCopies is about how many times stored data is in memory on its way into a reply.
const replyCopies = 4

// readBack gives a reply its share of the door's budget. Its size is known only
// once it is loaded, so few loads go on at a time, and one that finds no room is
// dropped and made again after the wait.
func readBack[T any](v *visit, size func(T) int, load func() (T, error)) (loaded T, err error) {
	if err := v.door.loads.Acquire(v, 1); err != nil {
		return loaded, err
	}
	loaded, err = load()
	v.door.loads.Release(1)
	if err != nil {
		return loaded, err
	}
	share := int64(size(loaded)) * replyCopies / copies
	if v.tryEnter(share) {
		return loaded, nil
	}
	var none T
	if err := v.enter(share); err != nil {
		return none, err
	}
	return load()
}

func runSize(run *client.Run) int { return len(run.Input) + len(run.Output) }

func (s *server) readRun(v *visit, id string, wait time.Duration) (*client.Run, error) {
	load := func() (*client.Run, error) { return s.Run(v, v.Org, id, 0) }
	run, err := readBack(v, runSize, load)
	if err != nil || wait == 0 || run.Ended() {
		return run, err
	}
	v.leave() // a wait holds no room
	if run, err = s.Run(v, v.Org, id, wait); err != nil || v.tryEnter(int64(runSize(run))*replyCopies/copies) {
		return run, err
	}
	return readBack(v, runSize, load)
}

func readPage[T any](v *visit, size func(*T) int, load func() (*client.Page[T], error)) (*reply[*client.Page[T]], error) {
	return ok(readBack(v, func(page *client.Page[T]) (total int) {
		for i := range page.Items {
			total += size(&page.Items[i])
		}
		return total
	}, load))
}

func taskSize(task *client.Task) int { return len(task.Output) }
