package cli

import (
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/weir/weir/internal/api"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/node"
)

// An installation is a real node, which the commands find through the environment.
type installation struct {
	*node.Node
	t *testing.T
}

func install(t *testing.T, files map[string]string) *installation {
	t.Chdir(t.TempDir())
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for path, text := range files {
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, []byte(text), 0o600))
	}
	const token = "the-instance-admin-token"
	settings, err := config.Load(nil, []string{"WEIR_ADMIN_TOKEN=" + token}, nil)
	check(err)
	data := t.TempDir()
	folder, err := node.Lock(data)
	check(err)
	n, err := node.Open(settings, slog.New(slog.DiscardHandler), node.Options{Folder: folder, StoreDir: data})
	check(err)
	check(n.Serve())
	server := httptest.NewServer(api.NewServer(n).Handler)
	t.Cleanup(func() {
		server.Close()
		check(n.Close(t.Context()))
		folder.Unlock()
	})
	t.Setenv("WEIR_URL", server.URL)
	t.Setenv("WEIR_TOKEN", token)
	t.Setenv("WEIR_ORG", "")
	return &installation{n, t}
}

func (in *installation) weir(args string) (stdout, stderr string) {
	var out, report strings.Builder
	root := &cobra.Command{SilenceUsage: true}
	root.AddCommand(append(directoryCommands(), applyCommand(), validateCommand())...)
	root.SetArgs(strings.Fields(args))
	root.SetOut(&out)
	root.SetErr(&report)
	_ = root.ExecuteContext(in.t.Context()) // it prints the error
	return out.String(), report.String()
}

// says runs a command, and looks for words in all that it prints, whatever the spacing.
func (in *installation) says(args, want string) {
	in.t.Helper()
	stdout, stderr := in.weir(args)
	if got := strings.Join(strings.Fields(stdout+stderr), " "); !strings.Contains(got, want) {
		in.t.Errorf("weir %s\n got %s\nwant %s", args, got, want)
	}
}

const twoSteps = "document: {dsl: 1.0.0, namespace: ops, name: two, version: 1.0.0}\ndo:\n- a: {set: {x: 1}}\n- b: {set: {x: 2}}\n"

func TestApplyTakesAFolderInOrder(t *testing.T) {
	in := install(t, map[string]string{
		"git/a.yaml":         twoSteps,
		"git/b.yaml":         "orgs: {acme: {plan: big}}\nplans: {big: {extends: team, steps: 2}}",
		"git/c/team.json":    `{"plans": {"team": {"extends": "paid", "steps": 1}}}`,
		"git/c/input.json":   `{"host": "a"}`,
		"git/.github/ci.yml": "not: [yaml",
		"later.yaml":         "plans: {fine: {}}\norgs: {beta: {plan: team}, typo: {plan: taem}}",
	})
	in.says("validate --plan team git", "a.yaml:4:3: the workflow has 2 steps")
	in.says("validate --plan big git", "valid (ops/two 1.0.0)")
	in.says("apply --org acme git", "plan team created plan big created org acme created ops/two 1.0.0 created")
	in.says("apply --org acme git", "plan team unchanged plan big unchanged org acme unchanged ops/two 1.0.0 unchanged")

	in.says("validate later.yaml", "The plan taem is not built in or in these files")
	if b := readBundle(new(strings.Builder), []string{"git/.github"}); len(b.workflows) != 1 {
		t.Error("a hidden folder that was named, or a file that does not parse, was passed over")
	}
	in.says("apply later.yaml", `later.yaml:2:41: there is no plan "taem"; did you mean "team"?`)
	in.says("plans get fine", `there is no plan "fine"`)
}

func TestSetKeepsWhatIsLeftOut(t *testing.T) {
	in := install(t, nil)
	in.says("plans set team --extends paid runs=400/min emails=null steps=5", "plan team created")
	in.says("plans set team outputSize=2MB --inherit steps", "plan team changed")
	in.says("plans get team --json", `"sets":["runs","outputSize","emails"]`)
	in.says("plans get team", "runs 400/1m team runsPerSource 50/1m paid buffer 500 paid steps 100 paid")
	in.says("orgs set acme --plan team --shell --egress 10.0.0.7", "org acme created")
	in.says("orgs set acme --weight 3 --shell=false", "org acme changed")
	in.says("orgs", "acme team 3 false 10.0.0.7/32")
	in.says("audit --limit 1", "admin acme org.change acme shell true -> unset, weight 1 -> 3 There are older ones")
	in.says("orgs delete acme", "org acme deleted")
	in.says("plans delete team", "plan team deleted")
}

func TestATokenIsAllThatCreatePrints(t *testing.T) {
	in := install(t, nil)
	in.says("orgs set acme", "created")
	token, _ := in.weir("tokens create ann@example.com --role admin --org acme")
	t.Setenv("WEIR_TOKEN", strings.TrimSuffix(token, "\n"))
	in.says("tokens", "ann@example.com acme admin")
	in.says("tokens --org default", `there is no org "default"`)
	in.says("orgs set acme --shell", "needs the instance's admin token")
	in.says("sink set https://example.com/in --tasks", "sink created")
	in.says("sink --json", `{"url":"https://example.com/in","tasks":true}`)
	in.says("sink delete", "sink deleted")
	in.says("tokens revoke ann@example.com", "revoked")
	in.says("tokens", "unknown or revoked")
}

func TestSecretsAsFilesAreSaved(t *testing.T) {
	in := install(t, map[string]string{
		"plain": "0123 <é>\n", "windows": "\ufeff0123 <é>\r\n", "utf16": "\xff\xfe0\x001\x002\x003\x00 \x00<\x00\xe9\x00>\x00\r\x00\n\x00",
		"login": `{"username": "ann"}`, "empty": "\n", "latin1": "caf\xe9", "large": strings.Repeat("x", 64<<10+1),
	})
	for file, want := range map[string]any{"plain": "0123 <é>", "windows": "0123 <é>", "utf16": "0123 <é>", "login": map[string]any{"username": "ann"}} {
		in.says("secrets set "+file+" --file "+file, "created")
		if got, _ := in.Directory.Secret(1, file); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q", file, got)
		}
	}
	in.says("secrets set x --file empty", "the value is empty")
	in.says("secrets set x --file latin1", "not text in UTF-8")
	in.says("secrets set x --file large", "over the limit of 64KiB")
	in.says("secrets set x=value", "give only the secret's name")
	in.says("secrets delete plain", "secret plain deleted")
}
