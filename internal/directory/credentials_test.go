package directory

import (
	"strconv"
	"strings"
	"testing"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/value"
)

func TestRoles(t *testing.T) {
	s := newSite(t)
	needs := []Need{NeedReadRun, NeedView, NeedTrigger, NeedOperate, NeedAdmin, NeedInstance}
	allowed := func(caller Caller) (marks string) {
		for _, need := range needs {
			marks += map[bool]string{true: "y", false: "-"}[caller.May(need) == nil]
		}
		return marks
	}
	for role, want := range map[Role]string{Viewer: "yy----", Trigger: "y-y---", Operator: "yyyy--", Admin: "yyyyy-"} {
		caller, _ := s.member("default", "", role)
		equal(t, allowed(caller), want)
	}
	equal(t, allowed(s.admin), "yyyyyy")
	s.refused(Caller{Role: Viewer}.May(NeedOperate), 403, "needs the role operator or admin")
	s.refused(Caller{Role: Admin}.May(NeedInstance), 403, "needs the instance's admin token")
}

func TestOrgsAreApart(t *testing.T) {
	s := newSite(t)
	s.plan("theirs", "")
	s.org("acme", "plan: trial")
	s.org("beta", "plan: theirs")
	ann, text := s.member("acme", "ann", Admin)
	bob, _ := s.member("beta", "bob", Admin)
	must(s.PutSecret(bob, "key", []byte("1")))

	equal(t, must(s.Authenticate(text, "acme")), ann)
	equal(t, must(s.Authenticate(adminToken, "beta")).Org, bob.Org)
	s.refused(second(s.Authenticate(adminToken, "none")), 404, "no org")
	for _, other := range []string{"beta", "default", "none"} {
		same := noOrg(other).Error()
		s.refused(second(s.Authenticate(text, other)), 404, same)
		s.refused(second(s.DescribeOrg(ann, other)), 404, same)
		s.refused(second(s.CreateToken(ann, client.TokenSpec{Org: other, Role: "admin"})), 404, same)
	}
	s.refused(second(s.Plan(ann, "theirs")), 404, "no plan")
	s.refused(s.RevokeToken(ann, "bob"), 404, "no token")
	s.refused(s.DeleteSecret(ann, "key"), 404, "no secret")
	_, found := s.Secret(ann.Org.ID, "key")
	equal(t, []any{found, len(s.DescribeOrgs(ann)), len(s.Plans(ann)), len(s.Tokens(ann))}, []any{false, 1, 1, 1})
}

func TestTokens(t *testing.T) {
	s := newSite(t)
	s.org("acme", "")
	s.member("acme", "ci", Trigger)
	_, first := s.member("default", "ci", Trigger)
	create := func(name, role string) error {
		return second(s.CreateToken(s.admin, client.TokenSpec{Name: name, Role: role}))
	}
	s.refused(create("ci", "viewer"), 409, "already has")
	s.refused(create("Admin", "viewer"), 422, "kept for the instance")
	s.refused(create("admin ", "viewer"), 422, "no space at either end")
	s.refused(create("a\nb", "viewer"), 422, "printable")
	s.refused(create("x", "owner"), 422, "use admin, operator")
	s.refused(second(s.Authenticate("", "")), 401, "Bearer")

	check(s.RevokeToken(s.admin, "ci"))
	s.refused(second(s.Authenticate(first, "")), 401, "revoked")
	s.member("default", "ci", Viewer)
	s.refused(second(s.Authenticate(first, "")), 401, "revoked")

	s.refused(second(must(open(s.store, 1, "")).Authenticate("", "")), 401, "needs a token")
}

func TestSecrets(t *testing.T) {
	s := newSite(t)
	sized := func(n int) []byte { return []byte(strconv.Quote(strings.Repeat("x", n-2))) }
	must(s.PutSecret(s.admin, "large", sized(MaxSecretSize)))
	s.refused(second(s.PutSecret(s.admin, "large", sized(MaxSecretSize+1))), 413, "65537 bytes as JSON, over the limit of 64KiB")
	s.refused(second(s.PutSecret(s.admin, "empty", []byte("null"))), 422, "needs a value")

	must(s.PutSecret(s.admin, "bearer", []byte(`"text"`)))
	s.refused(second(s.PutSink(s.admin, client.Sink{URL: "example.com"})), 422, "https://")
	must(s.PutSink(s.admin, client.Sink{URL: "http://example.com", Secret: "bearer"}))
	s.refused(s.DeleteSecret(s.admin, "bearer"), 409, "the sink uses")
	s.refused(second(s.PutSecret(s.admin, "bearer", []byte(`"two\nlines"`))), 422, "one line")
	check(s.DeleteSink(s.admin))
	check(s.DeleteSecret(s.admin, "bearer"))
	for range 2 {
		_, found := s.Secret(defaultID, "bearer")
		equal(t, found, false)
		s.refused(second(s.Sink(s.admin)), 404, "no sink")
		s.reopen()
	}
}

func TestLentSecretsStayInMemoryAndInTheDefaultOrg(t *testing.T) {
	s := newSite(t)
	s.org("acme", "")
	must(s.PutSecret(s.admin, "key", []byte(`"stored"`)))
	s.LendSecrets(map[string]*value.Doc{"key": value.Of("lent")})
	key := func(org string) any {
		v, _ := s.Secret(must(s.Org(org)).ID, "key")
		return v
	}
	equal(t, []any{key("default"), key("acme")}, []any{"lent", nil})
	s.reopen()
	equal(t, key("default"), "stored")
}

func BenchmarkAuthenticate(b *testing.B) {
	s := newSite(b)
	_, text := s.member("default", "ann", Trigger)
	for b.Loop() {
		must(s.Authenticate(text, ""))
	}
}
