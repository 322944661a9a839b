package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/proc"
)

// cli times one weir command in dir, and returns what it printed.
func (b *bench) cli(ctx context.Context, dir string, env []string, args ...string) (stdout []byte, took time.Duration, err error) {
	// The cache is where weir run keeps its state, which belongs on the disk being measured.
	cmd := proc.Command(ctx, append(env, "XDG_CACHE_HOME="+dir), b.program("weir"), args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	began := time.Now()
	if stdout, err = cmd.Output(); err != nil {
		return nil, 0, fmt.Errorf("weir %s: %w: %.500s", strings.Join(args, " "), err, stderr.Bytes())
	}
	return stdout, time.Since(began), nil
}

// writeLines makes a file with one line for each number below count.
func writeLines(path string, count int, line func(n int) string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	lines := bufio.NewWriter(file)
	for n := range count {
		fmt.Fprintln(lines, line(n))
	}
	return errors.Join(lines.Flush(), file.Close())
}
