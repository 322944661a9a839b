// Package vitals reads how much memory, disk and processor time the process has.
package vitals

import (
	"os"
	"runtime"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/process"
)

// MemoryLimit is the memory of the process's cgroup or of the machine, whichever is less.
func MemoryLimit() (int64, error) {
	limit, err := memlimit.FromSystem()
	if confined, err := memlimit.FromCgroup(); err == nil { // most processes are not confined
		limit = min(limit, confined)
	}
	return int64(limit), err
}

// A Gauge reads the process, and the disk of a folder.
type Gauge struct{ Folder string }

// Read returns the process's resident memory and the free space, in bytes.
func (g Gauge) Read() (memory, freeDisk int64, err error) {
	usage, err := disk.Usage(g.Folder)
	if err != nil {
		return 0, 0, err
	}
	info, err := (&process.Process{Pid: int32(os.Getpid())}).MemoryInfo()
	if err != nil {
		return 0, 0, err
	}
	return int64(info.RSS), int64(usage.Free), nil
}

// Crowded reports that many goroutines are waiting for a processor.
func Crowded() bool {
	sample := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64() > uint64(8*runtime.GOMAXPROCS(0))
}
