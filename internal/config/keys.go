package config

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// fold reduces a key to what all its spellings share, WEIR_SMTP_CA_FILE and
// smtp.caFile alike.
func fold(key string) string {
	return strings.TrimPrefix(strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-. ", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key), "weir")
}

func find(table []setting, key string) (setting, bool) {
	key = fold(key)
	for _, row := range table {
		if fold(row.key) == key {
			return row, true
		}
	}
	return setting{}, false
}

// isSection reports whether a profile could nest settings under key.
func isSection(table []setting, key string) bool {
	return slices.ContainsFunc(table, func(row setting) bool {
		return strings.HasPrefix(variableName(row.key), variableName(key)+"_")
	})
}

// nearest finds the setting that key is a misspelling, a part or an extension of.
func nearest(table []setting, key string) (best setting, found bool) {
	if key = fold(key); len(key) > 80 {
		return best, false
	}
	least := 0
	for _, row := range table {
		name := fold(row.key)
		distance := levenshtein.ComputeDistance(key, name)
		near := distance <= min(3, 1+len(name)/6) ||
			len(key) >= 6 && strings.Contains(name, key) ||
			strings.HasPrefix(key, name) && distance <= 4
		if near && (!found || distance < least) {
			best, least, found = row, distance, true
		}
	}
	return best, found
}

// variableName spells a key for the environment.
func variableName(key string) string {
	name := []rune("WEIR_")
	var last rune
	for _, r := range key {
		if unicode.IsUpper(r) && unicode.IsLower(last) {
			name = append(name, '_')
		}
		if last = r; r == '.' || r == '-' {
			r = '_'
		}
		name = append(name, unicode.ToUpper(r))
	}
	return string(name)
}
