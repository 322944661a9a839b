// Package demo is what `weir demo` shows: the examples, their mock, and traffic
// that runs into each kind of limit. It reaches Weir only through its public API.
package demo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/emersion/go-smtp"

	"github.com/weir/weir/client"
	"github.com/weir/weir/examples"
	"github.com/weir/weir/examples/mock/services"
	"github.com/weir/weir/internal/config"
)

// writtenAddress is where the examples' files say that the mock is.
const writtenAddress = "http://127.0.0.1:8089"

// A Stage is the mock, on free ports of this machine, and a copy of the examples that calls it.
type Stage struct {
	// Examples is the folder of the copy, and Definitions the files in it to apply.
	Examples    string
	Definitions []string
	web         *http.Server
	inbox       *smtp.Server
	address     string // the mock's URL
	mailPort    int
}

// Open sets the stage in a folder.
func Open(folder string) (*Stage, error) {
	web, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	mail, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, errors.Join(err, web.Close())
	}
	silent := log.New(io.Discard, "", 0)
	s := &Stage{
		Examples: filepath.Join(folder, "examples"), address: "http://" + web.Addr().String(), mailPort: mail.Addr().(*net.TCPAddr).Port,
		web: &http.Server{Handler: services.New(silent), ReadHeaderTimeout: 10 * time.Second}, inbox: services.NewInbox(silent),
	}
	// Both end with Close, and should one fail sooner, the runs that call it say so.
	go func() { _ = s.web.Serve(web) }()
	go func() { _ = s.inbox.Serve(mail) }()
	if err := s.copyExamples(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stage) copyExamples() error {
	return fs.WalkDir(examples.Files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		path := filepath.Join(s.Examples, name)
		if entry.IsDir() {
			return os.Mkdir(path, 0o700)
		}
		if filepath.Ext(name) == ".yaml" {
			s.Definitions = append(s.Definitions, path)
		}
		text, err := examples.Files.ReadFile(name)
		if err != nil {
			return err
		}
		return os.WriteFile(path, bytes.ReplaceAll(text, []byte(writtenAddress), []byte(s.address)), 0o600)
	})
}

// Settings are a node's whole configuration. The environment has no say, since
// it may name a real database or mail server.
func (s *Stage) Settings(data, listen string) (*config.Settings, error) {
	var flags []config.Flag
	for key, value := range map[string]string{
		"data": data, "listen": listen, config.KeyRateLimit: strconv.Itoa(taskRate), "shutdown_grace": "1s", "log_level": "error",
		// With this, a storm that the task rate limit holds also shows the system throttle, without loading the machine.
		"systemThrottle.countLimitedTasks": "true", "systemThrottle.minimumFreeDisk": "16MiB",
		"smtp.host": "127.0.0.1", "smtp.port": strconv.Itoa(s.mailPort), "smtp.tls": "none", "smtp.from": "weir@example.com",
	} {
		flags = append(flags, config.Flag{Name: "of weir demo", Key: key, Value: value})
	}
	return config.Load(nil, nil, flags)
}

// setCapacity has the mock refuse calls to devices past a rate. 0 is any rate.
func (s *Stage) setCapacity(ctx context.Context, perSecond int) error {
	return send(ctx, http.MethodPut, s.address+"/capacity", "", fmt.Appendf(nil, `{"perSecond": %d}`, perSecond))
}

// send is for the calls that the client does not make.
func send(ctx context.Context, method, url, key string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+key)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode >= http.StatusBadRequest {
		return &client.Problem{Status: reply.StatusCode, Detail: url + " answered " + reply.Status}
	}
	return nil
}

// Close stops the mock.
func (s *Stage) Close() {
	s.web.Close()
	s.inbox.Close()
}
