package config

import "net/url"

// CollectorForm says what IsCollector accepts.
const CollectorForm = "an http or https URL with no password or query, such as http://127.0.0.1:4318"

// IsCollector reports whether text can be the address of a collector of traces.
func IsCollector(text string) bool {
	u, err := url.Parse(text)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}
