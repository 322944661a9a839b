package workflow

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A secretUse is an expression that mentions $secrets.
type secretUse struct {
	node *node
	span span
}

func (c *compiler) declareSecret(n *node) string {
	name := literal(c, n, asGivenText)
	if strings.HasPrefix(name, "${") {
		c.errorf(n, "a secret's name cannot be an expression; write the name itself")
	}
	if !c.secrets[name] {
		c.secrets[name], c.def.Secrets = true, append(c.def.Secrets, name)
	}
	return name
}

var secretReference = regexp.MustCompile(`\$secrets?(?:\.([a-zA-Z_]\w*)|\.?\["([^"\\]+)"\]|\."([^"\\]+)")`)

// checkSecrets runs last, since an authentication anywhere may declare one. An
// undeclared secret would otherwise be a silent null.
func (c *compiler) checkSecrets() {
	slices.Sort(c.def.Secrets)
	if c.use.muddled {
		return
	}
	for _, use := range c.secretUses {
		text := use.span.text
		if len(c.secrets) == 0 {
			c.spanError(use.node, use.span.offset+max(strings.Index(text, "$secret"), 0),
				"$secrets is empty, since the workflow declares none; add the secret's name to use.secrets")
			continue
		}
		for _, at := range secretReference.FindAllStringIndex(text, -1) {
			match := secretReference.FindStringSubmatch(text[at[0]:at[1]])
			if name := cmp.Or(match[1:]...); !c.secrets[name] {
				c.spanError(use.node, use.span.offset+at[0], fmt.Sprintf("the secret %.80q is not declared; %s",
					name, c.advise(name, c.def.Secrets, "add it to use.secrets")))
				break
			}
		}
	}
}
