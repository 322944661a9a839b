// Package examples holds the example files, so that `weir demo` has them outside the repository.
package examples

import "embed"

// Files are the definitions and the inputs, by their paths in this folder.
//
//go:embed *.yaml */*.yaml */*.json */*.csv
var Files embed.FS
