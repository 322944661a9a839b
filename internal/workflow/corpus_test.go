package workflow_test

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/shared"
	"github.com/weir/weir/internal/syntax"
	"github.com/weir/weir/internal/value"
	"github.com/weir/weir/internal/workflow"
)

// wrongFiles are the public files that are really wrong, with what their error says.
var wrongFiles = map[string]string{
	"ServerlessWorkflow-rs/e2e_http_export_switch.yaml": "not a valid URL", // its port is the word PORT
	"ServerlessWorkflow-rs/e2e_secret_http_auth.yaml":   "not a valid URL", // likewise
	"sdk-go/conditional_logic.yaml":                     "jq's strings take double quotes",
	"sdk-go/conditional_logic_input_from.yaml":          "jq's strings take double quotes",
	"sdk-go/set_tasks_invalid_then.yaml":                `no task "nonExistentTask"`,
	"sdk-java/missing-shell-command.yaml":               `"command" is empty`,
	"sdk-java/secret-expression.yaml":                   `"superman" is not declared`,
}

// refusedEndpoints are the public files whose external schema is not at an http or https URL.
var refusedEndpoints = map[string]string{
	"sdk-java/call-http-query-parameters-external-schema.yaml": "relative URL, which is not supported; start it with https://",
}

// definitions returns the YAML and JSON files below a folder by their paths in it.
func definitions(t *testing.T, folder string) map[string][]byte {
	t.Helper()
	files, tree := map[string][]byte{}, os.DirFS(folder)
	err := fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if ext := filepath.Ext(path); err == nil && (ext == ".yaml" || ext == ".json") {
			files[path], err = fs.ReadFile(tree, path)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files in %s: %v", len(files), folder, err)
	}
	return files
}

func TestPublicFiles(t *testing.T) {
	valid, unsupported, wrong := 0, 0, 0
	for _, folder := range []string{"examples", "from-other-projects"} {
		for name, source := range definitions(t, shared.Path(t, "open-workflow", folder)) {
			_, err := workflow.Compile(source)
			want, isWrong := wrongFiles[name]
			switch {
			case err == nil:
				valid++
			case isWrong:
				wrong++
			default:
				unsupported++
				want = cmp.Or(refusedEndpoints[name], "not supported")
			}
			errs, _ := errors.AsType[workflow.Errors](err)
			for _, e := range errs {
				if !strings.Contains(e.Message, want) {
					t.Errorf("%s:%v", name, e)
				}
			}
		}
	}
	t.Logf("%d valid, %d not supported, %d wrong", valid, unsupported, wrong)
	if wrong != len(wrongFiles) {
		t.Errorf("%d of the %d wrong files were refused", wrong, len(wrongFiles))
	}
}

// withoutLookahead lets Go compile the published schema's patterns, which then
// accept a little more. The one lookahead that tells alternatives apart is kept.
func withoutLookahead(pattern string) (jsonschema.Regexp, error) {
	pattern, uri := strings.CutPrefix(pattern, `^(?!\s*\$\{)(?=\S)`)
	re, err := regexp.Compile("^" + strings.NewReplacer(`(?!$)`, "", `(?=\d)`, "").Replace(pattern))
	if uri {
		return notAnExpression{re}, err
	}
	return re, err
}

type notAnExpression struct{ *regexp.Regexp }

func (re notAnExpression) MatchString(s string) bool {
	return s != "" && !strings.HasPrefix(strings.TrimSpace(s), "${") && re.Regexp.MatchString(s)
}

func parse(t *testing.T, source []byte) any {
	t.Helper()
	n, err := syntax.Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return n.Value()
}

func publishedSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	source, err := os.ReadFile(shared.Path(t, "open-workflow", "schema.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseRegexpEngine(withoutLookahead)
	if err := compiler.AddResource("workflow.json", parse(t, source)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("workflow.json")
}

func TestOwnExamples(t *testing.T) {
	const folder = "../../examples"
	if _, err := os.Stat(folder); err != nil {
		shared.Unavailable(t, err.Error())
	}
	for name, source := range definitions(t, folder) {
		if filepath.Ext(name) != ".yaml" {
			continue
		}
		document, _ := parse(t, source).(map[string]any)
		if document["document"] == nil {
			continue
		}
		t.Run(name, func(t *testing.T) {
			if _, err := workflow.Compile(source); err != nil {
				t.Error(err)
			}
			if err := publishedSchema(t).Validate(document); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestPublishedSchemaIsASoundOracle(t *testing.T) {
	schema := publishedSchema(t)
	for name, source := range definitions(t, shared.Path(t, "open-workflow", "examples")) {
		if err := schema.Validate(parse(t, source)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if schema.Validate(parse(t, []byte(oneTask("wait: soon")+header))) == nil {
		t.Error("a wrong duration passed")
	}
}

// Every value of the standard's examples is in turn swapped for one of each type.
func TestWrongTypesAnywhere(t *testing.T) {
	for _, source := range definitions(t, shared.Path(t, "open-workflow", "examples")) {
		document := parse(t, source)
		var swap func(v any, set func(any))
		swap = func(v any, set func(any)) {
			for _, other := range []any{nil, 1, "x", "${ .x }", []any{nil}, map[string]any{}} {
				set(other)
				text, err := value.Append(nil, document, syntax.MaxSize)
				if err != nil {
					t.Fatal(err)
				}
				refusedOrRunnable(t, text)
			}
			set(v)
			switch v := v.(type) {
			case []any:
				for i, item := range v {
					swap(item, func(other any) { v[i] = other })
				}
			case map[string]any:
				for name, member := range v {
					swap(member, func(other any) { v[name] = other })
				}
			}
		}
		swap(document, func(other any) { document = other })
	}
}

func FuzzCompile(f *testing.F) {
	for _, task := range []string{
		get + "{uri: 'http://h/{a}?b=${ .b }', authentication: {oauth2: {authority: 'http://h', grant: password, client: {id: a}}}}\n  headers: {a: b}",
		"for: {in: .a}\nmetadata: {weir: {parallel: 2}}\ndo: [{a: {try: [{b: {call: f}}], catch: {retry: r, then: end}}}]",
		"listen: {to: {any: [{with: {type: a+}, correlate: {k: {from: .a}}}], until: .b}}\nforeach: {do: [{a: {raise: {error: {type: a, status: 1}}}}]}",
		"fork: {branches: [{a: {run: {shell: {command: 'echo ${ .a }', arguments: {a: b}}}}}, {b: {emit: {event: {with: {type: a}}}}}]}",
		"do: [{a: {call: email, with: {to: a@b, html: '<${ .a }'}}}, {b: {call: approval, with: {title: a, approvers: [a], quorum: 1}}}]",
		"switch: [{a: {when: .a, then: t}}]\ninput: {schema: {document: {type: object}}}",
	} {
		f.Add([]byte(oneTask(task) + header + "use: {functions: {f: {set: {a: '${ .b }'}}}, retries: {r: {delay: PT1S}}}\nschedule: {cron: 0 1 * * *}"))
	}
	f.Fuzz(refusedOrRunnable)
}

// refusedOrRunnable wants errors with positions, or requests that can be built.
func refusedOrRunnable(t *testing.T, source []byte) {
	def, err := workflow.Compile(source)
	if err != nil {
		for _, e := range mistakes(t, string(source)) {
			if e.Line < 1 || e.Column < 1 || e.Message == "" {
				t.Fatalf("%+v", e)
			}
		}
		return
	}
	env := &expr.Env{Scope: variables{}, Yield: func(int) error { return errors.ErrUnsupported }}
	for path, task := range def.Tasks {
		if task.Body == nil || task.Path != path {
			t.Fatalf("%s is %+v", path, task)
		}
		if action, ok := task.Body.(*workflow.Action); ok {
			if r, err := action.Request(map[string]any{"a": "x", "b": 1}, env); (r == nil) == (err == nil) {
				t.Fatalf("%s gave %v, %v", path, r, err)
			}
		}
	}
}
