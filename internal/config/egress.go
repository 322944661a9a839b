package config

import (
	"crypto/x509"
	"net/url"
	"strings"
)

// Egress says how workflows' HTTP calls leave a company's network.
type Egress struct {
	Proxy        *url.URL
	ProxyDomains []string
	Roots        *x509.CertPool // nil for the system's alone
	caFile       string
}

func proxy(to **url.URL) field {
	return bind(to, "a URL such as http://proxy:3128, with USER:PASSWORD@ if it needs them", func(text string) (*url.URL, bool) {
		u, err := url.Parse(text)
		return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && strings.Trim(u.Path, "/") == ""
	}).shown(func() string {
		if *to == nil {
			return ""
		}
		return (*to).String()
	})
}

// domains also takes the spellings that NO_PROXY has taught people: .example.com and *.example.com.
func domains(to *[]string) field {
	return bind(to, "domains such as example.com, with commas between them", func(text string) (names []string, ok bool) {
		for name := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return strings.ContainsRune(",; ", r) }) {
			if name = strings.TrimLeft(name, "*."); !domainName().MatchString(name) {
				return nil, false
			}
			names = append(names, name)
		}
		return names, true
	}).shown(func() string { return strings.Join(*to, ",") })
}

// The last label has a letter first, so that no address ends in a domain.
var domainName = lazily(`^(?:[a-z0-9_-]+\.)+[a-z][a-z0-9-]*$`)

func (e *Egress) authorities() field {
	f := checked(&e.caFile, "a readable file of PEM certificates", func(path string) bool {
		var err error
		if e.Roots, err = x509.SystemCertPool(); err != nil {
			e.Roots = x509.NewCertPool()
		}
		return ReadAuthorities(e.Roots, path) == nil
	})
	f.clear = func() { e.caFile, e.Roots = "", nil }
	return f
}
