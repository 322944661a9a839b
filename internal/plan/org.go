package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/client"
	"github.com/weir/weir/internal/syntax"
)

const (
	maxName   = 63
	maxWeight = 1000
	// Every connection is compared with each entry.
	maxEgress = 1000
)

// CheckName refuses what cannot name a plan or an org, in a URL or a header.
func CheckName(what, name string) error {
	other := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	if name == "" || len(name) > maxName || other(rune(name[0])) ||
		strings.ContainsFunc(name, func(r rune) bool { return other(r) && !strings.ContainsRune("._-", r) }) {
		return fmt.Errorf("%.80q cannot name %s; use up to %d of a-z, A-Z, 0-9, '.', '_' and '-', beginning with a letter or digit", name, what, maxName)
	}
	return nil
}

// CheckCustom refuses what cannot name a custom plan.
func CheckCustom(name string) error {
	if builtin := strings.ToLower(name); Builtin[builtin] != nil {
		return fmt.Errorf("the plan %s is built in and cannot be changed; make a plan with another name and \"extends\": %q", builtin, builtin)
	}
	return CheckName("a plan", name)
}

// ParseOrg reads one org's settings, in JSON or YAML. It fills in the defaults,
// and spells egress as sorted CIDRs. The error is Mistakes.
func ParseOrg(text []byte) (client.OrgSpec, error) { return parse(text, (*reader).org) }

func (r *reader) org(n *syntax.Node) client.OrgSpec {
	found := r.fields(n, "an org", `{"plan": "trial"}`, "plan", "weight", "egress", "shell", "retention", "faultedRetention")
	spec := client.OrgSpec{Plan: r.planName(found["plan"]), Weight: 1}
	if v := found["weight"]; given(v) {
		var err error
		if spec.Weight, err = strconv.Atoi(strings.TrimSuffix(text(v), ".0")); err != nil || spec.Weight < 1 || spec.Weight > maxWeight {
			r.errorf(v, "weight is %.40q, but must be a whole number from 1 to %d", text(v), maxWeight)
		}
	}
	spec.Shell = r.flag("shell", found["shell"])
	if v := found["egress"]; given(v) {
		spec.Egress = r.egress(v)
	}
	spec.Retention, spec.FaultedRetention = r.keep("retention", found["retention"]), r.keep("faultedRetention", found["faultedRetention"])
	return spec
}

func (r *reader) flag(name string, n *syntax.Node) bool {
	if !given(n) {
		return false
	}
	i := slices.Index([]string{"false", "true", "no", "yes", "off", "on"}, strings.ToLower(text(n)))
	if i < 0 {
		r.errorf(n, "%s is %.40q, but must be true or false", name, text(n))
	}
	return i%2 == 1
}

func (r *reader) egress(n *syntax.Node) (cidrs []string) {
	items := n.Items
	if n.Kind != syntax.Array {
		items = []*syntax.Node{n}
	}
	if len(items) > maxEgress {
		r.errorf(n, "egress has %d entries, over the limit of %d; join them into wider CIDRs", len(items), maxEgress)
		return nil
	}
	for _, item := range items {
		entry := strings.TrimSpace(text(item))
		prefix, err := netip.ParsePrefix(entry)
		if addr, notAddr := netip.ParseAddr(entry); notAddr == nil {
			prefix, err = addr.Prefix(addr.BitLen())
		}
		if err != nil {
			r.errorf(item, "%.60q in egress is not a CIDR or an address; write one such as 10.2.0.0/16 or 10.2.0.7, not a host's name", entry)
			continue
		}
		// Addresses are compared in their IPv4 form.
		if prefix = prefix.Masked(); prefix.Addr().Is4In6() {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
		}
		cidrs = append(cidrs, prefix.String())
	}
	slices.Sort(cidrs)
	return slices.Compact(cidrs)
}
