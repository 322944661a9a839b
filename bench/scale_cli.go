package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/proc"
)

// command is a weir command in dir.
func (b *bench) command(ctx context.Context, dir string, env []string, args ...string) *exec.Cmd {
	// The cache is where weir run keeps its state, which belongs on the disk being measured.
	cmd := proc.Command(ctx, append(env, "XDG_CACHE_HOME="+dir), b.program("weir"), args...)
	cmd.Dir = dir
	return cmd
}

// cli times one such command, and returns what it printed.
func (b *bench) cli(ctx context.Context, dir string, env []string, args ...string) (stdout []byte, took time.Duration, err error) {
	var stderr bytes.Buffer
	cmd := b.command(ctx, dir, env, args...)
	cmd.Stderr = &stderr
	began := time.Now()
	if stdout, err = cmd.Output(); err != nil {
		return nil, 0, fmt.Errorf("weir %s: %w: %.500s", strings.Join(args, " "), err, stderr.Bytes())
	}
	return stdout, time.Since(began), nil
}

// copyDefinition saves a workflow in dir, for a command to read.
func copyDefinition(name, dir string) error {
	definition, err := definitions.ReadFile("workflows/" + name + ".yaml")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name+".yaml"), definition, 0o644)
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
