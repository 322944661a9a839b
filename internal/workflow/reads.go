package workflow

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/value"
)

// A field of "." in jq, or a variable of a URI template.
var topField = regexp.MustCompile(`(?:[\s(\[{,|=<>+"]\.|[/=]\{)([A-Za-z_]\w*)`)

// Miscased finds a field of an input that the workflow begins by reading in
// another letter case, and would therefore take for null.
func (d *Definition) Miscased(input any) (given, read string, found bool) {
	fields, _ := input.(map[string]any)
	names := slices.Sorted(maps.Keys(fields))
	text := string(value.Of(d.firstToRead()).Encoded())
	for _, match := range topField.FindAllStringSubmatch(text, -1) {
		if _, present := fields[match[1]]; present {
			continue
		}
		for _, name := range names {
			// A workflow that also has the given spelling means to take either.
			if strings.EqualFold(name, match[1]) && !strings.Contains(text, "."+name) {
				return name, match[1], true
			}
		}
	}
	return "", "", false
}

// firstToRead returns the part of the definition that is sure to see the run's
// input. Later tasks see other data, whose fields may well have the same names.
func (d *Definition) firstToRead() any {
	for task, document := d.Root, d.Document; ; document = task.Document {
		if input, ok := document["input"].(map[string]any); ok && input["from"] != nil {
			return input["from"]
		}
		var tasks []*Task
		switch body := task.Body.(type) {
		case *Do:
			tasks = body.Tasks
		case *Try:
			tasks = body.Tasks
		case *For, *Fork, *Listen:
			return document["for"]
		default:
			own := maps.Clone(document)
			delete(own, "output")
			delete(own, "export")
			return own
		}
		if len(tasks) == 0 {
			return nil
		}
		task = tasks[0]
	}
}
