package workflow_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/weir/weir/internal/workflow"
)

// A duration that parses is in range, and reads the same once spelt in seconds.
func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"PT30S", "p1y2m3w4dT5h6m7,5s", "PT0.000000001S", "P290Y", "P289YT9000H", "PT", "P1S", "-PT1S", "PT1e3S"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := workflow.ParseDuration(text)
		if err != nil {
			return
		}
		whole := d.Truncate(time.Second)
		if again, err := workflow.ParseDuration(fmt.Sprintf("PT%dS", whole/time.Second)); d < 0 || err != nil || again != whole {
			t.Fatalf("%v became %v, %v", d, again, err)
		}
	})
}
