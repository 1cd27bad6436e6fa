//go:build !race

package http_test

import "testing"

// The race detector makes pools forget.
func TestRequestAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(500, roundTrip(t, typical)); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
