package store

import (
	"context"
	"database/sql"
	"errors"
)

// A File is the writing half of a database that this process has to itself.
// Its methods but Backup are never called two at once.
type File interface {
	writer
	// Conn is the connection that writes.
	Conn() *sql.Conn
	// Transact makes one transaction of what work does on that connection.
	Transact(work func() error) error
	// Tidy does a little housekeeping, and reports whether there is more.
	Tidy() (more bool, err error)
	// Backup copies the database into an empty file while commits go on.
	Backup(ctx context.Context, path string) error
}

// New makes a store of a migrated database, and a way to open pools that read it.
func New(file File, openReader func() (*sql.DB, error)) (*Store, error) {
	callers, err := openReader()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	loader, err := openReader()
	if err != nil {
		return nil, errors.Join(err, callers.Close(), file.Close())
	}
	s := &Store{Reader: newReader(callers, 4, false), Loader: newReader(loader, 1, false), writer: file}
	s.Claimer = &Reader{db: file.Conn(), writing: &s.mu}
	return s, nil
}

// Between runs work between two commits.
func (s *Store) Between(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

// Tidy is that of an embedded store's File. A server looks after itself.
func (s *Store) Tidy() (more bool, err error) {
	if file, ok := s.writer.(File); ok {
		s.Between(func() { more, err = file.Tidy() })
	}
	return more, err
}

// Backup is that of an embedded store's File.
func (s *Store) Backup(ctx context.Context, path string) error {
	return s.writer.(File).Backup(ctx, path)
}
