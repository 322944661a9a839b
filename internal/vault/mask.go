package vault

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir/weir/internal/fault"
	"github.com/weir/weir/internal/value"
)

// Hidden stands in for a secret.
const Hidden = "***"

// minMasked is the length below which masking would hide ordinary words and numbers.
const minMasked = 8

// Texts appends the texts in a secret's value that are long enough to be masked.
func Texts(texts []string, secret any) []string {
	switch v := secret.(type) {
	case []any:
		for _, item := range v {
			texts = Texts(texts, item)
		}
	case map[string]any:
		for _, member := range v {
			texts = Texts(texts, member)
		}
	default:
		if text, _ := value.Text(v); utf8.RuneCountInString(text) >= minMasked && !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

// A Mask hides secrets, as they are and in the encodings in which a downstream
// commonly echoes them. A nil Mask hides nothing.
type Mask struct{ forms []string }

// NewMask returns a mask for the given texts, or nil if there are none.
func NewMask(secrets []string) *Mask {
	var forms []string
	for _, secret := range secrets {
		// A secret read from a file often ends in a line break, which an echo lacks.
		for _, text := range Texts(nil, []any{secret, strings.TrimSpace(secret)}) {
			forms = append(append(forms, text, strings.ReplaceAll(text, " ", "+")), base64Forms(text)...)
		}
	}
	if len(forms) == 0 {
		return nil
	}
	slices.Sort(forms)
	return &Mask{slices.Compact(forms)}
}

// base64Forms returns the characters that depend on the secret alone, for each
// of the three places at which it can begin inside a longer encoded text.
func base64Forms(secret string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		for shift := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, shift), secret...))
			forms = append(forms, encoded[(shift*8+5)/6:(shift+len(secret))*8/6])
		}
	}
	return forms
}

// Text hides the secrets in a text.
func (m *Mask) Text(text string) string {
	if m == nil {
		return text
	}
	spans := m.find(text)
	for _, e := range escapings() {
		spans = append(spans, e.findUnder(text, m.find)...)
	}
	if len(spans) == 0 {
		return text
	}
	// Secrets that overlap are hidden as one, or the first would leave the other's tail.
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var masked strings.Builder
	shown := 0
	for _, s := range spans {
		if s.start >= shown {
			masked.WriteString(text[shown:s.start])
			masked.WriteString(Hidden)
		}
		shown = max(shown, s.end)
	}
	return masked.String() + text[shown:]
}

type span struct{ start, end int }

func (m *Mask) find(text string) (spans []span) {
	for _, form := range m.forms {
		for from := 0; ; from++ {
			i := strings.Index(text[from:], form)
			if i < 0 {
				break
			}
			from += i
			spans = append(spans, span{from, from + len(form)})
		}
	}
	return spans
}

// Fault hides the secrets in a fault, which may be nil.
func (m *Mask) Fault(f *fault.Fault) *fault.Fault {
	if m == nil || f == nil {
		return f
	}
	return &fault.Fault{Type: m.Text(f.Type), Status: f.Status, Title: m.Text(f.Title), Detail: m.Text(f.Detail), Instance: m.Text(f.Instance)}
}

// JSON hides the secrets in valid JSON, which may be empty.
func (m *Mask) JSON(text []byte) []byte {
	if m == nil || len(text) == 0 {
		return text
	}
	masked, err := value.Append(nil, m.value(value.Trusted(text).Value()), value.MaxSize)
	if err != nil {
		return value.Of(Hidden).Encoded()
	}
	return masked
}

func (m *Mask) value(v any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = m.value(item)
		}
		return items
	case map[string]any:
		members := make(map[string]any, len(v))
		for name, member := range v {
			members[m.Text(name)] = m.value(member)
		}
		return members
	}
	text, _ := value.Text(v)
	if masked := m.Text(text); masked != text {
		return masked
	}
	return v
}
