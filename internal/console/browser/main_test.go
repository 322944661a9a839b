// Package browser tests the console in headless Chromium, on a real node.
package browser

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// patience is how long anything may take on a slow, busy machine.
const patience = time.Minute

// chromium is the one tab of all tests, or nil if there is none.
var chromium context.Context

func TestMain(m *testing.M) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		os.Exit(m.Run())
	}
	// The sandbox cannot be had as root or in most containers, and only our own pages are opened.
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.NoSandbox, chromedp.WSURLReadTimeout(patience))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	chromium, _ = chromedp.NewContext(allocator) // it ends with its allocator
	if err := chromedp.Do(chromium, chromedp.Navigate("about:blank")); err != nil {
		release()
		log.Fatal(err)
	}
	code := m.Run()
	release()
	os.Exit(code)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// eventually waits until a function has no complaint.
func eventually(t *testing.T, complaint func() string) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if last := complaint(); last == "" {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(last)
		}
	}
}

func unless(good bool, format string, args ...any) string {
	if good {
		return ""
	}
	return fmt.Sprintf(format, args...)
}
