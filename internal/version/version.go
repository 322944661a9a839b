// Package version names the build.
package version

import (
	"cmp"
	"runtime"
	"runtime/debug"
	"sync"
)

// release is set by the linker, in scripts/release.sh.
var release string

// A Build describes this binary. Only one built in a checkout knows its commit.
type Build struct {
	Version     string `json:"version"`
	Commit      string `json:"commit,omitempty"`
	CommittedAt string `json:"committedAt,omitempty"`
	Modified    bool   `json:"modified,omitempty"`
	Go          string `json:"go"`
	Platform    string `json:"platform"`
}

// Current is this build.
var Current = sync.OnceValue(func() Build {
	b := Build{Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok {
		if info.Main.Version != "(devel)" {
			b.Version = info.Main.Version
		}
		for _, s := range info.Settings {
			switch s.Key {
			case "vcs.revision":
				b.Commit = s.Value
			case "vcs.time":
				b.CommittedAt = s.Value
			case "vcs.modified":
				b.Modified = s.Value == "true"
			}
		}
	}
	b.Version = cmp.Or(release, b.Version, "devel")
	return b
})

// String is the release, or the module version, that the binary was built from.
func String() string { return Current().Version }
