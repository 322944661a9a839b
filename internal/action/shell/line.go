package shell

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// tokens splits a command far enough to tell what the shell would expand from
// what it would not.
var tokens = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\s+|#[^\n]*|[;&|<>()]+|(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^\s;&|<>()])+`)
})

// expansions finds escapes, quotes and uses of the arguments.
var expansions = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)\\.|\$\{?[1-9@*#]|["']`)
})

var assignment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+=`) })

// withArguments returns the line for sh -c. The arguments are always its
// positional parameters, and a command that does not use them gets them appended.
func withArguments(command string, arguments bool) (string, error) {
	command = strings.ReplaceAll(command, "\r\n", "\n")
	end, open := 0, true // open: a word here would be taken for a command's name
	redirected := false
	for _, at := range tokens().FindAllStringIndex(command, -1) {
		token := command[at[0]:at[1]]
		switch {
		case token[0] == '#', strings.TrimSpace(token) == "":
			continue
		case strings.Contains(token, "<<") && token[0] == '<', usesArguments(token):
			return command, nil // nothing can follow a here-document
		}
		open = open || strings.Contains(command[end:at[0]], "\n")
		switch {
		case strings.ContainsAny(token[:1], ";&|<>()"):
			redirected = strings.ContainsAny(token, "<>")
			open = open || !redirected && !strings.HasSuffix(token, ")")
		case redirected:
			redirected = false
		case !assignment().MatchString(token):
			open = false
		}
		end = at[1]
	}
	switch {
	case end == 0:
		return "", errors.New("the command is empty")
	case !arguments:
		return command, nil
	case open || redirected:
		return "", errors.New(`the command does not end in a program that could take the arguments; write "$@" where they go`)
	}
	return command[:end] + ` "$@"`, nil
}

func usesArguments(word string) bool {
	quote := ""
	for _, found := range expansions().FindAllString(word, -1) {
		switch {
		case found[0] == '$' && quote != "'":
			return true
		case found == quote, quote == "'" && found == `\'`:
			quote = ""
		case quote == "" && len(found) == 1:
			quote = found
		}
	}
	return false
}
