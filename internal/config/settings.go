// Package config reads a node's settings from flags, the environment and files.
package config

import (
	"log/slog"
	"time"
)

// Settings is a node's configuration. Each field is described by a row of table.
type Settings struct {
	RateLimit         int
	RateLimitPeriod   int // seconds
	ThreadCount       int
	TaskWorkerEnabled bool
	JobWorkerEnabled  bool
	MaxCallsInFlight  int
	MaxLiveRunMemory  int64 // bytes
	PriorityAgeing    time.Duration
	ShutdownGrace     time.Duration
	Throttle          Throttle
	DeliveryThrottle  int
	Listen            string
	TLS               TLS
	Data              string
	Database, Role    string
	LogLevel          slog.Level
	LogFormat         string
	TracingEndpoint   string
	AllowShell        bool
	AdminToken        string
	SecretsKey        []byte
	SMTP              SMTP
	Egress            Egress

	// Warnings name the variables that look like misspelt settings.
	Warnings []string

	origins map[string]string // by key; a default has none
}

// TLS names the server's certificate chain and key.
type TLS struct{ CertFile, KeyFile string }

// SMTP says how mail is sent.
type SMTP struct {
	Host     string
	Port     int // 0 picks by TLS
	Username string
	Password string
	From     string
	TLS      string // starttls, tls or none
	CAFile   string
}

// Throttle holds the settings of the system throttle.
type Throttle struct {
	MaxTaskQueue                    int
	MaxTaskWait, MaxCommitTime      time.Duration
	MaxMemory                       int64 // 0 leaves it to the node
	MinFreeDisk                     int64
	CountLimitedTasks, PausePickups bool
}

// MaxDeliveryThrottle is the upper end of that setting's range.
const MaxDeliveryThrottle = 100_000

// A setting is one row of the table.
type setting struct {
	key     string
	initial string // the default, as a user would write it; "" is unset
	secret  bool
	field   field
	meaning string
}

// table binds every setting to its field of s. Parsing, errors, Report and the
// table in docs/settings.md all follow from it.
func (s *Settings) table() []setting {
	const open, secret = false, true
	return []setting{
		{KeyRateLimit, "0", open, integer(&s.RateLimit, limitRange), "Task starts per period on this node; 0 is no limit"},
		{KeyRateLimitPeriod, "1", open, integer(&s.RateLimitPeriod, periodRange), "The period, in seconds"},
		{"task_worker_thread_count", "1", open, integer(&s.ThreadCount, threadRange), "Threads that start tasks; all share the one limit"},
		{"task_worker_enabled", "true", open, boolean(&s.TaskWorkerEnabled), "Whether tasks start at boot"},
		{"job_worker_enabled", "true", open, boolean(&s.JobWorkerEnabled), "Whether new runs are accepted at boot"},
		{"max_calls_in_flight", "10000", open, integer(&s.MaxCallsInFlight, span{1, 1_000_000}), "Calls that may be under way at once"},
		{"max_live_run_memory", "64MiB", open, size(&s.MaxLiveRunMemory), "Memory for runs; the rest wait on disk"},
		{"priority_ageing", "5m", open, duration(&s.PriorityAgeing), "How long a wait makes up for one level of priority"},
		{"shutdown_grace", "10s", open, duration(&s.ShutdownGrace), "How long calls in flight get to finish at shutdown"},
		{"systemThrottle.maximumTaskQueueSize", "150", open, integer(&s.Throttle.MaxTaskQueue, span{0, 1_000_000_000}), "Ready tasks above which new work is refused, once they have waited"},
		{"systemThrottle.maximumTaskWait", "1s", open, duration(&s.Throttle.MaxTaskWait), "How long the oldest may wait first; 0s makes it a plain count"},
		{"systemThrottle.countLimitedTasks", "false", open, boolean(&s.Throttle.CountLimitedTasks), "Whether tasks that wait for the task rate limit count too"},
		{"systemThrottle.maximumMemory", "", open, size(&s.Throttle.MaxMemory), "Memory above which new work is refused; if unset, 85% of the cgroup's or machine's"},
		{"systemThrottle.minimumFreeDisk", "512MiB", open, size(&s.Throttle.MinFreeDisk), "Free space below which new work is refused"},
		{"systemThrottle.maximumCommitTime", "15s", open, duration(&s.Throttle.MaxCommitTime), "How slow a commit may be before new work is refused"},
		{"systemThrottle.pausePickups", "false", open, boolean(&s.Throttle.PausePickups), "Whether the node boots throttled"},
		{"workflow-eventdelivery-throttle", "15", open, integer(&s.DeliveryThrottle, span{0, MaxDeliveryThrottle}), "Events handled inside requests at a time; the rest are deferred"},
		{"listen", "127.0.0.1:3000", open, address(&s.Listen), "Where the server listens"},
		{"tls.certFile", "", open, path(&s.TLS.CertFile), "The server's certificate chain in PEM; setting it turns TLS on"},
		{"tls.keyFile", "", open, path(&s.TLS.KeyFile), "Its key in PEM; both are read again when they change"},
		{"data", "./weir-data", open, path(&s.Data), "The data folder"},
		{"database", "", secret, databaseURL(&s.Database), "The PostgreSQL database that nodes share; if unset, a file in the data folder"},
		{"role", "all", open, choice(&s.Role, "all", "front", "worker"), "A node's part in a cluster: `front` takes requests, and `worker` runs workflows"},
		{"log_level", "info", open, level(&s.LogLevel), "The least severe level that is logged"},
		{"log_format", "text", open, choice(&s.LogFormat, "text", "json"), "How each line of the log is written"},
		{"tracing.endpoint", "", secret, checked(&s.TracingEndpoint, CollectorForm, IsCollector), "The OTLP/HTTP collector; setting it turns tracing on"},
		{"allow_shell", "false", open, boolean(&s.AllowShell), "Whether workflows may run shell commands"},
		{"admin_token", "", secret, token(&s.AdminToken), "The admin's token; if unset, `admin.token` in the data folder"},
		{"secrets_key", "", secret, key32(&s.SecretsKey), "The key that encrypts secrets; if unset, `secrets.key` in the data folder"},
		{"egress.proxy", "", secret, proxy(&s.Egress.Proxy), "The proxy for workflows' HTTP calls to public addresses"},
		{"egress.proxyDomains", "", open, domains(&s.Egress.ProxyDomains), "Domains whose names the proxy resolves, which every org may then call"},
		{"egress.caFile", "", open, s.Egress.authorities(), "Authorities to trust for workflows' HTTP calls, besides the system's"},
		{"smtp.host", "", open, host(&s.SMTP.Host), "The mail server"},
		{"smtp.port", "0", open, integer(&s.SMTP.Port, portRange), "Its port; 0 picks the usual one for `smtp.tls`"},
		{"smtp.username", "", open, text(&s.SMTP.Username), "The account to sign in with"},
		{"smtp.password", "", secret, text(&s.SMTP.Password), "Its password"},
		{"smtp.from", "", open, mailbox(&s.SMTP.From), "The sender of mail"},
		{"smtp.tls", "starttls", open, choice(&s.SMTP.TLS, "starttls", "tls", "none"), "How the connection is encrypted"},
		{"smtp.caFile", "", open, path(&s.SMTP.CAFile), "PEM certificates to trust for the mail server"},
	}
}

// An Entry is a setting's value and where it came from.
type Entry struct {
	Key string `json:"key"`
	// Value is a number, a boolean or a string. A size is in bytes, and a
	// secret that is set is "(hidden)".
	Value any `json:"value"`
	// Origin is "default", "flag --NAME", "environment NAME" or "file PATH".
	Origin string `json:"origin"`
}

// Report lists every setting. It is safe to show.
func (s *Settings) Report() []Entry {
	var entries []Entry
	for _, row := range s.table() {
		entry := Entry{Key: row.key, Value: row.field.get(), Origin: "default"}
		if origin, given := s.origins[row.key]; given {
			entry.Origin = origin
		}
		if row.secret && entry.Value != "" {
			entry.Value = "(hidden)"
		}
		entries = append(entries, entry)
	}
	return entries
}
