// Package version names the build.
package version

import (
	"runtime/debug"
	"sync"
)

// String is the module version that the binary was built from.
var String = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
