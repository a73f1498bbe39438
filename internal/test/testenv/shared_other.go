//go:build !linux

package testenv

import "testing"

func mountStandIn(t testing.TB) string {
	Missing(t, "the stand-in for shared storage needs Linux")
	return ""
}
