package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/weir/weir/internal/syntax"
)

// maxKeys keeps a wrong file, or aliases, from giving errors by the million.
const maxKeys = 10_000

// A file is a profile in YAML or JSON, or else a list of properties.
type file struct {
	path       string
	profile    []syntax.Member
	properties []property
}

// readFile may return an error together with the properties that it could read.
func readFile(path string) (file, error) {
	f := file{path: path}
	data, err := readAtMost(path, syntax.MaxSize)
	if err != nil {
		return f, fmt.Errorf("%s: %w", path, err)
	}
	ext := strings.ToLower(filepath.Ext(path))
	profile := ext == ".yaml" || ext == ".yml" || ext == ".json"
	if profile || ext != ".properties" && ext != ".env" && !hasProperties(data) {
		root, err := syntax.Parse(data)
		switch {
		case err == nil && root == nil:
			return f, nil
		case err == nil && root.Kind == syntax.Object:
			f.profile = root.Members
			return f, nil
		case err != nil:
			return f, fmt.Errorf("%s:%w", path, withoutValues(err))
		default:
			return f, fmt.Errorf("%s:%d: this is not a set of keys and values; write \"key: value\" on each line, or name the file .properties for key=value", path, root.Line)
		}
	}
	f.properties, err = parseProperties(path, data)
	return f, err
}

func readAtMost(path string, limit int) ([]byte, error) {
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, int64(limit)+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	}
	if len(data) > limit {
		return nil, fmt.Errorf("the file is over the limit of %d MiB; is it the right one?", limit>>20)
	}
	return data, err
}

var quotation = lazily("'.*'|\".*\"|`.*`|[!*]\\S+")

// withoutValues blanks what an error quotes from the file, as one about a
// password that starts with * or ! does.
func withoutValues(err error) error {
	wrong, ok := errors.AsType[*syntax.Error](err)
	if !ok || strings.HasPrefix(wrong.Message, "the key ") {
		return err
	}
	advice := max(strings.LastIndex(wrong.Message, "; "), 0)
	cause := quotation().ReplaceAllString(wrong.Message[:advice], "...")
	return &syntax.Error{Line: wrong.Line, Column: wrong.Column, Message: cause + wrong.Message[advice:]}
}

func (f file) place(line int) string { return fmt.Sprintf("%s:%d", f.path, line) }

func readSettings(path string) ([]assignment, error) {
	f, err := readFile(path)
	found := f.flatten(nil, "", f.profile)
	for _, p := range f.properties {
		found = append(found, assignment{place: f.place(p.line), key: p.key, text: p.text, comment: p.comment})
	}
	if len(found) > maxKeys {
		return nil, fmt.Errorf("%s: the file has more than %d keys; is it the right one?", path, maxKeys)
	}
	return found, err
}

// flatten joins nested keys with dots. Scalars keep their spelling, so that a
// password of 007 or 1e3 is not changed by being read as a number.
func (f file) flatten(found []assignment, prefix string, members []syntax.Member) []assignment {
	for _, m := range members {
		if len(found) > maxKeys {
			break
		}
		a := assignment{place: f.place(m.Key.Line), key: fmt.Sprintf("%.200s", prefix+m.Key.Text)}
		switch m.Value.Kind {
		case syntax.Object:
			if len(m.Value.Members) > 0 {
				found = f.flatten(found, a.key+".", m.Value.Members)
				continue
			}
		case syntax.Array:
			a.unclear = "a list"
		case syntax.Null:
		default:
			a.text = m.Value.Text
		}
		found = append(found, a)
	}
	return found
}
