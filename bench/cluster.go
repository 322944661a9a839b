package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"time"

	"github.com/weir/weir/bench/internal/postgres"
)

// A cluster is Weir's nodes on one database. The first to boot is the steward.
type cluster struct {
	bench            bench // with the flags and the token that all share
	dir, mockAddress string
	env              []string
	nodes            []*weir
}

// withPostgres runs a throwaway server for as long as use lasts.
func (b *bench) withPostgres(ctx context.Context, use func(*postgres.Server) error) error {
	return b.inFreshFolder(ctx, func(dir string) error {
		server, err := postgres.Start(ctx, dir, b.user)
		if err != nil {
			return err
		}
		defer server.Stop()
		return use(server)
	})
}

func newSecretsKey() string {
	return "WEIR_SECRETS_KEY=" + base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32])
}

// withCluster gives use a cluster that has a server of its own, and no nodes yet.
func (b *bench) withCluster(ctx context.Context, dir, mockAddress string, use func(*cluster) error) error {
	return b.withPostgres(ctx, func(server *postgres.Server) error {
		url, err := server.Fresh(ctx)
		if err != nil {
			return err
		}
		c := &cluster{bench: *b, dir: dir, mockAddress: mockAddress, env: []string{newSecretsKey()}}
		c.bench.serveFlags, c.bench.token = []string{"--database", url}, rand.Text()+rand.Text()
		defer func() {
			for _, w := range c.nodes {
				w.Kill()
			}
		}()
		return use(c)
	})
}

// grow boots nodes until there are so many, and returns once each lists them all.
func (c *cluster) grow(ctx context.Context, size int, workflows ...string) error {
	for len(c.nodes) < size {
		dir, err := os.MkdirTemp(c.dir, "node-")
		if err != nil {
			return err
		}
		w, err := c.bench.serveWeir(ctx, dir, c.mockAddress, c.env, workflows...)
		if err != nil {
			return err
		}
		c.nodes = append(c.nodes, w)
	}
	return c.onEach(ctx, func(w *weir) (bool, error) {
		var s struct{ Nodes []struct{} }
		err := w.api.Get(ctx, "/v1/status", &s)
		return len(s.Nodes) == size, err
	})
}

// onEach returns once something holds on every node.
func (c *cluster) onEach(ctx context.Context, holds func(*weir) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for i, w := range c.nodes {
		for {
			done, err := holds(w)
			if done {
				break
			}
			if err == nil {
				err = pause(ctx, 2*time.Millisecond)
			}
			if err != nil {
				return fmt.Errorf("node %d: %w", i, err)
			}
		}
	}
	return nil
}
