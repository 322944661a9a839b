package workflow

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/weir/weir/internal/value"
)

func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	// A field of "." or $input in jq, or a variable of a URI template.
	topField   = pattern(`(?:[\s(\[{,|=<>+"]\.|\$input\.|[/=]\{)([A-Za-z_]\w*)`)
	inputField = pattern(`\$workflow\.input\.([A-Za-z_]\w*)`)
	// The context begins as the input.
	contextField = pattern(`\$context\.([A-Za-z_]\w*)`)
	// A field of anything, or a name in braces, which jq and JavaScript both take apart.
	anyField = pattern(`(?:\.|[{,]\s*)([A-Za-z_]\w*)`)
	// An expression that gives its input with more added.
	addsToInput = pattern(`^(?:\$\{)?\s*(?:\.|\$input)\s*[+*]`)
)

// Miscased finds a field of an input that the workflow reads in another letter
// case or with other separators, and would therefore take for null.
func (d *Definition) Miscased(input any) (given, read string, found bool) {
	whole := spell(d.Document)
	names := matches(inputField(), whole)
	if from := inputFrom(d.Document); from != nil {
		names = append(names, matches(topField(), spell(from))...)
	} else {
		if !strings.Contains(whole, `"export":`) {
			names = append(names, matches(contextField(), whole)...)
		}
		var r inputReaders
		r.body(d.Root)
		names = append(names, matches(topField(), spell(r.parts))...)
	}
	return miscased(input, names, whole)
}

// MiscasedRow is Miscased for a row of the table that a pickup gives as content.
func (d *Definition) MiscasedRow(row any) (given, read string, found bool) {
	whole := spell(d.Document)
	names := rowFields(spell(inputFrom(d.Document)))
	for _, t := range d.Tasks {
		switch loop := t.Body.(type) {
		case *Do, *Try, *Fork, *Listen:
		case *For:
			if over := spell(t.Document["for"]); strings.Contains(over, ".content") {
				item := regexp.MustCompile(`\$` + regexp.QuoteMeta(loop.Each) + `\.([A-Za-z_]\w*)`)
				names = slices.Concat(names, matches(topField(), over), matches(item, spell(t.Document)))
			}
		default:
			names = append(names, rowFields(spell(beforeOutput(t)))...)
		}
	}
	ofTheFile := []string{"name", "size", "modifiedAt", "sha256", "format", "content"}
	return miscased(row, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(ofTheFile, name) }), whole)
}

func rowFields(text string) []string {
	if !strings.Contains(text, ".content") {
		return nil
	}
	return matches(anyField(), text)
}

func miscased(input any, reads []string, definition string) (given, read string, found bool) {
	fields, _ := input.(map[string]any)
	absent := map[string]string{}
	for _, read := range slices.Backward(reads) {
		if _, present := fields[read]; !present && read[0] != '_' {
			absent[foldField(read)] = read
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if strings.IndexAny(name, "_@$") == 0 { // _id and @type are fields of their own
			continue
		}
		// A workflow that also has the given spelling means to take either.
		if read, ok := absent[foldField(name)]; ok && !strings.Contains(definition, "."+name) && !strings.Contains(definition, `\"`+name+`\"`) {
			return name, read, true
		}
	}
	return "", "", false
}

// foldField makes one of Host name, host_name and hostName.
func foldField(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// inputReaders collects the parts of a definition that see the run's input. Tasks
// after those see other data, whose fields may well have the same names.
type inputReaders struct{ parts []any }

// list, task and body report whether the input may still be the data afterwards.
func (r *inputReaders) list(tasks []*Task) bool {
	for _, t := range tasks {
		if !r.task(t) {
			return false
		}
	}
	return true
}

func (r *inputReaders) task(t *Task) bool {
	r.parts = append(r.parts, t.Document["if"])
	if from := inputFrom(t.Document); from != nil {
		r.parts = append(r.parts, from)
		return false
	}
	passes := r.body(t)
	if output, _ := t.Document["output"].(map[string]any); output["as"] != nil {
		as, _ := output["as"].(string)
		passes = strings.Contains(as, "$input") && addsToInput().MatchString(as)
	}
	// After a task that jumps, the next one is reached from elsewhere, as from a switch.
	return passes || t.Document["then"] != nil && t.Document["then"] != "continue" && r.switched()
}

func (r *inputReaders) switched() bool {
	return slices.ContainsFunc(r.parts, func(part any) bool {
		own, _ := part.(map[string]any)
		return own["switch"] != nil
	})
}

func (r *inputReaders) body(t *Task) bool {
	switch body := t.Body.(type) {
	case *Do:
		return r.list(body.Tasks)
	case *Try:
		return r.list(body.Tasks)
	case *Fork:
		for _, branch := range body.Branches {
			r.task(branch)
		}
		return false
	case *For:
		r.parts = append(r.parts, t.Document["for"])
		return r.list(body.Tasks)
	case *Listen:
		return false
	}
	r.parts = append(r.parts, beforeOutput(t))
	set, _ := t.Document["set"].(string)
	return t.Document["wait"] != nil || t.Document["switch"] != nil || addsToInput().MatchString(set)
}

func inputFrom(document map[string]any) any {
	input, _ := document["input"].(map[string]any)
	return input["from"]
}

func beforeOutput(t *Task) map[string]any {
	own := maps.Clone(t.Document)
	delete(own, "output")
	delete(own, "export")
	return own
}

func spell(part any) string { return string(value.Of(part).Encoded()) }

func matches(field *regexp.Regexp, text string) (names []string) {
	for _, match := range field.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}
