package postgres

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir/weir/internal/store"
)

// Codes of errors. The first two are raised by the schema's function "require".
const (
	codeStale    = "WR001"
	codeFenced   = "WR002"
	codeUnique   = "23505"
	codeDeadlock = "40P01"
)

// Code returns the SQLSTATE of an error that the server reported, or nothing.
func Code(err error) string {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code
	}
	return ""
}

// Explain wraps an error in that of the store which it amounts to, if any.
func Explain(err error) error {
	_, network := errors.AsType[net.Error](err)
	switch code := Code(err); {
	case err == nil || errors.Is(err, store.ErrUnavailable):
		return err
	case code == codeStale:
		return store.ErrStale
	case code == codeUnique:
		return fmt.Errorf("%w: %w", store.ErrConflict, err)
	// The connection failed, or the server lacks resources, is starting or stopping, or is a standby.
	case strings.HasPrefix(code, "08"), strings.HasPrefix(code, "53"), strings.HasPrefix(code, "57"), code == "25006", code == "55P03",
		code == "" && (network || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.Is(err, driver.ErrBadConn) ||
			errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, context.DeadlineExceeded)):
		return fmt.Errorf("%w: %w", store.ErrUnavailable, err)
	}
	return err
}
