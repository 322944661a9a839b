//go:build !linux

package folder

import "os"

// openForWriting cannot tell here, so the settling time alone decides.
func openForWriting(*os.File) bool { return false }
