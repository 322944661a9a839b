package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/weir/weir/bench/internal/postgres"
)

func (b *bench) findFolders() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	b.cache = filepath.Join(cache, "weir-bench")
	if b.user, err = strconv.Atoi(os.Getenv(userVariable)); err != nil {
		b.user = os.Getuid()
	}
	if b.dir == "" && b.user == 0 {
		b.dir = "/var/cache/weir-bench" // PostgreSQL's user cannot enter root's home
	} else if b.dir == "" {
		b.dir = b.cache
	}
	b.dir, err = filepath.Abs(b.dir)
	return err
}

// prepare does all that needs the network: it puts each engine's programs in b.bin.
func (b *bench) prepare(ctx context.Context) error {
	if slices.ContainsFunc(b.workloads, func(w workload) bool { return w.postgres }) {
		if _, err := postgres.Programs(); err != nil {
			return err
		}
	}
	for _, e := range b.engines {
		if err := e.prepare(ctx, b); err != nil {
			return fmt.Errorf("preparing %s: %w", e, err)
		}
	}
	if len(b.scales) > 0 && find(b.engines, weirEngine.name) < 0 {
		return weirEngine.prepare(ctx, b)
	}
	return nil
}

// program is the path of a program that prepare provided.
func (b *bench) program(name string) string { return filepath.Join(b.bin, name) }

// build compiles a package of the module in dir. Each peer is a program of its
// own, so that none carries another's libraries in its memory.
func (b *bench) build(ctx context.Context, dir, pkg string) error {
	log.Print("building ", filepath.Join(dir, pkg))
	cmd := exec.CommandContext(ctx, "go", "build", "-C", dir, "-o", b.bin, pkg)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}

// inFreshFolder gives use an empty folder, and keeps it only if use fails.
func (b *bench) inFreshFolder(ctx context.Context, use func(dir string) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(b.dir, &disk); err != nil {
		return err
	}
	if disk.Type == unix.TMPFS_MAGIC {
		return fmt.Errorf("%s is in memory, where fsync costs nothing; give -dir a folder on a disk", b.dir)
	}
	dir, err := os.MkdirTemp(b.dir, "trial-")
	if err != nil {
		return err
	}
	if err := use(dir); err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w (the store and logs are kept in %s)", err, dir)
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	// The next engine must not pay for this one's unwritten pages.
	unix.Sync()
	return ctx.Err()
}
