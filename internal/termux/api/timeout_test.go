package api

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/termux/api/apitest"
)

// onFakeClock runs a test in which time passes only while every command hangs. So the real limits apply,
// cost nothing, and cannot be hit by a slow machine. A stand-in that would hang exits, and its caller waits instead.
func onFakeClock(t *testing.T, mode apitest.Mode, o Options, test func(*testing.T, *Client, *apitest.Phone)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		const hangStatus = 124
		c, phone := setUp(t, mode, o)
		spawner := c.opts.Spawner
		spawner.Env = proc.Setenv(spawner.Env, fmt.Sprint("HANG_STATUS=", hangStatus))
		c.spawn = func(ctx context.Context, stdin string, argv ...string) (proc.Output, error) {
			out, err := spawner.Run(ctx, stdin, argv...)
			if out.Exit.Code == hangStatus {
				<-ctx.Done()
				err = ctx.Err()
			}
			return out, err
		}
		start := time.Now()
		test(t, c, phone)
		if took := time.Since(start); took >= defaultWait {
			t.Errorf("it took %v, which is not within the wait", took)
		}
	})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("still waiting for " + what)
		}
	}
}

func wantNoSurvivors(t *testing.T, phone *apitest.Phone) {
	t.Helper()
	if len(phone.Hung()) == 0 {
		t.Error("no command hung")
	}
	for _, pid := range phone.Hung() {
		eventually(t, fmt.Sprint("the end of process ", pid), func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // a container may never reap it
			return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z")
		})
	}
}

func ranCleanup(phone *apitest.Phone) bool {
	return slices.ContainsFunc(phone.Calls(), func(c apitest.Call) bool {
		return slices.Equal(c.Argv, []string{"termux-sensor", "-c"})
	})
}

func TestAMissingAppEndsEveryCall(t *testing.T) {
	onFakeClock(t, apitest.NoApp, Options{}, func(t *testing.T, c *Client, _ *apitest.Phone) {
		for key, err := range tryAll(t.Context(), c) {
			if key != "do open_url" {
				wantError(t, err, NoApp, "Termux:API app", "same source", "within 8s")
			} else if err != nil {
				t.Errorf("open_url needs no app: %v", err)
			}
		}
	})
}

func TestADeadlineShortensTheProbe(t *testing.T) {
	c, _ := setUp(t, apitest.NoApp, Options{})
	ctx, cancel := context.WithTimeout(t.Context(), 40*time.Millisecond)
	defer cancel()
	wantError(t, c.Probe(ctx), NoApp, "within 0s")
}

func TestOnThePlayBuildATimeoutIsNotBlamedOnTheApp(t *testing.T) {
	onFakeClock(t, apitest.NoApp, Options{Play: true}, func(t *testing.T, silent *Client, _ *apitest.Phone) {
		bare := New(Options{Play: true, Spawner: proc.Spawner{Env: []string{"PATH=" + t.TempDir()}}})
		for _, c := range []*Client{silent, bare} {
			_, err := c.Get(t.Context(), "wifi", "")
			wantError(t, err, NotOnPlay)
		}
		wantError(t, silent.Probe(t.Context()), NoApp, "open Termux")
	})
}

func TestADeniedPermissionIsNamed(t *testing.T) {
	onFakeClock(t, apitest.Denied, Options{}, func(t *testing.T, c *Client, _ *apitest.Phone) {
		errs := tryAll(t.Context(), c)
		wantError(t, errs["list notifications"], Timeout, "Notification access")
		delete(errs, "list notifications")
		denied := []string{"get location", "get photo", "list sms", "list calls", "list contacts", "send"}
		wantOnly(t, errs, denied, Denied, "android.permission.", "Settings")
		wantNoPhotos(t, c)
	})
}

func TestSlowWorkIsNotBlamedOnTheAppAndIsCleanedUp(t *testing.T) {
	onFakeClock(t, apitest.Stalled, Options{}, func(t *testing.T, c *Client, phone *apitest.Phone) {
		errs := tryAll(t.Context(), c)
		wantOnly(t, errs, []string{"get location", "get photo", "get sensor", "do speak", "list sms", "send"}, Timeout)
		wantError(t, errs["send"], Timeout, "may have been sent")
		if !ranCleanup(phone) {
			t.Error("the sensors were not released")
		}
		wantNoPhotos(t, c)
	})
}

func TestACancelledReadingEndsItsProcessesAndReleasesTheSensor(t *testing.T) {
	c, phone := setUp(t, apitest.Stalled, Options{})
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		_, err := c.Get(ctx, "sensor", "accel")
		done <- err
	}()
	eventually(t, "the reading", func() bool { return len(phone.Hung()) > 0 })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) || !ranCleanup(phone) {
		t.Errorf("got %v after %q", err, phone.Calls())
	}
	wantNoSurvivors(t, phone)
}

func TestLocationFallsBackToGPSAndThenToAnOldPosition(t *testing.T) {
	onFakeClock(t, apitest.Outdoors, Options{}, func(t *testing.T, c *Client, _ *apitest.Phone) {
		if got, err := c.Get(t.Context(), "location", ""); err != nil || !strings.Contains(string(got.JSON), `"gps"`) {
			t.Errorf("outdoors: got %s, %v", got.JSON, err)
		}
	})
	onFakeClock(t, apitest.Indoors, Options{}, func(t *testing.T, c *Client, _ *apitest.Phone) {
		if got, err := c.Get(t.Context(), "location", ""); err != nil || got.JSON == nil || !strings.Contains(got.Note, "10m0s old") {
			t.Errorf("indoors: got %+v, %v", got, err)
		}
	})
}
