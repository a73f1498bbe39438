package audit

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func newLog(t *testing.T) *Log {
	return &Log{Path: filepath.Join(t.TempDir(), "audit.log"), Secret: func() string { return "s3cret" }, Warn: func(err error) { t.Error(err) }}
}

func entries(t *testing.T, l *Log) (all []Entry) {
	t.Helper()
	all, err := Calls(l.Path, Query{})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestRotationBoundsTheLogAndKeepsTheNewest(t *testing.T) {
	l := newLog(t)
	const count = 10_000
	for i := range count {
		l.Add(Entry{Time: time.Now(), Tool: strconv.Itoa(i), Command: strings.Repeat("x", maxFieldBytes+1)})
	}
	all := entries(t, l)
	if len(all) < maxFileBytes/1200 || len(all) > 2*maxFileBytes/1000 {
		t.Fatalf("%d entries", len(all))
	}
	for i, e := range all {
		if e.Tool != strconv.Itoa(count-len(all)+i) {
			t.Fatalf("entry %d is %s", i, e.Tool)
		}
	}
}

func TestTokenIsMaskedAndHalfALineSpoilsNothing(t *testing.T) {
	l := newLog(t)
	if err := os.WriteFile(l.Path, []byte(`{"tool":"cut`), 0o600); err != nil {
		t.Fatal(err)
	}
	l.Add(Entry{Time: time.Now(), Command: "curl -H s3cret"})
	if all := entries(t, l); len(all) != 1 || all[0].Command != "curl -H ***" {
		t.Errorf("got %+v", all)
	}
}

func TestRefusalsAreLimitedAndCounted(t *testing.T) {
	l, now := newLog(t), time.Now()
	for range 100 {
		l.Refused(Entry{Time: now})
	}
	l.Refused(Entry{Time: now.Add(time.Minute)})
	if all := entries(t, l); len(all) != refusalsPerMinute+1 || all[refusalsPerMinute].Unlogged != 100-refusalsPerMinute {
		t.Errorf("got %+v", all)
	}
}

func TestUnwritableLogWarnsOnce(t *testing.T) {
	l, warnings := newLog(t), 0
	l.Path, l.Warn = t.TempDir(), func(error) { warnings++ }
	l.Add(Entry{})
	l.Add(Entry{})
	if warnings != 1 {
		t.Errorf("%d warnings", warnings)
	}
}

func TestFollowCrossesARotation(t *testing.T) { synctest.Test(t, followAcrossARotation) }

func followAcrossARotation(t *testing.T) {
	l := newLog(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	l.Add(Entry{Tool: "a"})
	got := ""
	err := Follow(ctx, l.Path, Query{}, func(batch []Entry) {
		for _, e := range batch {
			switch got += e.Tool; e.Tool {
			case "a":
				l.Add(Entry{Tool: "b"})
				if err := os.Rename(l.Path, l.Path+olderSuffix); err != nil {
					t.Error(err)
				}
				l.Add(Entry{Tool: "c"})
			case "c":
				cancel()
			}
		}
	})
	if err != nil || got != "abc" {
		t.Errorf("got %q, %v", got, err)
	}
}
