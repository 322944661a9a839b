// Package conformance runs the standard's conformance kit through a real node.
package conformance

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	gherkin "github.com/cucumber/gherkin/go/v42"
	messages "github.com/cucumber/messages/go/v34"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/directory"
	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/node"
	"github.com/weir/weir/internal/shared"
	"github.com/weir/weir/internal/value"
)

func TestKit(t *testing.T) {
	scenarios := readKit(t)
	if len(scenarios) != 21 {
		t.Fatalf("the kit has %d scenarios, want 21", len(scenarios))
	}
	mock := serveMock(t)
	hosts := strings.NewReplacer("https://petstore.swagger.io", mock, "https://httpbin.org", mock)
	for _, scenario := range scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			e := &execution{t: t, hosts: hosts, input: map[string]any{}}
			for _, step := range scenario.Steps {
				text := ""
				if step.Argument != nil {
					text = step.Argument.DocString.Content
				}
				e.take(step.Text, text)
			}
		})
	}
}

func readKit(t *testing.T) (scenarios []*messages.Pickle) {
	files, err := filepath.Glob(filepath.Join(shared.Path(t, "open-workflow", "ctk"), "*.feature"))
	must(t, err)
	ids := new(messages.Incrementing)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		document, err := gherkin.ParseGherkinDocument(bytes.NewReader(text), ids.NewId)
		must(t, err)
		scenarios = append(scenarios, gherkin.Pickles(*document, file, ids.NewId)...)
	}
	return scenarios
}

// An execution is one scenario's workflow and what came of it.
type execution struct {
	t          *testing.T
	hosts      *strings.Replacer
	definition string
	input      any
	run        *client.Run
	tasks      []string // in the order that they started
}

// execute gives the scenario a node of its own, since the kit reuses names and versions.
func (e *execution) execute() {
	t := e.t
	settings, err := config.Load(nil, nil, nil)
	must(t, err)
	folder, err := node.Lock(t.TempDir())
	must(t, err)
	defer folder.Unlock()
	n, err := node.Open(settings, slog.New(slog.NewTextHandler(t.Output(), nil)), node.Options{Folder: folder, StoreDir: folder.Path, Unscheduled: true})
	must(t, err)
	must(t, n.Serve())
	defer func() { must(t, n.Close(context.Background())) }()

	org, err := n.Directory.Org(directory.DefaultOrg)
	must(t, err)
	workflow, _, err := n.Catalog.Apply(org, []byte(e.hosts.Replace(e.definition)))
	must(t, err)
	e.run, err = n.Start(t.Context(), org, engine.Start{Workflow: workflow, Input: value.Of(e.input), Source: "kit"}, "", 30*time.Second)
	must(t, err)
	history, err := n.Tasks(org, e.run.ID, "")
	must(t, err)
	for _, task := range history.Items {
		e.tasks = append(e.tasks, task.Name)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
