package proc

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// A Cgroup limits the memory of the processes in it. It lies below the
// benchmark's own, so whatever limits that one still holds.
type Cgroup struct{ dir string }

// NewCgroup makes a cgroup with so many bytes of memory, and changes no other.
func NewCgroup(bytes int) (*Cgroup, error) {
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var parent, limit, swap string
	for line := range strings.Lines(string(memberships)) {
		line = strings.TrimSpace(line)
		if _, path, ok := strings.Cut(line, ":memory:"); ok {
			parent, limit, swap = "/sys/fs/cgroup/memory"+path, "memory.limit_in_bytes", "memory.swappiness"
			break
		}
		if path, ok := strings.CutPrefix(line, "0::"); ok {
			parent, limit, swap = "/sys/fs/cgroup"+path, "memory.max", "memory.swap.max"
		}
	}
	if parent == "" {
		return nil, errors.New("this process is in no memory cgroup")
	}
	dir, err := os.MkdirTemp(parent, "weir-bench-")
	if err != nil {
		return nil, err
	}
	c := &Cgroup{dir}
	if err := errors.Join(c.set(limit, strconv.Itoa(bytes)), c.set(swap, "0")); err != nil {
		return nil, errors.Join(err, c.Remove())
	}
	return c, nil
}

func (c *Cgroup) set(name, value string) error {
	file, err := os.OpenFile(filepath.Join(c.dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// Confine has cmd enter the cgroup before its program starts, which may read its limit at once.
func (c *Cgroup) Confine(cmd *exec.Cmd) {
	cmd.Args = append([]string{"sh", "-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(c.dir, "cgroup.procs")}, cmd.Args...)
	cmd.Path = "/bin/sh"
}

// Remove deletes the cgroup, whose processes must have ended.
func (c *Cgroup) Remove() error { return os.Remove(c.dir) }
