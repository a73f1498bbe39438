package policy

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"termux-mcp/internal/config"
	"termux-mcp/internal/policy/guard"
)

func TestWhoIsAdmitted(t *testing.T) {
	open, locked := Policy{Locked: func() bool { return false }}, Policy{Locked: func() bool { return true }}
	notes := Client{Folders: []string{"/notes"}}
	reader := Client{Folders: []string{"/notes"}, ReadOnly: true}
	for name, c := range map[string]struct {
		got, want error
	}{
		"a missing policy":        {Policy{}.Admit(Client{}, config.Files, true), ErrLocked},
		"the owner, locked":       {locked.Admit(Client{}, config.Files, true), ErrLocked},
		"the owner":               {open.Admit(Client{}, config.Shell, false), nil},
		"a folder, writing":       {open.Admit(notes, config.Files, false), nil},
		"a folder, list_sessions": {open.Admit(notes, config.Shell, true), ErrScope},
		"a folder, terminal_*":    {open.Admit(notes, config.Terminal, true), ErrScope},
		"read-only, reading":      {open.Admit(reader, config.Files, true), nil},
		"read-only, writing":      {open.Admit(reader, config.Files, false), ErrScope},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

func TestTheGuardJudgesWhatACallDeclares(t *testing.T) {
	home := t.TempDir()
	p := Policy{Guard: guard.New(guard.Options{Home: home})}
	for _, c := range []struct {
		access  Access
		refused bool
	}{
		{Access{Removes: []string{home + "/a", home}}, true},
		{Access{Command: "rm -rf *", Dir: home}, true},
		{Access{Command: "sh", Stdin: "reboot", Dir: home}, true},
		{Access{Command: "rm -rf *", Dir: home + "/build"}, false},
		{Access{Reads: []string{home}, Writes: []string{home}}, false},
	} {
		if _, refused := errors.AsType[*guard.Refusal](p.Judge(c.access)); refused != c.refused {
			t.Errorf("%+v: refused is %v", c.access, refused)
		}
	}
}

func TestHeavyWorkTakesTurnsAndSmallWorkNeverWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := NewBudget(time.Minute).Work, time.Now()
		take := func(ctx context.Context, bytes int64, want error, after time.Duration) func() {
			t.Helper()
			release, err := pool.Take(ctx, bytes)
			if !errors.Is(err, want) || time.Since(began) != after {
				t.Fatalf("%d bytes: got %v after %v, want %v after %v", bytes, err, time.Since(began), want, after)
			}
			return release
		}
		huge := take(t.Context(), 1<<30, nil, 0)
		take(t.Context(), 1<<20, nil, 0)
		take(t.Context(), 10<<20, ErrBusy, time.Minute)
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		take(cancelled, 10<<20, context.Canceled, time.Minute)

		time.AfterFunc(time.Second, func() {
			huge()
			huge()
		})
		take(t.Context(), 20<<20, nil, time.Minute+time.Second)
		take(t.Context(), 20<<20, nil, time.Minute+time.Second)
		take(t.Context(), 20<<20, ErrBusy, 2*time.Minute+time.Second)
	})
}

func TestEachClientHasItsOwnShareAndFolderTokensThreeInAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewBudget(time.Minute).Messages
		take := func(want error, name string, folders ...string) {
			t.Helper()
			if _, err := pool.Take(WithClient(t.Context(), Client{Name: name, Folders: folders}), 1<<30); !errors.Is(err, want) {
				t.Fatalf("%q: got %v, want %v", name, err, want)
			}
		}
		take(nil, "a", "/a")
		take(ErrBusy, "a", "/a")
		take(nil, "b", "/b")
		take(nil, "c", "/c")
		take(ErrBusy, "d", "/d")
		take(nil, "laptop")
		take(nil, "")
	})
}

func TestAGrantEndsByItselfAndStopsAskingOnceReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		expires, ended := time.Now().Add(time.Hour), make(chan time.Time)
		grant, release := NewGrant(func() bool { return time.Now().Before(expires) })
		grant.OnRevoke(func() { ended <- time.Now() })
		if late := (<-ended).Sub(expires); late < 0 || late > recheckEvery {
			t.Errorf("it ended %v after its token", late)
		}
		release()
		if err := (Policy{Locked: func() bool { return false }}).Admit(Client{Grant: grant}, config.Files, true); !errors.Is(err, ErrRevoked) {
			t.Errorf("got %v", err)
		}

		_, release = NewGrant(func() bool { return true })
		time.Sleep(time.Minute)
		release() // synctest fails the test if a goroutine stays behind
	})
}
