package config

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/magiconair/properties"

	"github.com/weir/weir/internal/syntax"
)

// A property is one key=value line, of a .properties or a .env file.
type property struct {
	line    int
	key     string
	text    string
	quote   byte // that stood around text, or 0
	comment int  // where a # that may start a comment stands in text, or 0
	// typed is the value as written, if its backslashes were taken literally.
	typed string
}

const unclearComment = "has a # that could be part of it or start a comment; put the value in quotes"

var errOpenQuote = errors.New("a quote is not closed on its line; close it, or put the other kind of quotes around a value that starts with one")

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	lineBreak = lazily(`\r\n?|\n`)
	// A line is split only to look at how its value is typed; the library reads it.
	keyAndValue = lazily(`^(?:export\s+)?((?:\\.|[^\s=:\\])+)(?:\s*[=:]\s*|\s+)(.*)$`)
	// What Java writes. \n and \t are missing: they are far more often C:\new or C:\temp.
	javaEscaped   = lazily(`^(?:[^\\]|\\[\\:=#!" ]|\\u[0-9a-fA-F]{4})*$`)
	surrogatePair = lazily(`\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}`)
	quotedValue   = lazily(`^("(?:[^"\\]|\\.)*\\?"|'[^']*')(?:\s+#.*)?$`)
	commentStart  = lazily(`\s#`)
	// Indented, "abc=" is taken for the end of some base64.
	newProperty  = lazily(`^[\w.-]+\s*[=:]|^\s*(?:export\s+)?[\w.-]+\s*[=:]\s*[^=\s]`)
	propertyLine = lazily(`(?m)^(?:export\s+)?[\w.-]+\s*=`)
)

// hasProperties tells the format of a file whose name does not.
func hasProperties(data []byte) bool { return propertyLine().Match(syntax.Decode(data)) }

// parseProperties hands the library one line at a time, since it would
// otherwise drop a repeated key and keep no positions.
func parseProperties(path string, data []byte) ([]property, error) {
	var (
		found  []property
		faults []error
	)
	lines := lineBreak().Split(string(syntax.Decode(data)), -1)
	for i := 0; i < len(lines) && len(faults) < 20; i++ {
		number, line := i+1, strings.TrimSpace(lines[i])
		if line == "" || strings.IndexByte("#!;", line[0]) >= 0 {
			continue
		}
		var joined strings.Builder
		for i+1 < len(lines) && continues(line, lines[i+1]) {
			joined.WriteString(line[:len(line)-1])
			i++
			line = strings.TrimSpace(lines[i])
		}
		p, err := parseProperty(joined.String() + line)
		if p.line = number; err == nil {
			found = append(found, p)
			continue
		}
		faults = append(faults, fmt.Errorf("%s:%d: %w", path, number, err))
		if errors.Is(err, errOpenQuote) {
			break // the lines below may be the rest of a secret
		}
	}
	return found, errors.Join(faults...)
}

// continues tells a value that goes on below from one like D:\ that ends in a backslash.
func continues(line, next string) bool {
	rest, ok := strings.CutSuffix(line, `\`)
	trimmed := strings.TrimSpace(next)
	return ok && javaEscaped().MatchString(rest) && trimmed != "" && trimmed[0] != '#' && !newProperty().MatchString(next)
}

func parseProperty(line string) (property, error) {
	if !syntax.IsText([]byte(line)) {
		return property{}, errors.New("this line is not UTF-8 text; save the file as UTF-8")
	}
	parts := keyAndValue().FindStringSubmatch(line)
	if parts == nil { // not quoted, for it may be the rest of a password
		return property{}, errors.New("this line is not a key and a value; write key=value, with no [sections], or start a comment with #")
	}
	var p property
	key, written := parts[1], parts[2]
	if quoted := quotedValue().FindStringSubmatch(written); quoted != nil {
		written, p.quote = unquote(quoted[1])
	} else if strings.IndexAny(written, `"'`) == 0 && !strings.Contains(written[1:], written[:1]) {
		return p, errOpenQuote
	}
	if p.quote == '\'' || !javaEscaped().MatchString(written) {
		p.typed, written = written, strings.ReplaceAll(written, `\`, `\\`)
	}
	// The library would read each half of a pair as a character of its own.
	written = surrogatePair().ReplaceAllStringFunc(written, func(pair string) string {
		if pair == `\\` {
			return pair
		}
		character, _ := jsontext.AppendUnquote(nil, `"`+pair+`"`)
		return string(character)
	})
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	read, err := loader.LoadBytes([]byte(key + "=." + written))
	if err != nil || read.Len() != 1 {
		return p, errors.New("the key cannot be read; remove its backslashes")
	}
	p.key = read.Keys()[0]
	p.text = read.GetString(p.key, ".")[1:] // the dot kept the spaces that start a quoted value
	if at := commentStart().FindStringIndex(p.text); at != nil && p.quote == 0 && commentStart().MatchString(written) {
		p.comment = at[1] - 1
	}
	return p, nil
}

// unquote removes one pair of quotes that holds the whole text.
func unquote(text string) (inner string, quote byte) {
	if len(text) < 2 || text[0] != text[len(text)-1] || text[0] != '"' && text[0] != '\'' {
		return text, 0
	}
	return text[1 : len(text)-1], text[0]
}
