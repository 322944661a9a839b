package syntax

import (
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

func parseYAML(text string) (*Node, error) {
	// The library builds its whole tree before the nodes can be counted.
	if strings.Count(text, ",")+strings.Count(text, "- ")+strings.Count(text, "-\n") > maxNodes {
		return nil, &Error{1, 1, errTooMany.Error()}
	}
	limits := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if depth > MaxDepth {
			return errTooDeep
		}
		return nil
	}))
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(limits))
	if err != nil {
		return nil, explainYAML(text, err)
	}
	r := &yamlReader{at: startOf(text), anchors: map[*yaml.Node]*Node{}}
	var root *Node
	for {
		var document yaml.Node
		if err := loader.Load(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, explainYAML(text, err)
		}
		content := document.Content[0]
		if content.Kind == yaml.ScalarNode && content.Style == 0 && content.Value == "" {
			continue // a stray "---"
		}
		if root != nil {
			return nil, &Error{document.Line, document.Column, "a second document starts here; keep one document in a file"}
		}
		if root, err = r.read(content, 1); err != nil {
			return nil, err
		}
	}
}

func explainYAML(text string, err error) error {
	load, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{1, 1, "invalid YAML: " + err.Error()}
	}
	mark, message := load.Mark, load.Message
	if mark.Line == 0 { // the reader knows only the byte
		at := startOf(text)
		at.leave(len(text) - mark.Index)
		mark.Line, mark.Column = at.line, at.column
	}
	at := startOf(text)
	at.seek(mark.Line, 1)
	line, _, _ := strings.Cut(at.rest, "\n")
	advice := "check the indentation, brackets and quotes here and just above"
	switch {
	case strings.Contains(message, errTooDeep.Error()):
		return &Error{mark.Line, max(mark.Column, 1), errTooDeep.Error()}
	case strings.Contains(message, "unknown anchor"):
		advice = "define the anchor above, or quote a value that starts with *"
	case strings.Contains(message, "control characters"):
		advice = "remove the invisible character"
	case strings.HasPrefix(line, "```"):
		advice = "remove the Markdown fence"
	case strings.Contains(text[:len(text)-len(at.rest)+len(line)], "\u00a0"):
		advice = "check the indentation, and replace the no-break spaces on or above this line with plain ones"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		advice = "indent with spaces, not tabs"
	case strings.Contains(message, "end of stream") && load.ContextMark.Line > 0:
		mark, advice = load.ContextMark, "close the quote that opens here"
	case strings.Contains(message, "escape"):
		advice = "write a value that has backslashes in single quotes"
	case strings.Contains(line, "${"):
		advice = "put the whole expression in single quotes"
	case strings.Contains(message, "mapping values"):
		advice = `check the indentation, and quote a value that contains ": "`
	}
	return &Error{mark.Line, max(mark.Column, 1), "invalid YAML: " + message + "; " + advice}
}

type yamlReader struct {
	at      cursor
	anchors map[*yaml.Node]*Node // only those that are complete
	aliased int                  // the size that aliases have added
	nodes   int
}

func (r *yamlReader) read(y *yaml.Node, depth int) (*Node, error) {
	r.at.seek(y.Line, y.Column)
	n := &Node{Line: y.Line, Column: y.Column, written: r.at.rest}
	var err error
	switch r.nodes++; {
	case r.nodes > maxNodes:
		err = n.errorf("%v", errTooMany)
	case y.Kind == yaml.AliasNode:
		return r.alias(n, y, depth)
	case y.Style&yaml.TaggedStyle != 0 && !isJSONTag(y.Tag):
		err = n.errorf("the tag %.80s is not supported; remove it, or quote a value that starts with !", y.Tag)
	case y.Kind == yaml.ScalarNode:
		err = resolve(n, y)
	case depth > MaxDepth:
		err = n.errorf("%v", errTooDeep)
	case y.Kind == yaml.SequenceNode:
		err = r.sequence(n, y, depth)
	default:
		err = r.mapping(n, y, depth)
	}
	if y.Anchor != "" {
		r.anchors[y] = n
	}
	return n, err
}

func (r *yamlReader) alias(at *Node, y *yaml.Node, depth int) (*Node, error) {
	target := r.anchors[y.Alias]
	if target == nil {
		return nil, at.errorf("the alias *%.80s is inside its own anchor; a value cannot contain itself", y.Value)
	}
	if r.aliased += target.size; r.aliased > MaxSize {
		return nil, at.errorf("aliases expand to more than %d MiB; repeat less", MaxSize>>20)
	}
	if depth+target.height-1 > MaxDepth {
		return nil, at.errorf("%v", errTooDeep)
	}
	return target, nil
}

func (r *yamlReader) sequence(n *Node, y *yaml.Node, depth int) (err error) {
	items := make([]*Node, len(y.Content))
	for i, item := range y.Content {
		if items[i], err = r.read(item, depth+1); err != nil {
			return err
		}
	}
	n.setItems(items)
	return nil
}

func (r *yamlReader) mapping(n *Node, y *yaml.Node, depth int) error {
	members := make([]Member, 0, len(y.Content)/2)
	var merged []Member
	for i := 0; i < len(y.Content); i += 2 {
		key, err := r.read(y.Content[i], depth+1)
		if err != nil {
			return err
		}
		if key.Kind == Array || key.Kind == Object {
			return key.errorf("a key is a list or an object here; quote a value that starts with { or [")
		}
		v, err := r.read(y.Content[i+1], depth+1)
		if err != nil {
			return err
		}
		if key.Text != "<<" || y.Content[i].Style&quotedStyles != 0 {
			members = append(members, Member{key, v})
			continue
		}
		sources := v.Items
		if v.Kind != Array {
			sources = []*Node{v}
		}
		for _, source := range sources {
			if source.Kind != Object {
				return key.errorf("<< cannot merge this value; give it an object or a list of objects")
			}
			merged = append(merged, source.Members...)
		}
	}
	return n.setMembers(merge(members, merged))
}

// merge adds the merged members whose names are still free.
func merge(own, merged []Member) []Member {
	if len(merged) == 0 {
		return own
	}
	taken := make(map[string]bool, len(own)+len(merged))
	for _, m := range own {
		taken[m.Key.Text] = true
	}
	for _, m := range merged {
		if !taken[m.Key.Text] {
			own, taken[m.Key.Text] = append(own, m), true
		}
	}
	return own
}
