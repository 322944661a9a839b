package workflow

import (
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/weir/weir/internal/expr"
	"github.com/weir/weir/internal/plan"
	"github.com/weir/weir/internal/syntax"
)

// A compiler goes on after a mistake, to find the others. What it builds from
// then on may have holes, and is thrown away.
type compiler struct {
	def *Definition

	errors      Errors
	reported    map[Error]bool
	mistakes    int // errors, with those that are repeats or over the limit
	comparisons int

	loose bool
	zone  *time.Location
	// vars are the variables in scope.
	vars []string
	// free is set within a reusable component: see component.
	free        *[]string
	expressions map[string]*expr.Expr
	secretUses  []secretUse
	secrets     map[string]bool

	use components
	// caller is the function or extension being compiled, if any.
	caller     *caller
	extensions []extension
	// main holds the tasks outside functions and extensions.
	main       []*Task
	nodes      map[*Task]*node
	parallel   []*Task
	limited    []limitedTask
	firstExtra *node // the first leaf over the plan's steps
	plan       *plan.Plan
	left       allowances
	schemas    map[*syntax.Node]Schema // aliases share one
}

// Compile is CompileFor the standard plan.
func Compile(source []byte) (*Definition, error) { return CompileFor(plan.Standard, source) }

// CompileFor reads a definition in YAML or JSON, within a plan's limits. It
// touches no network or file, and its error is an Errors.
func CompileFor(limits *plan.Plan, source []byte) (*Definition, error) {
	root, err := syntax.Parse(source)
	if invalid, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, Errors{{Line: invalid.Line, Column: invalid.Column, Message: invalid.Message}}
	}
	if root == nil {
		return nil, Errors{{Line: 1, Column: 1, Message: `the file is empty; a workflow needs "document" and "do"`}}
	}
	c := &compiler{
		def:         &Definition{Tasks: map[string]*Task{}},
		reported:    map[Error]bool{},
		plan:        limits,
		left:        fullAllowances,
		schemas:     map[*syntax.Node]Schema{},
		zone:        time.UTC,
		vars:        standardVars,
		expressions: map[string]*expr.Expr{},
		secrets:     map[string]bool{},
		nodes:       map[*Task]*node{},
	}
	c.workflow(&node{Node: root})
	if len(c.errors) > 0 {
		return nil, c.errors.sorted()
	}
	return c.def, nil
}

func (c *compiler) workflow(n *node) {
	if old := n.child("specVersion"); old != nil {
		c.keyErrorf(old, `Serverless Workflow 0.x is not supported; rewrite it for DSL 1.0, with "document" and "do"`)
		return
	}
	f := c.fields(n, "document", "input", "use", "do", "timeout", "output", "schedule", "evaluate")
	if !c.evaluate(f.get("evaluate")) {
		return
	}
	c.def.Document, _ = n.Value().(map[string]any)
	c.document(f.need("document"))
	c.components(f.get("use"))
	root := &Task{Name: c.def.Name, Kind: "do", Document: c.def.Document}
	c.def.Root, c.def.Tasks[""] = root, root
	c.common(root, f)
	root.Body = &Do{Tasks: c.sequence(f.need("do"))}
	c.def.Schedule = c.schedule(f.get("schedule"))

	c.checkLeaves()
	c.checkLimited()
	c.checkSecrets()
	c.checkRecursion()
	c.extend()
	c.checkParallel()
}

// evaluate reports whether the expressions can be read at all.
func (c *compiler) evaluate(n *node) bool {
	f := c.fields(n, "language", "mode")
	c.loose = c.choice(f.get("mode"), "strict", "loose") == 1
	if language, ok := c.text(f.get("language")); ok && !strings.EqualFold(language, "jq") {
		c.errorf(f.get("language"), "the expression language %.80q is not supported; use jq", language)
		return false
	}
	return true
}

func (c *compiler) document(n *node) {
	f := c.fields(n, "dsl", "namespace", "name", "version", "title", "summary", "tags", "metadata")
	if dsl := c.version(f.need("dsl")); dsl != nil && (dsl.Major() != 1 || dsl.Minor() > 1) {
		c.errorf(f.get("dsl"), "DSL %s is not supported; use 1.0.x or 1.1.0", dsl)
	}
	d := c.def
	d.Namespace, d.Name = literal(c, f.need("namespace"), asName), literal(c, f.need("name"), asName)
	if version := c.version(f.need("version")); version != nil {
		d.Version = version.Original()
	}
	d.Title, d.Summary = literal(c, f.get("title"), asText), literal(c, f.get("summary"), asText)
	c.entries(f.get("tags"))

	weir := c.weir(f.get("metadata"), "source", "timezone", "priority", "concurrency", "debounce", "expire")
	d.Source = computed(c, weir.get("source"), asText)
	c.admission(weir)
	if zone := literal(c, weir.get("timezone"), asZone); zone != nil {
		c.zone = zone
	}
}

// weir returns metadata.weir.
func (c *compiler) weir(metadata *node, known ...string) fields {
	var settings *node
	for _, entry := range c.entries(metadata) {
		if entry.name == "weir" {
			settings = entry
		} else if strings.EqualFold(entry.name, "weir") {
			c.keyErrorf(entry, `%s would be ignored; write "weir" in lower case`, entry.label())
		}
	}
	return c.fields(settings, known...)
}

var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9_.-]*$`)

func asName(v any) (string, error) {
	name, err := asText(v)
	if err == nil && (len(name) > 63 || !namePattern.MatchString(name)) {
		err = errors.New("is not a valid name; use up to 63 letters, digits and hyphens, such as order-pet")
	}
	return name, err
}

func (c *compiler) version(n *node) *semver.Version { return literal(c, n, asVersion) }

func asVersion(v any) (*semver.Version, error) {
	text, _ := v.(string)
	version, err := semver.StrictNewVersion(text)
	if err != nil {
		return nil, errors.New("is not a semantic version; give three numbers, such as 1.0.0")
	}
	return version, nil
}

// CompareVersions orders semantic versions, returning -1, 0 or 1. Only equal
// strings tie: versions of one precedence are ordered as text, and anything
// that is not a version comes before those that are.
func CompareVersions(a, b string) int {
	x, _ := asVersion(a)
	y, _ := asVersion(b)
	switch {
	case x == nil && y != nil:
		return -1
	case x != nil && y == nil:
		return 1
	case x != nil && !x.Equal(y):
		return x.Compare(y)
	}
	return strings.Compare(a, b)
}
