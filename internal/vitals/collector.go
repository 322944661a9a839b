package vitals

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// ballast is never touched, so it takes no memory. It stops the collector from
// running a hundred times a second over a heap that is nearly empty.
var ballast []byte

// slack is the most garbage that may gather on a heap of up to twice that. A
// larger heap, which is mostly keys and windows, gets half its size.
const slack = 32 << 20

var pacing sync.Once

// TuneCollector has garbage collected before it doubles a large heap or engages
// the system throttle, unless the operator has chosen otherwise.
func TuneCollector(maxMemory int64) {
	ballast = make([]byte, min(12<<20, maxMemory/32))
	runtime.KeepAlive(ballast)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(maxMemory / 10 * 7)
	}
	if os.Getenv("GOGC") == "" {
		pacing.Do(func() { pace(100) })
	}
}

// pace sets the collector's next goal, and has itself called after each collection.
func pace(was int) {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	percent := int(min(max(100*slack/max(sample[0].Value.Uint64(), 1), 50), 100)) / 10 * 10
	if percent != was {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new([32]byte), pace, percent)
}
