//go:build !cgo && !android

package e2e

// The tests of the Play build start this binary through glibc's loader, which takes only a dynamic program.
// Without cgo, naming a library makes it one.

//go:cgo_import_dynamic _ _ "libc.so.6"
