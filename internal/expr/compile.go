package expr

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/itchyny/gojq"
)

// gojq's compiler is recursive, and quadratic in the nesting.
const (
	maxSource  = 256 << 10
	maxNesting = 10_000
)

// A CompileError says what is wrong with an expression.
type CompileError struct {
	// Offset is the byte of the source at which the fault starts, or -1.
	Offset  int
	Message string
}

func (e *CompileError) Error() string { return e.Message }

// Compile compiles bare jq that may use the named variables. Its error is a
// *CompileError.
func Compile(source string, vars []string) (*Expr, error) {
	query, err := parse(source)
	if err != nil {
		return nil, err
	}
	e := &Expr{source: source, memory: memoryLimit}
	readsHost := false
	noEnviron := gojq.WithEnvironLoader(func() []string { readsHost = true; return nil })
	// The compiler names each free variable that it meets in the syntax tree,
	// so one that is shadowed or inside a string is never taken for a use.
	for names := []string(nil); ; {
		if e.code, err = gojq.Compile(query, gojq.WithVariables(names), noEnviron); err == nil {
			break
		}
		name, missing := strings.CutPrefix(err.Error(), "variable not defined: $")
		if !missing || !slices.Contains(vars, name) {
			return nil, explain(source, vars, err)
		}
		names, e.vars = append(names, "$"+name), append(e.vars, name)
	}
	if readsHost {
		return nil, &CompileError{max(locate(source, "$ENV"), locate(source, "env")),
			"expressions cannot read the server's environment; pass the value as input or as a secret"}
	}
	for _, name := range []string{"halt", "halt_error", "modulemeta"} {
		if calls(e.code, name) {
			return nil, unavailable(source, name)
		}
	}
	instrument(e.code)
	e.direct = shorten(query, e.vars)
	return e, nil
}

func parse(source string) (*gojq.Query, error) {
	if len(source) > maxSource {
		return nil, &CompileError{-1, fmt.Sprintf("the expression is over the limit of %d KiB", maxSource>>10)}
	}
	query, err := gojq.Parse(source)
	if syntax, ok := errors.AsType[*gojq.ParseError](err); ok {
		message := strings.Replace(syntax.Error(), "EOF", "end of the expression", 1)
		if syntax.Token == "'" {
			message += "; jq's strings take double quotes"
		}
		return nil, &CompileError{max(0, syntax.Offset-len(syntax.Token)), message}
	}
	switch {
	case err != nil:
		return nil, &CompileError{-1, err.Error()}
	case len(query.Imports) > 0:
		return nil, &CompileError{0, "expressions cannot import modules; define the function with def"}
	case len(source) > maxNesting && !nestedWithin(reflect.ValueOf(query), maxNesting):
		return nil, &CompileError{-1, fmt.Sprintf("the expression nests or chains more than %d terms", maxNesting)}
	}
	return query, nil
}

func nestedWithin(node reflect.Value, levels int) bool {
	switch node.Kind() {
	case reflect.Pointer:
		return node.IsNil() || levels > 0 && nestedWithin(node.Elem(), levels-1)
	case reflect.Struct:
		for _, field := range node.Fields() {
			if !nestedWithin(field, levels) {
				return false
			}
		}
	case reflect.Slice:
		for i := range node.Len() {
			if !nestedWithin(node.Index(i), levels) {
				return false
			}
		}
	}
	return true
}

// hostFunctions are those of jq that reach outside the expression.
var hostFunctions = []string{
	"debug", "env", "halt", "halt_error", "input", "input_filename", "input_line_number", "inputs", "modulemeta", "stderr",
}

func explain(source string, vars []string, err error) *CompileError {
	cause, subject, _ := strings.Cut(err.Error(), ": ")
	switch cause {
	case "variable not defined":
		known := "no variables exist here"
		if len(vars) > 0 {
			known = "the variables here are $" + strings.Join(vars, ", $")
		}
		return &CompileError{locate(source, subject), fmt.Sprintf("unknown variable %s; %s", subject, known)}
	case "function not defined":
		name, _, _ := strings.Cut(subject, "/")
		if slices.Contains(hostFunctions, name) {
			return unavailable(source, name)
		}
		return &CompileError{locate(source, name), fmt.Sprintf("unknown function %s; %s", subject, suggest(name, vars))}
	case "input(s)/0 is not allowed":
		return &CompileError{max(locate(source, "input"), locate(source, "inputs")),
			"input and inputs are not available in workflows; the expression's input is ."}
	}
	return &CompileError{-1, err.Error()}
}

func unavailable(source, name string) *CompileError {
	return &CompileError{locate(source, name), name + " is not available in workflows, where an expression only computes a value"}
}

// suggest says what the author may have meant by a function that does not exist.
func suggest(name string, vars []string) string {
	if slices.Contains(vars, name) {
		return "the variable is written $" + name
	}
	var nearest []string
	best := min(2, len(name)/3)
	for _, builtin := range builtinNames() {
		other, _, _ := strings.Cut(builtin, "/")
		if slices.Contains(hostFunctions, other) {
			continue
		}
		switch distance := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other)); {
		case distance < best:
			best, nearest = distance, []string{builtin}
		case distance == best:
			nearest = append(nearest, builtin)
		}
	}
	if nearest == nil {
		return fmt.Sprintf("a field is written .%s and a string %q", name, name)
	}
	return "jq has " + strings.Join(nearest, ", ")
}

func builtinNames() (names []string) {
	list, _ := mustCompile("builtins").Run(nil).Next()
	for _, name := range list.([]any) {
		names = append(names, name.(string))
	}
	return names
}

// locate finds a name as a word of its own. gojq's tree has no positions.
func locate(source, name string) int {
	at := regexp.MustCompile(`(?:^|[^\w.$"])(` + regexp.QuoteMeta(name) + `)\b`).FindStringSubmatchIndex(source)
	if at == nil {
		return -1
	}
	return at[2]
}
