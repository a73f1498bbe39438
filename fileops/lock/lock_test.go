package lock

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"
)

func hold(t *testing.T, s *Set, keys ...string) *Holder {
	t.Helper()
	h := s.Holder()
	if err := h.Lock(t.Context(), keys...); err != nil {
		t.Fatal(err)
	}
	return h
}

// blocked reports whether the keys cannot be had for a moment.
func blocked(t *testing.T, s *Set, keys ...string) bool {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	h := s.Holder()
	defer h.Release()
	return errors.Is(h.Lock(ctx, keys...), context.DeadlineExceeded)
}

func thousands() (keys []string) {
	for i := range 5000 {
		keys = append(keys, fmt.Sprint("/photos/", i))
	}
	return keys
}

// Two sets with one file stand for two processes.
func TestAKeyHasOneHolderInAndBetweenProcesses(t *testing.T) {
	path := t.TempDir() + "/new/locks"
	mine := NewSet(path)
	for _, other := range []*Set{mine, NewSet(path)} {
		h := hold(t, mine, "/a", "/b", "/a")
		if !blocked(t, other, "/B") || !blocked(t, other, "/c", "/a") || !blocked(t, other, thousands()...) {
			t.Error("a key that is held was handed out")
		}
		hold(t, other, "/c").Release() // The failed tries have left nothing locked.
		h.Release()
		h.Release()

		h = hold(t, other, thousands()...)
		if !blocked(t, mine, "/photos/4999") {
			t.Error("a key of a large group was handed out")
		}
		h.Release()
		hold(t, mine, "/a", "/photos/4999").Release()
	}
}

func TestHoldersThatWantTheSameKeysInAnotherOrderDoNotDeadlock(t *testing.T) {
	s, done, inside := NewSet(t.TempDir()+"/locks"), make(chan error), 0
	orders := [][]string{{"a", "b", "c"}, {"c", "b", "a"}, append(thousands()[:100], "b")}
	for _, keys := range orders {
		go func() {
			var err error
			for i := 0; i < 100 && err == nil; i++ {
				h := s.Holder()
				err = h.Lock(t.Context(), keys...)
				inside++
				h.Release()
			}
			done <- err
		}()
	}
	for range orders {
		if err := <-done; err != nil {
			t.Fatal(err)
		}
	}
	if inside != 300 {
		t.Error(inside)
	}
}

func TestLocksHoldInOneProcessWithoutALockFile(t *testing.T) {
	s := NewSet(os.DevNull + "/locks")
	defer hold(t, s, "a").Release()
	if !blocked(t, s, "a") {
		t.Error("a key that is held was handed out")
	}
}
