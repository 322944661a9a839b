package syntax

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode removes a byte order mark, and turns the UTF-16 that one announces into UTF-8.
func Decode(data []byte) []byte {
	data, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders never fail
	return data
}
