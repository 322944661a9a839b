package fault

import (
	"encoding/hex"
	"maps"
	"testing"

	"github.com/fxamacker/cbor/v2"
)

func TestSameType(t *testing.T) {
	for uri, want := range map[string]bool{
		"timeout": true,
		"runtime": false,
		"https://open-workflow-specification.org/spec/1.0.0/errors/timeout": true,
		"https://open-workflow-specification.org/dsl/errors/types/timeout":  true,
		"https://serverlessworkflow.io/spec/1.0.0/errors/timeout":           true,
		"https://serverlessworkflow.io/dsl/errors/types/timeout":            true,
		"https://serverlessworkflow.io/spec/1.0.0/errors/runtime":           false,
		"https://serverlessworkflow.io.test/spec/1.0.0/errors/timeout":      false,
	} {
		if SameType(uri, Timeout.Type()) != want || SameType(Timeout.Type(), uri) != want {
			t.Errorf("%s: want %v", uri, want)
		}
	}
}

func TestSpellings(t *testing.T) {
	bare := &Fault{Type: "t", Status: 1, Instance: "/"}
	if got := bare.Error() + " | " + Timeout.New("after %ds", 5).Error(); got != "/: t | Timeout: after 5s" {
		t.Errorf("got %s", got)
	}
	if got := bare.Value(); !maps.Equal(got, map[string]any{"type": "t", "status": 1, "instance": "/"}) {
		t.Errorf("got %v", got)
	}
	if stored, err := cbor.Marshal(Fault{"t", 1, "a", "b", "/"}); hex.EncodeToString(stored) != "a5016174020103616104616205612f" {
		t.Errorf("the stored format has changed: %x, %v", stored, err)
	}
}
