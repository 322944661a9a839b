package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// A package may import only those on earlier lines, and its own subpackages.
var layers = [][]string{
	{"client", "value", "fault", "flow", "version", "vitals", "examples", "shared"},
	{"syntax", "expr", "vault", "fair", "problem"},
	{"config", "inputs", "cloudevent"},
	{"plan"},
	{"effect"},
	{"workflow", "action"},
	{"topic", "simulate"},
	{"interp", "store"},
	{"cluster"},
	{"directory"},
	{"catalog"},
	{"engine", "retention"},
	{"trigger", "telemetry"},
	{"node"},
	{"console"},
	{"api", "job", "demo", "conformance"},
	{"cli"},
}

// These decide, and leave time, concurrency and the outside to their callers.
var pure = []string{"flow", "interp", "workflow", "expr", "topic", "simulate", "plan"}

func layerOf(name string) int {
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, name) })
}

func packageOf(file string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(file, "internal/"), "/")
	return name
}

func sources(t *testing.T) map[string]*ast.File {
	files, root := map[string]*ast.File{}, os.DirFS("../..")
	for _, folder := range []string{"client", "internal"} {
		err := fs.WalkDir(root, folder, func(name string, _ fs.DirEntry, err error) error {
			if err == nil && path.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") {
				files[name], err = parser.ParseFile(token.NewFileSet(), "../../"+name, nil, 0)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return files
}

func TestImportsPointDownward(t *testing.T) {
	for name, file := range sources(t) {
		own := packageOf(name)
		if layerOf(own) < 0 {
			t.Errorf("give %s a layer", own)
		}
		for _, spec := range file.Imports {
			imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/weir/weir/")
			if other := packageOf(imported); ours && other != own && layerOf(other) >= layerOf(own) {
				t.Errorf("%s imports %s, which is not below it", name, imported)
			}
		}
	}
}

func TestPurePackagesHaveNoClockGoroutineOrIO(t *testing.T) {
	impure := []string{"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc", "time.NewTimer", "sync.Mutex", "sync.RWMutex", "http.Get", "http.Client"}
	for name, file := range sources(t) {
		if !slices.Contains(pure, packageOf(name)) {
			continue
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if _, ok := n.(*ast.GoStmt); ok {
				t.Errorf("%s starts a goroutine", name)
			}
			if selector, ok := n.(*ast.SelectorExpr); ok {
				if from, ok := selector.X.(*ast.Ident); ok && (slices.Contains([]string{"os", "net", "rand"}, from.Name) || slices.Contains(impure, from.Name+"."+selector.Sel.Name)) {
					t.Errorf("%s uses %s.%s", name, from.Name, selector.Sel.Name)
				}
			}
			return true
		})
	}
}
