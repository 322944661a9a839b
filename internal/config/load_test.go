package config

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

// write makes a file in the working directory, which the test has moved.
func write(t *testing.T, name, text string) string {
	t.Helper()
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

func mustLoad(t *testing.T, files, environ []string, flags ...Flag) *Settings {
	t.Helper()
	s, err := Load(files, environ, flags)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func entry(s *Settings, key string) Entry {
	report := s.Report()
	return report[slices.IndexFunc(report, func(e Entry) bool { return e.Key == key })]
}

func TestEmptyFilesGiveTheDefaults(t *testing.T) {
	t.Chdir(t.TempDir())
	files := []string{write(t, "a.properties", ""), write(t, "b.yaml", "# none\nsmtp:\n"), write(t, "c.json", "{}"), write(t, "d", "\n")}
	want := mustLoad(t, nil, nil) // the test of the manual's table pins each default
	throttle := Throttle{MaxTaskQueue: 150, MaxTaskWait: time.Second, MaxCommitTime: 15 * time.Second, MinFreeDisk: 512 << 20}
	if want.Throttle != throttle || want.LogLevel != slog.LevelInfo || want.Listen != "127.0.0.1:3000" || want.SMTP != (SMTP{TLS: "starttls"}) {
		t.Errorf("the defaults are %+v", want)
	}
	if got := mustLoad(t, files, nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestPrecedenceAndOrigins(t *testing.T) {
	t.Chdir(t.TempDir())
	s := mustLoad(t,
		[]string{
			write(t, "a.properties", "task_worker_rate_limit=1\ntask_worker_rate_limit_period=1\ntask_worker_thread_count=1\nallow_shell=true\nsmtp.host=a"),
			write(t, "b.yaml", "task_worker: {rate_limit: 2, rateLimitPeriod: 2, thread-count: 2}\nsmtp.host:"),
		},
		[]string{"WEIR_TASK_WORKER_RATE_LIMIT=3", `WEIR_TASK_WORKER_RATE_LIMIT_PERIOD="3" `, "WEIR_ALLOW_SHELL=", "DATA=x"},
		Flag{"--rate", KeyRateLimit, "4"})
	for _, want := range []Entry{
		{KeyRateLimit, 4, "flag --rate"},
		{KeyRateLimitPeriod, 3, "environment WEIR_TASK_WORKER_RATE_LIMIT_PERIOD"},
		{"task_worker_thread_count", 2, "file b.yaml"},
		{"smtp.host", "", "file b.yaml"},
		{"allow_shell", true, "file a.properties"},
		{"data", "./weir-data", "default"},
		{"shutdown_grace", "10s", "default"},
	} {
		if got := entry(s, want.Key); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

var typed = []struct {
	name, text, key string
	want            any
}{
	{"a.properties", "  Task-Worker.RateLimit : 100  \n", KeyRateLimit, 100},
	{"a.properties", "task_worker_rate_limit=5 # for now\ntaskWorkerRateLimit=05", KeyRateLimit, 5},
	{"a.properties", "allow_shell TRUE", "allow_shell", true},
	{"a.properties", `listen=":80" # all`, "listen", ":80"},
	{"a.properties", `data=C:\new\temp\users`, "data", `C:\new\temp\users`},
	{"a.properties", `data=C\:\\new\\temp`, "data", `C:\new\temp`},
	{"a.properties", `data="\\nas\my share\"`, "data", `\\nas\my share\`},
	{"a.properties", "data=D:\\\nsmtp.host=\n", "data", `D:\`},
	{"a.properties", "data=/var/\\\n   weir\n", "data", "/var/weir"},
	{"a.properties", "smtp.password=pä$$${x}#\\w密", "smtp.password", `pä$$${x}#\w密`},
	{"a.properties", `smtp.password=p\u00e4\ud83d\ude00`, "smtp.password", "pä😀"},
	{"a.properties", `smtp.password=' a\\b # c '`, "smtp.password", ` a\\b # c `},
	{"a.properties", `smtp.password="a\"b"`, "smtp.password", `a"b`},
	{".env", "export WEIR_SMTP_CA_FILE=ca.pem", "smtp.caFile", "ca.pem"},
	{"weir.conf", "# ours\nlog_level = WARN", "log_level", "warn"},
	{"weir.conf", "max_live_run_memory: 1.5 GiB", "max_live_run_memory", "1536MiB"},
	{"a.yml", "smtp:\n  password: 0x1F", "smtp.password", "0x1F"},
	{"a.yaml", "task_worker_enabled: off", "task_worker_enabled", false},
	{"a.json", `{"smtp": {"port": 25.0}}`, "smtp.port", 25},
	{"a.JSON", `{"shutdownGrace": "2 min"}`, "shutdown_grace", "2m"},
}

func TestFilesAsPeopleTypeThem(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range typed {
		windows := strings.ReplaceAll(c.text, "\n", "\r\n")
		wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		for _, text := range []string{c.text, "\uFEFF" + windows, wide} {
			row, _ := find(mustLoad(t, []string{write(t, c.name, text)}, nil).table(), c.key)
			if got := row.field.get(); got != c.want {
				t.Errorf("%q: got %#v, want %#v", text, got, c.want)
			}
		}
	}
}

func TestEveryFaultIsReportedAtOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := Load(
		[]string{
			write(t, "a.properties", "task_worker_rate_limt=1\ntask_worker_thread_count=5\nlisten=:1\nlisten=:2\ntask_worker_rate_limit=\n[smtp]\nsmtp.password=caf\xe9"),
			write(t, "b.yaml", "smtp:\n  tls: [ssl]\nrate_limit: 1\ndata: \"C:\\new\"\ncolour: red"),
			write(t, "c.yaml", "listen=:80"),
			"missing.json",
		},
		[]string{"WEIR_MAX_LIVE_RUN_MEMORY=1,5GB", "WEIR_SHUTDOWN_GRACE=30", "WEIR_MAX_CALLS_IN_FLIGHT=1.000"},
		[]Flag{{"--listen", "listen", "3000"}})
	want := []string{
		"a.properties:6: this line is not a key and a value",
		"a.properties:7: this line is not UTF-8",
		`a.properties:1: "task_worker_rate_limt" is not a setting; did you mean task_worker_rate_limit?`,
		`a.properties:2: task_worker_thread_count is "5", but must be a whole number from 1 to 4`,
		"a.properties:4: listen is also set, to another value, in a.properties:3",
		"a.properties:5: task_worker_rate_limit is empty, but must be",
		"b.yaml:2: smtp.tls is a list, but must be starttls, tls or none",
		`b.yaml:3: "rate_limit" is not a setting; did you mean task_worker_rate_limit?`,
		`b.yaml:4: data is "C:\new", but must be a path, without control characters`,
		`b.yaml:5: "colour" is not a setting; docs/`,
		"c.yaml:1: this is not a set of keys and values",
		"missing.json: ",
		`environment WEIR_MAX_LIVE_RUN_MEMORY: max_live_run_memory is "1,5GB"`,
		`environment WEIR_SHUTDOWN_GRACE: shutdown_grace is "30"`,
		`environment WEIR_MAX_CALLS_IN_FLIGHT: max_calls_in_flight is "1.000"`,
		`flag --listen: listen is "3000", but must be HOST:PORT`,
	}
	if !slices.EqualFunc(strings.Split(fmt.Sprint(err), "\n"), want, strings.HasPrefix) {
		t.Errorf("got\n%v", err)
	}
}

func TestErrorsHoldNoSecret(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, texts := range map[string][]string{
		"a.properties": {
			"secrets_key=hunter2", "admin_token=hunter2 x", "admin_token=hunter2\nadmin_token=hunter3", "smtp.pasword=hunter2",
			"smtp.password=hunter2 #1", "smtp.password=\nhunter2", "secrets_key=\nhunter2hunter2hunter2=", "smtp.host=smtp://me:hunter2@mail",
		},
		"a.yaml": {"admin_token: *hunter2", "admin_token: !hunter2", "admin_token: [hunter2]", "smtp: {password:hunter2}", "admin_token:hunter2"},
		"a.json": {`{"admin_token": "\uhunter2"}`},
	} {
		for _, text := range texts {
			if _, err := Load([]string{write(t, name, text)}, nil, nil); err == nil || strings.Contains(err.Error(), "hunt") {
				t.Errorf("%q: got %v", text, err)
			}
		}
	}
}

func TestReportHidesSecrets(t *testing.T) {
	key := []byte(strings.Repeat("k", 32))
	s := mustLoad(t, nil, []string{"WEIR_ADMIN_TOKEN=hunter2\n", `WEIR_SMTP_PASSWORD="hunter2" `, "WEIR_SECRETS_KEY=" + base64.StdEncoding.EncodeToString(key)})
	if s.AdminToken != "hunter2" || s.SMTP.Password != `"hunter2" ` || !slices.Equal(s.SecretsKey, key) {
		t.Errorf("got %+v", s)
	}
	report, err := json.Marshal(s.Report())
	if err != nil || strings.Count(string(report), `"(hidden)"`) != 3 || strings.Contains(string(report), "hunter2") {
		t.Errorf("got %s, %v", report, err)
	}
}

func TestOnlyNearMissesAreWarnedOf(t *testing.T) {
	s := mustLoad(t, nil, []string{
		"WEIR_RATE_LIMIT=5", "WEIR_SMTP_CAFILES=x", "WEIR_DATA_DIR=x",
		"WEIR_URL=x", "WEIR_TOKEN=x", "WEIR_SECRET_KEY=x", "WEIR_PORT=tcp://10.0.0.1:80", "WEIR_SERVICE_HOST=x", "WEIR_LISTN=",
	})
	want := []string{"WEIR_TASK_WORKER_RATE_LIMIT?", "WEIR_SMTP_CA_FILE?", "WEIR_DATA?"}
	if !slices.EqualFunc(s.Warnings, want, strings.HasSuffix) {
		t.Errorf("got %q", s.Warnings)
	}
}

func TestDocsListEverySetting(t *testing.T) {
	want := "| Key | Default | Allowed | Meaning |\n| --- | --- | --- | --- |\n"
	var rows []string
	for _, row := range new(Settings).table() {
		initial := "unset"
		if row.initial != "" {
			initial = "`" + row.initial + "`"
		}
		if row.secret {
			row.meaning += " (secret)"
		}
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s | %s |\n", row.key, initial, row.field.allowed, row.meaning))
	}
	want += strings.Join(rows, "") + "\n"
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil || !strings.Contains(strings.ReplaceAll(string(page), "\r", ""), want) {
		t.Errorf("docs/settings.md (%v) should have this table:\n%s", err, want)
	}
}

// Any file gives settings that are in range, or errors that name it.
func FuzzLoad(f *testing.F) {
	names := []string{"a.properties", "a.yaml", "a.conf"}
	for _, c := range typed {
		for kind := range names {
			f.Add(uint8(kind), c.text)
		}
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, kind uint8, text string) {
		path := write(t, dir+"/"+names[int(kind)%len(names)], text)
		s, err := Load([]string{path}, nil, nil)
		if err == nil {
			if err := CheckRate(s.RateLimit, s.RateLimitPeriod, s.ThreadCount); err != nil {
				t.Fatal(err)
			}
		} else if !strings.HasPrefix(err.Error(), path+":") {
			t.Fatalf("no place in %v", err)
		}
	})
}
