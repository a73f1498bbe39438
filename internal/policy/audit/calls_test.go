package audit

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

// Calls overlap, so their lines are in the order of their ends. Whatever the query, each comes once and in the order of its start.
func TestPagesHoldEveryCallOnceWithItsOutcome(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	type line struct {
		written time.Time
		Entry
	}
	var lines []line
	var want []string
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	for i := range 300 {
		e := Entry{Time: start.Add(time.Duration(i) * time.Second), Peer: "stdio", Tool: "run_command", Command: strconv.Itoa(i)}
		add := func(outcome string, ms int64) {
			e.Outcome, e.DurationMS = outcome, ms
			lines = append(lines, line{e.Time.Add(e.duration()), e})
		}
		add("started", 1)
		switch e.Session = "s" + e.Command; random.IntN(4) {
		case 0: // never seen to end
		case 1:
			add("running", 500)
			add("exit 3", 1000+random.Int64N(90_000))
			last := &lines[len(lines)-1]
			last.Peer, last.Time = Background, last.written
		default:
			add("exit 0", 2+random.Int64N(30_000))
		}
		want = append(want, e.Command+" stdio "+e.Outcome)
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.written.Compare(b.written) })
	l := newLog(t)
	for _, line := range lines {
		l.Add(line.Entry)
	}

	for _, size := range []int{0, 1, 7, 100} {
		calls, err := Calls(l.Path, Query{Last: size})
		var got []string
		for _, e := range calls {
			got = append(got, e.Command+" "+e.Peer+" "+e.Outcome)
		}
		if newest := want[max(0, len(want)-cmp.Or(size, len(want))):]; err != nil || !slices.Equal(got, newest) {
			t.Errorf("the last %d are\n%q, not\n%q: %v", size, got, newest, err)
		}
	}
}
