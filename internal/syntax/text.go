package syntax

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Every file and body that users bring becomes text here, and nowhere else.

func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode removes a byte order mark, and turns the UTF-16 that one announces into
// UTF-8. The result may be data itself.
func Decode(data []byte) []byte {
	if len(data) == 0 || data[0] < utf8.RuneSelf { // no mark, so no copy
		return data
	}
	data, _, _ = transform.Bytes(decoder(), data) // these decoders never fail
	return data
}

// Decoding is Decode for a stream.
func Decoding(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }

// IsText reports whether decoded data is UTF-8 without the zero bytes that
// binary files and unmarked UTF-16 have.
func IsText(data []byte) bool { return utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 }

// NotTextAt is the offset of the first byte for which IsText is false, or -1.
func NotTextAt(data []byte) int {
	if IsText(data) {
		return -1
	}
	for at := 0; ; {
		r, size := utf8.DecodeRune(data[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return at
		}
		at += size
	}
}
