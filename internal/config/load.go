package config

import (
	"errors"
	"fmt"
	"strings"
)

// A Flag is a setting given on the command line.
type Flag struct {
	Name  string // as typed, such as "--rate"
	Key   string
	Value string
}

// An assignment is one key and its value, as a source has them.
type assignment struct {
	place string // for errors: "weir.yaml:3", "flag --rate"
	key   string
	text  string
	// raw text comes from a variable or flag, where quotes and spaces may be strays.
	raw bool
	// unclear says why the text cannot be taken as one value, if so.
	unclear string
	// comment is where a # that may start a comment stands in text, or 0.
	comment int
}

type loader struct {
	settings *Settings
	table    []setting
	faults   []error
}

// Load applies the defaults, the files in order, the WEIR_ variables of environ
// and the flags, each over the ones before. Its error has a line for every
// fault, and never holds a secret.
func Load(files []string, environ []string, flags []Flag) (*Settings, error) {
	s := &Settings{origins: map[string]string{}}
	l := &loader{settings: s, table: s.table()}
	for _, row := range l.table {
		if row.initial != "" {
			row.field.set(row.initial)
		}
	}
	for _, path := range files {
		assignments, err := readSettings(path)
		if err != nil {
			l.faults = append(l.faults, err)
		}
		l.apply(assignments, "file "+path)
	}
	l.apply(l.variables(environ), "")
	for _, f := range flags {
		l.apply([]assignment{{place: "flag " + f.Name, key: f.Key, text: f.Value, raw: true}}, "")
	}
	if err := errors.Join(l.faults...); err != nil {
		return nil, err
	}
	return s, nil
}

// variables picks the settings out of the environment. It is shared with other
// programs, so an unknown name is at most a warning.
func (l *loader) variables(environ []string) []assignment {
	var found []assignment
	for _, variable := range environ {
		name, text, _ := strings.Cut(variable, "=")
		upper := strings.ToUpper(name)
		if !strings.HasPrefix(upper, "WEIR_") || strings.TrimSpace(text) == "" ||
			upper == "WEIR_URL" || upper == "WEIR_TOKEN" || upper == "WEIR_CA_FILE" || strings.HasPrefix(upper, "WEIR_SECRET_") {
			continue
		}
		if row, ok := find(l.table, name); ok {
			found = append(found, assignment{place: "environment " + name, key: row.key, text: text, raw: true})
		} else if row, ok := nearest(l.table, name); ok {
			l.settings.Warnings = append(l.settings.Warnings,
				fmt.Sprintf("%s is not a setting and is ignored; did you mean %s?", name, variableName(row.key)))
		}
	}
	return found
}

// apply takes the assignments of one source, which must agree with each other.
// Without an origin, each is known by its place.
func (l *loader) apply(assignments []assignment, origin string) {
	places := map[string]string{}
	for _, a := range assignments {
		row, ok := find(l.table, a.key)
		if !ok {
			l.unknown(a)
			continue
		}
		before := row.field.get()
		if err := row.assign(a); err != nil {
			l.faults = append(l.faults, fmt.Errorf("%s: %s %w", a.place, row.key, err))
			delete(places, row.key)
			continue
		}
		if first, twice := places[row.key]; twice && before != row.field.get() {
			l.faults = append(l.faults, fmt.Errorf("%s: %s is also set, to another value, in %s; keep one of the two", a.place, row.key, first))
		}
		places[row.key] = a.place
		if l.settings.origins[row.key] = origin; origin == "" {
			l.settings.origins[row.key] = a.place
		}
	}
}

func (l *loader) unknown(a assignment) {
	if a.text == "" && a.unclear == "" && isSection(l.table, a.key) {
		return // "smtp:" with everything below it commented out
	}
	// A slip can turn a secret into a key: "password:abc" in YAML, or base64
	// with its = on a line of its own.
	key := a.key[:strings.IndexAny(a.key+":", ":=")]
	name, advice := fmt.Sprintf("%.80q", key), "docs/settings.md lists them all"
	switch row, near := nearest(l.table, key); {
	case key != a.key:
		name, advice = fmt.Sprintf("%.80q", key+"..."), `write "key: value", with a space after the colon`
	case near:
		advice = "did you mean " + row.key + "?"
	case strings.Trim(a.text, "=") == "" && len(key) >= 16 && !strings.ContainsAny(key, "._"):
		name, advice = "this line", "keep a value on the line of its key"
	}
	l.faults = append(l.faults, fmt.Errorf("%s: %s is not a setting; %s", a.place, name, advice))
}

// assign sets the field. Its error continues a sentence that starts with the key.
func (row setting) assign(a assignment) error {
	text := a.text
	switch {
	case a.unclear != "":
		return fmt.Errorf("is %s, but must be %s", a.unclear, row.field.allowed)
	case a.comment > 0 && row.field.exact:
		return errors.New(unclearComment)
	case a.comment > 0:
		text = strings.TrimSpace(text[:a.comment])
	case a.raw && !row.field.exact:
		text, _ = unquote(strings.TrimSpace(text))
	}
	switch {
	case text == "" && row.initial == "":
		row.field.clear()
	case row.field.set(text):
	case text == "":
		return fmt.Errorf("is empty, but must be %s", row.field.allowed)
	case row.secret || strings.Contains(text, "@"): // as in smtp://user:password@host
		return fmt.Errorf("must be %s", row.field.allowed)
	default:
		return fmt.Errorf("is %.80q, but must be %s", text, row.field.allowed)
	}
	return nil
}
