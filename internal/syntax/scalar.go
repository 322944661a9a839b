package syntax

import (
	"cmp"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/weir/weir/internal/value"
)

const quotedStyles = yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle | yaml.LiteralStyle | yaml.FoldedStyle

func isJSONTag(tag string) bool {
	return slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!merge"}, tag)
}

// resolve types a scalar by YAML 1.2's core schema. The library's own resolver
// also knows dates, 1_000 and octal 0123, and rounds long integers.
func resolve(n *Node, y *yaml.Node) error {
	text := y.Value
	n.setScalar(String, text, text)
	if tagged := y.Style&yaml.TaggedStyle != 0; tagged && y.Tag == "!!str" || !tagged && y.Style&quotedStyles != 0 {
		return nil
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		n.setScalar(Null, text, nil)
	case "true", "True", "TRUE":
		n.setScalar(Bool, text, true)
	case "false", "False", "FALSE":
		n.setScalar(Bool, text, false)
	case ".nan", ".NaN", ".NAN", ".inf", ".Inf", ".INF", "-.inf", "-.Inf", "-.INF", "+.inf", "+.Inf", "+.INF":
		return n.errorf("%s is not a JSON number; quote it to mean the text", text)
	default:
		if literal, ok := jsonNumber(text); ok {
			n.setScalar(Number, text, value.Number(literal))
		}
	}
	return nil
}

var (
	// A leading zero makes a code, such as a postcode, rather than a number.
	decimal = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\+|(-))?(0|[1-9][0-9]*)?(\.[0-9]*)?([eE][-+]?[0-9]+)?$`)
	})
	radix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^0(o[0-7]{1,256}|x[0-9a-fA-F]{1,256})$`) })
)

// jsonNumber respells a YAML number as JSON.
func jsonNumber(text string) (string, bool) {
	if strings.IndexByte("+-.0123456789", text[0]) < 0 {
		return "", false
	}
	if radix().MatchString(text) {
		n, ok := new(big.Int).SetString(text, 0)
		return n.String(), ok
	}
	parts := decimal().FindStringSubmatch(text)
	if parts == nil {
		return "", false
	}
	sign, whole, fraction, exponent := parts[1], parts[2], parts[3], parts[4]
	if whole == "" && len(fraction) < 2 {
		return "", false
	}
	if fraction == "." {
		fraction = ".0"
	}
	return sign + cmp.Or(whole, "0") + fraction + exponent, true
}
