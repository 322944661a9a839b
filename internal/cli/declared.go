package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/syntax"
)

// A bundle is the files that `weir apply` and `weir validate` were given.
type bundle struct {
	plan.Declared
	// declaring lists the files of plans, orgs and limits, and workflows the rest, not yet compiled.
	declaring []string
	workflows []definition

	report io.Writer
	failed map[string]bool
}

// readBundle reads files and folders, and reports every mistake that it meets.
func readBundle(report io.Writer, paths []string) *bundle {
	b := &bundle{report: report, failed: map[string]bool{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			b.read(path, true)
		} else if err := b.readFolder(path); err != nil {
			b.fail(path, err)
		}
	}
	return b
}

// readFolder passes over hidden entries, such as .git and .github.
func (b *bundle) readFolder(folder string) error {
	found := false
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		switch hidden := path != "." && strings.HasPrefix(entry.Name(), "."); {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case !hidden && err == nil && !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			found = b.read(filepath.Join(folder, path), false) || found
		}
		return err
	})
	if err == nil && !found {
		err = errors.New("it has no .yaml, .yml or .json file with a workflow, plans, orgs or limits")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}
	return nil
}

// read reports whether it took the file. One that was not named may be anything,
// such as an input or an OpenAPI document kept beside its workflow.
func (b *bundle) read(path string, named bool) bool {
	source, err := readSource(path)
	switch {
	case err != nil:
		b.fail(path, err)
	case slices.Contains(b.declaring, path):
	case plan.Declares(source):
		b.declaring = append(b.declaring, path)
		b.note(path, b.Read(path, source))
	case named || mayBeWorkflow(source):
		b.workflows = append(b.workflows, definition{path: path, source: source})
	default:
		fmt.Fprintf(b.report, "%s: skipped, since it has no document, plans, orgs or limits\n", printable(path, ""))
		return false
	}
	return true
}

// mayBeWorkflow includes what does not parse, so that its mistake is reported.
func mayBeWorkflow(source []byte) bool {
	root, err := syntax.Parse(source)
	return err != nil || root != nil && slices.ContainsFunc(root.Members, func(m syntax.Member) bool {
		return strings.EqualFold(m.Key.Text, "document") || strings.EqualFold(m.Key.Text, "do")
	})
}

func (b *bundle) fail(path string, err error) {
	b.failed[path] = true
	fmt.Fprintln(b.report, printable(err.Error(), ""))
}

func (b *bundle) note(path string, mistakes plan.Mistakes) {
	for _, m := range mistakes {
		b.fail(path, fmt.Errorf("%s:%d:%d: %s", path, m.Line, m.Column, m.Message))
	}
}

// checkReferences takes the names of the plans that exist outside the files.
func (b *bundle) checkReferences(others []string) {
	mistakes := b.Check(others)
	for _, path := range b.declaring {
		b.note(path, mistakes[path])
	}
}

// compile returns the valid workflows, and an error if any file of the bundle is invalid.
func (b *bundle) compile(limits *plan.Plan) (valid []definition, err error) {
	for _, d := range b.workflows {
		if d.compile(b.report, limits) {
			valid = append(valid, d)
		}
	}
	if len(b.failed) > 0 || len(valid) < len(b.workflows) {
		err = errReported
	}
	return valid, err
}
