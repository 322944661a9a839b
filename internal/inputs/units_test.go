package inputs

import (
	"strings"
	"testing"
)

func TestARowOfUnitsIsNotAnInput(t *testing.T) {
	for text, isUnits := range map[string]bool{
		"host,load,disk\n,%,GB\nweb,3,20\n":          true,
		"host;speed\nUnit;km/h\n\nweb;3,5\n":         true,
		"mass,price\n\"(stone)\",\"€\"\n\"3\",\"2\"": true,
		"size\nm\nl\n":             false,
		"size,count\nm,3\nl,4\n":   false,
		"host,load\nweb,-\ndb,3\n": false,
		"host,load\n,%\n":          false,
		"a,b\n1,2\n-,-\n3,4\n":     false,
	} {
		r, rows := NewReader(strings.NewReader(text), "a.csv"), 0
		_, err := r.Next()
		for ; err == nil; _, err = r.Next() {
			rows++
		}
		if isUnits != strings.HasPrefix(err.Error(), "a.csv:2: this looks like a row of units") || !isUnits && rows != strings.Count(text, "\n")-1 {
			t.Errorf("%q gave %d rows and %v", text, rows, err)
		}
	}
}
