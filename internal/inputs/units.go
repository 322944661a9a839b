package inputs

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// holdsUnits finds the row that some tables have below their header: nothing
// but units, each above a number. It looks ahead only after such a row, so a
// pipe's first input is not held back.
func (t *table) holdsUnits() bool {
	var columns []int
	for i := range t.row.width {
		switch cell := strings.ToLower(string(t.row.cell(i))); {
		case cell == "", i == 0 && strings.TrimRight(cell, "s:") == "unit":
		case !isUnit(cell):
			return false
		default:
			columns = append(columns, i)
		}
	}
	if columns == nil {
		return false
	}
	defer t.seek(t.offset())
	var below row
	if t.readFilledRow(&below, t.separator) != nil {
		return false
	}
	return slices.ContainsFunc(columns, func(i int) bool {
		return i < below.width && bytes.IndexFunc(bytes.TrimLeft(below.cell(i), "+-.$€£¥ "), unicode.IsDigit) == 0
	})
}

// isUnit takes a word in brackets, a sign such as % or €, and common units alone or as in km/h.
func isUnit(cell string) bool {
	if ends := cell[:1] + cell[len(cell)-1:]; ends == "()" || ends == "[]" {
		return len(cell) <= 20 && !strings.ContainsAny(cell[1:2], `0123456789"{]`)
	}
	for part := range strings.SplitSeq(cell, "/") {
		isSign := strings.TrimFunc(part, func(r rune) bool { return unicode.Is(unicode.Sc, r) || strings.ContainsRune("%‰°#-–", r) }) == ""
		if !isSign && !strings.Contains(units, " "+part+" ") {
			return false
		}
	}
	return true
}

const units = " ns us µs ms s sec secs seconds min mins minutes h hr hrs hours d days weeks years" +
	" mm cm m km in ft mi m2 m² m3 m³ mg g kg t lb lbs oz ml l °c °f k pa kpa hpa bar psi mph rpm" +
	" hz khz mhz ghz v mv kv ma w kw mw wh kwh mwh db dbm bytes kb mb gb tb kib mib gib tib bps kbps mbps gbps" +
	" usd eur gbp jpy cny chf pcs units count percent "
