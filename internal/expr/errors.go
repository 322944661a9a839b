package expr

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/weir/weir/internal/value"
)

// gojq's errors show the first bytes of the values involved. Secrets are masked
// by exact match, which a part of one would escape, so ours name types only.

// maxRaised is the longest value of error(x) that a message shows. A longer one
// is left out whole, since cutting it could also cut a secret.
const maxRaised = 4096

// uncaught words the error that ended an evaluation.
func uncaught(err error) error {
	raised, ok := errors.AsType[gojq.ValueError](err)
	if !ok {
		return errors.New(withoutPreview(err.Error()))
	}
	v := raised.Value()
	if text, ok := v.(string); ok && len(text) <= maxRaised {
		return errors.New("error: " + text)
	}
	if text, err := value.Append(nil, v, maxRaised); err == nil {
		return errors.New("error: " + string(text))
	}
	return fmt.Errorf("error: %s of more than %d bytes", value.Kind(v), maxRaised)
}

func internalError(cause any) error {
	if err, ok := cause.(runtime.Error); ok {
		return fmt.Errorf("jq failed internally: %w", err)
	}
	return fmt.Errorf("jq failed internally with %T", cause) // its text may quote a value
}

// withoutPreview cleans the messages that the machine itself makes, which end
// in "type (preview)".
func withoutPreview(message string) string {
	for _, start := range []string{
		"expected an object but got: ", "expected an array but got: ", "cannot iterate over: ",
		"expected a string for object key but got: ", "invalid path against: ", "invalid path on iterating against: ",
	} {
		if strings.HasPrefix(message, start) {
			message, _, _ = strings.Cut(message, " (")
			break
		}
	}
	return message
}

// A complaint is an error of a native that is known to show no value.
type complaint string

func (c complaint) Error() string { return string(c) }

// withoutValues rewords the error of a native.
func withoutValues(err error) error {
	kind := reflect.TypeOf(err)
	if kind.Kind() != reflect.Pointer {
		return err
	}
	field := func(name string) any { return errorField(err, name).Interface() }
	switch name := kind.Elem().Name(); {
	case name == "exitCodeError", name == "breakError":
		return err
	case name == "binopTypeError":
		return complaint(fmt.Sprintf("cannot %s: %s and %s", field("name"), gojq.TypeOf(field("l")), gojq.TypeOf(field("r"))))
	case name == "zeroDivisionError", name == "zeroModuloError":
		return complaint("cannot divide by zero")
	case strings.HasPrefix(name, "func"):
		return misapplied(err, field("name").(string))
	}
	// Taking the value out first spares gojq reading through it.
	got := ""
	if field := errorField(err, "v"); field.Kind() == reflect.Interface {
		got = ": " + gojq.TypeOf(field.Interface())
		field.SetZero()
	}
	cause, _, _ := strings.Cut(err.Error(), ": ")
	return complaint(cause + got)
}

func misapplied(err error, function string) error {
	var args []string
	for _, name := range []string{"w", "x"} {
		if arg := errorField(err, name); arg.IsValid() {
			args = append(args, gojq.TypeOf(arg.Interface()))
		}
	}
	if args != nil {
		function += "(" + strings.Join(args, "; ") + ")"
	}
	input := gojq.TypeOf(errorField(err, "v").Interface())
	message := function + " cannot be applied to: " + input
	switch inner := errorField(err, "err"); {
	case !inner.IsValid():
	case strings.HasPrefix(inner.Elem().Type().String(), "*gojq."):
		message += ": " + withoutValues(inner.Interface().(error)).Error()
	default: // the error of a parser, which quotes its input
		message = function + " cannot parse the " + input
	}
	return complaint(message)
}
