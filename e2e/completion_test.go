package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weir/weir/client"
)

// completes returns what the shell is offered for a line, and last, its directive.
func (u *user) completes(line string) string {
	u.t.Helper()
	var words []string
	for offer := range strings.Lines(u.weir(append([]string{"__complete"}, strings.Split(line, " ")...)...)) {
		words = append(words, strings.Fields(offer)[0])
	}
	return strings.Join(words, " ")
}

func TestTheShellCompletesWhatIsOnTheServer(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	equal(t, "with no server", u.completes("start "), ":36")
	s := u.serve()
	s.apply("asks", asks)
	s.apply("fails", "\ndo: [{fail: {raise: {error: {type: 'https://example.com/no', status: 400}}}}]")
	s.answers(http.StatusOK, "PUT /v1/orgs/finance", "{}")
	s.answers(http.StatusOK, "PUT /v1/limits/cmdb", `{"rate": "5/1s"}`, "Weir-Org", "finance")
	waiting, faulted := s.start("asks", "{}"), s.ends(s.start("fails", "{}"), client.Faulted).ID
	approval := s.approval().ID
	for line, want := range map[string]string{
		"start ":                             "test/asks asks test/fails fails :36",
		"start test/asks ":                   ":4",
		"runs --workflow f":                  "fails :36",
		"runs get ":                          faulted + " " + waiting + " :36",
		"runs retry ":                        faulted + " :36",
		"runs cancel ":                       waiting + " :36",
		"runs cancel " + waiting + " ":       ":36",
		"runs --status running,c":            "running,completed running,cancelled :4",
		"approvals answer " + approval + " ": "approve reject :36",
		"status --org f":                     "finance :36",
		"limits pause ":                      ":36",
		"limits pause --org finance ":        "cmdb :36",
		"orgs set finance --plan t":          "trial :36",
		"run a.yaml ":                        "yaml yml json :8",
		"serve --data ":                      ":16",
	} {
		equal(t, line, u.completes(line), want)
	}
}
