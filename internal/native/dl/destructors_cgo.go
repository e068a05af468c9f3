//go:build cgo

package dl

// runDestructors has nothing to do: the C toolchain linked this program, so exit runs them.
func runDestructors() {}
