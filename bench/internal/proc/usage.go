package proc

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Usage is what some live processes have used since they began, added up.
type Usage struct {
	CPU     time.Duration // user and system, all threads
	PeakMiB float64       // the kernel's high-water mark of resident memory
}

// Used reads the usage of the given processes.
func Used(pids ...int) (Usage, error) {
	var total Usage
	for _, pid := range pids {
		// This is the id that clock_getcpuclockid(3) gives. /proc counts in 10 ms ticks only.
		var cpu unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &cpu); err != nil {
			return total, fmt.Errorf("reading the CPU time of process %d: %w", pid, err)
		}
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		if err != nil {
			return total, err
		}
		var kib float64
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		if _, err := fmt.Sscan(peak, &kib); err != nil {
			return total, fmt.Errorf("reading the peak memory of process %d: %w", pid, err)
		}
		total.CPU += time.Duration(cpu.Nano())
		total.PeakMiB += kib / 1024
	}
	return total, nil
}
