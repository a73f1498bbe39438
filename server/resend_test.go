package server

import (
	"testing"
	"testing/synctest"
)

// An interrupted attempt counts as a lost connection, which leaves its command running.
// A cancellation takes microseconds to reach every context, so only many tries can meet that moment.
func TestACancellationIsNeverTakenForAClientsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rs requests
		for i := range 5000 {
			r, a := rs.begin(t.Context(), nil, requestKey{})
			rs.cancels.Cancel(requestID{}, "")
			synctest.Wait()
			if a.ctx.Err() != nil || r.cancelled.Err() == nil {
				t.Fatalf("try %d: interrupted: %v; cancelled: %v", i, a.ctx.Err(), r.cancelled.Err())
			}
			rs.end(r, a, false)
			rs.forget(r)
		}
	})
}
