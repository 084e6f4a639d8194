//go:build amd64 || arm64

package sim

import "unsafe"

// prefetch asks for the lines that hold some bytes. It never faults, and does not wait.
//
//go:noescape
func prefetch(p unsafe.Pointer, bytes uintptr)
