package config

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net"
	"net/mail"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// A field connects a setting's text to its place in Settings.
type field struct {
	allowed string
	set     func(text string) bool // false if the text is not allowed
	clear   func()
	get     func() any
	// exact fields take a variable or flag as it is, spaces and quotes included.
	exact bool
}

func bind[T any](to *T, allowed string, parse func(string) (T, bool)) field {
	return field{
		allowed: allowed,
		set: func(text string) (ok bool) {
			*to, ok = parse(text)
			return ok
		},
		clear: func() { *to = *new(T) },
		get:   func() any { return *to },
	}
}

// shown gives a field the spelling that it has in reports.
func (f field) shown(spell func() string) field {
	f.get = func() any { return spell() }
	return f
}

// A span is a range of whole numbers, with both its ends.
type span struct{ least, most int }

var portRange = span{0, 65535}

func (s span) holds(n int) bool { return s.least <= n && n <= s.most }
func (s span) String() string   { return fmt.Sprintf("a whole number from %d to %d", s.least, s.most) }

func (s span) parse(text string) (int, bool) {
	n, err := strconv.Atoi(strings.TrimSuffix(text, ".0")) // but not 1.000, which may be a thousand
	return n, err == nil && s.holds(n)
}

func integer(to *int, within span) field { return bind(to, within.String(), within.parse) }

func boolean(to *bool) field {
	return bind(to, "true or false", func(text string) (bool, bool) {
		i := slices.Index([]string{"false", "true", "no", "yes", "off", "on", "0", "1"}, strings.ToLower(text))
		return i%2 == 1, i >= 0
	})
}

func size(to *int64) field {
	return bind(to, "a size from 1MiB to 1TiB, such as 256MiB", func(text string) (int64, bool) {
		n, err := humanize.ParseBytes(text)
		// The library drops commas, which would make 1,5GB fifteen.
		return int64(n), err == nil && humanize.MiByte <= n && n <= humanize.TiByte && !strings.Contains(text, ",")
	}).shown(func() string { return SpellSize(*to) })
}

func duration(to *time.Duration) field {
	return bind(to, "a duration from 0s to 24h with its unit, such as 30s", func(text string) (time.Duration, bool) {
		d, err := parseDuration(text)
		return d, err == nil && 0 <= d && d <= 24*time.Hour
	}).shown(func() string { return SpellDuration(*to) })
}

func level(to *slog.Level) field {
	return bind(to, "debug, info, warn or error", func(text string) (slog.Level, bool) {
		l, ok := map[string]slog.Level{
			"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError,
		}[strings.ToLower(text)]
		return l, ok
	}).shown(func() string { return strings.ToLower(to.String()) })
}

func choice(to *string, options ...string) field {
	last := len(options) - 1
	return bind(to, strings.Join(options[:last], ", ")+" or "+options[last], func(text string) (string, bool) {
		text = strings.ToLower(text)
		return text, slices.Contains(options, text)
	})
}

func key32(to *[]byte) field {
	return bind(to, "32 bytes in base64, as from `openssl rand -base64 32`", func(text string) ([]byte, bool) {
		key, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(strings.TrimRight(text, "=")))
		return key, err == nil && len(key) == 32
	}).shown(func() string { return base64.StdEncoding.EncodeToString(*to) })
}

func checked(to *string, allowed string, valid func(string) bool) field {
	return bind(to, allowed, func(text string) (string, bool) { return text, valid(text) })
}

func text(to *string) field {
	f := checked(to, "any text", func(string) bool { return true })
	f.exact = true
	return f
}

// A control character in a path is what "C:\new" becomes in YAML or JSON.
func path(to *string) field {
	return checked(to, "a path, without control characters", func(text string) bool {
		return text != "" && !strings.ContainsFunc(text, unicode.IsControl)
	})
}

func token(to *string) field {
	return checked(to, "text without spaces", func(text string) bool {
		return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	})
}

func databaseURL(to *string) field {
	return checked(to, "a URL such as postgres://USER:PASSWORD@HOST/NAME", func(text string) bool {
		return strings.HasPrefix(text, "postgres://") || strings.HasPrefix(text, "postgresql://")
	})
}

func address(to *string) field {
	return checked(to, "HOST:PORT, or :PORT for every interface", func(text string) bool {
		name, port, err := net.SplitHostPort(text)
		_, ok := portRange.parse(port)
		return err == nil && ok && isHost(name)
	})
}

func host(to *string) field { return checked(to, "a host name or IP address, without a port", isHost) }

func isHost(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil || !strings.ContainsAny(text, ":/@ \t\r\n")
}

func mailbox(to *string) field {
	return checked(to, "an email address, with or without a name", func(text string) bool {
		_, err := mail.ParseAddress(text)
		return err == nil
	})
}
