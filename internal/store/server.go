package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// A Server is a database that several nodes share.
type Server interface {
	writer
	// Readers opens a pool of connections that read.
	Readers() *sql.DB
	// Claims opens the pool of the one connection that Store.Claimer uses.
	Claims() *sql.DB
	// Snapshot runs a function in a repeatable-read transaction on one of the Readers.
	Snapshot(*sql.Conn, func() error) error
}

// NewShared makes a store of a migrated server.
func NewShared(server Server) *Store {
	s := &Store{writer: server, server: server}
	s.Reader, s.Loader, s.Claimer = newReader(server.Readers(), 4, true), newReader(server.Readers(), 1, true), newReader(server.Claims(), 1, true)
	s.Claimer.writing = new(sync.Mutex)
	return s
}

// Server returns what a shared store was made of, or nil.
func (s *Store) Server() Server { return s.server }

func (s *Store) sharedSnapshot(read func(*Reader) error) error {
	conn, err := s.Reader.db.(*sql.DB).Conn(context.Background())
	if err != nil {
		return unavailable(err)
	}
	return errors.Join(s.server.Snapshot(conn, func() error { return readOn(conn, true, read) }), conn.Close())
}
