package expr

import (
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestAnExpressionIsSharedWhereItsVariablesExistAndWhileItIsHeld(t *testing.T) {
	const source = "$item + 1"
	first, err := Share(source, []string{"item"})
	if second, _ := Share(source, []string{"index", "item"}); err != nil || second != first {
		t.Fatalf("it was compiled again (%v)", err)
	}
	if _, err := Share(source, []string{"index"}); err == nil || !strings.Contains(err.Error(), "unknown variable $item") {
		t.Errorf("without its variable: %v", err)
	}
	runtime.KeepAlive(first)
	for range 1000 {
		runtime.GC()
		if _, held := inUse.Load(source); !held {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Error("it is remembered though nothing holds it")
}
