package api

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/termux/api/apitest"
)

// Several tests only wait for a command that hangs, so more can run at once than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // The flag, if given, still wins.
	m.Run()
}

// shortWait is for commands that hang. It leaves a busy machine time for the ones that answer first.
const shortWait = 3 * time.Second

// tryAll makes every valid call at once and returns the errors by "get NAME", "do NAME", "list NAME" and "send".
func tryAll(ctx context.Context, c *Client) map[string]error {
	var mu sync.Mutex
	errs := map[string]error{}
	var calls sync.WaitGroup
	for _, a := range append(features(), feature{name: "send"}) {
		calls.Go(func() {
			key, err := "get "+a.name, error(nil)
			switch {
			case a.name == "send":
				key = "send"
				_, err = c.SendSMS(ctx, "5550100", "hello")
			case a.list != nil:
				key = "list " + a.name
				_, err = c.Messages(ctx, a.name, "", 0)
			case a.name == "sensor":
				_, err = c.Get(ctx, a.name, "accel")
			case a.get != nil:
				_, err = c.Get(ctx, a.name, "")
			default:
				var args Args
				if strings.Contains(a.takes, "text") && a.name != "vibrate" {
					args.Text = "http://localhost/"
				}
				key = "do " + a.name
				_, err = c.Do(ctx, a.name, args)
			}
			mu.Lock()
			defer mu.Unlock()
			errs[key] = err
		})
	}
	calls.Wait()
	return errs
}

// wantOnly checks that the named calls failed in one way and that all others worked.
func wantOnly(t *testing.T, errs map[string]error, failing []string, kind Kind, words ...string) {
	t.Helper()
	for key, err := range errs {
		if slices.Contains(failing, key) {
			wantError(t, err, kind, words...)
		} else if err != nil {
			t.Errorf("%s: %v", key, err)
		}
	}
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

func wantNoPhotos(t *testing.T, c *Client) {
	t.Helper()
	if left, _ := os.ReadDir(c.opts.PhotoDir); len(left) > 0 {
		t.Errorf("a failed photo left %v", left)
	}
}

func ranCleanup(phone *apitest.Phone) bool {
	return slices.ContainsFunc(phone.Calls(), func(c apitest.Call) bool {
		return slices.Equal(c.Argv, []string{"termux-sensor", "-c"})
	})
}

func TestAMissingPackageSaysWhatToInstall(t *testing.T) {
	c := New(Options{Spawner: proc.Spawner{Env: []string{"PATH=" + t.TempDir()}}})
	for key, err := range tryAll(t.Context(), c) {
		if key == "do open_url" {
			wantError(t, err, NoPackage, "pkg install termux-tools")
		} else {
			wantError(t, err, NoPackage, "pkg install termux-api")
		}
	}
	wantError(t, c.Probe(t.Context()), NoPackage)
}

func TestAMissingAppEndsEveryCallAndItsProcesses(t *testing.T) {
	t.Parallel()
	c, phone := setUp(t, apitest.NoApp, Options{Wait: shortWait})
	for key, err := range tryAll(t.Context(), c) {
		if key != "do open_url" {
			wantError(t, err, NoApp, "Termux:API app", "same source")
		} else if err != nil {
			t.Errorf("open_url needs no app: %v", err)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantError(t, c.Probe(ctx), NoApp)
	wantNoSurvivors(t, phone)
}

func TestADeniedPermissionIsNamed(t *testing.T) {
	t.Parallel()
	c, phone := setUp(t, apitest.Denied, Options{Wait: shortWait})
	errs := tryAll(t.Context(), c)
	wantError(t, errs["list notifications"], Timeout, "Notification access")
	wantNoSurvivors(t, phone)
	delete(errs, "list notifications")
	denied := []string{"get location", "get photo", "list sms", "list calls", "list contacts", "send"}
	wantOnly(t, errs, denied, Denied, "android.permission.", "Settings")
	wantNoPhotos(t, c)
}

func TestWhatThePlayBuildLacksSaysSo(t *testing.T) {
	lacking := []string{
		"get location", "get photo", "get sensor", "get wifi", "do torch_on", "do torch_off",
		"list notifications", "list sms", "list calls", "list contacts", "send",
	}
	c, _ := setUp(t, apitest.Play, Options{Play: true})
	wantOnly(t, tryAll(t.Context(), c), lacking, NotOnPlay, "Google Play", "F-Droid")

	silent, _ := setUp(t, apitest.NoApp, Options{Play: true, Wait: 100 * time.Millisecond})
	for _, c := range []*Client{silent, New(Options{Play: true, Spawner: proc.Spawner{Env: []string{"PATH=" + t.TempDir()}}})} {
		_, err := c.Get(t.Context(), "wifi", "")
		wantError(t, err, NotOnPlay)
	}
	wantError(t, silent.Probe(t.Context()), NoApp, "open Termux")

	c, _ = setUp(t, apitest.Working, Options{Play: true})
	wantOnly(t, tryAll(t.Context(), c), nil, "")
}

func TestSlowWorkIsNotBlamedOnTheAppAndIsCleanedUp(t *testing.T) {
	t.Parallel()
	c, phone := setUp(t, apitest.Stalled, Options{Wait: shortWait})
	errs := tryAll(t.Context(), c)
	wantOnly(t, errs, []string{"get location", "get photo", "get sensor", "do speak", "list sms", "send"}, Timeout)
	wantError(t, errs["send"], Timeout, "may have been sent")
	if !ranCleanup(phone) {
		t.Error("the sensors were not released")
	}
	wantNoPhotos(t, c)
	wantNoSurvivors(t, phone)
}

func TestACancelledReadingReleasesTheSensor(t *testing.T) {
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
	t.Parallel()
	c, _ := setUp(t, apitest.Outdoors, Options{Wait: shortWait})
	if got, err := c.Get(t.Context(), "location", ""); err != nil || !strings.Contains(string(got.JSON), `"gps"`) {
		t.Errorf("outdoors: got %s, %v", got.JSON, err)
	}
	c, _ = setUp(t, apitest.Indoors, Options{Wait: shortWait / 2})
	if got, err := c.Get(t.Context(), "location", ""); err != nil || got.JSON == nil || !strings.Contains(got.Note, "10m0s old") {
		t.Errorf("indoors: got %+v, %v", got, err)
	}
}

func TestOutputThatMakesNoSenseIsShown(t *testing.T) {
	for what, program := range map[string]string{
		"battery": "termux-battery-status", "volume": "termux-volume", "wifi": "termux-wifi-connectioninfo",
		"location": "termux-location", "sensor": "termux-sensor", "photo": "termux-camera-info",
	} {
		c, phone := setUp(t, apitest.Working, Options{})
		for output, shown := range map[string]string{
			"": "printed nothing", "{}": "{}", "null": "null", `{"level": 8`: "level", "Usage:\n\x1b[1m": `Usage:\n`,
			`{"API_ERROR": "No connection"}`: "No connection", "ERROR: broken": "broken", strings.Repeat("x", 9999): `x"...`,
		} {
			phone.Reply(program, output)
			_, err := c.Get(t.Context(), what, "")
			wantError(t, err, Failed, program, shown)
		}
	}
}

func TestAnActionThatFailsIsAnErrorWhateverItsStatus(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	phone.Reply("termux-share", "Error: Nothing to share\n")
	_, err := c.Do(t.Context(), "share", Args{Text: "x"})
	wantError(t, err, Failed, "Nothing to share")

	path, _ := c.opts.Spawner.LookPath("termux-open-url")
	for script, shown := range map[string]string{
		"echo 'Error: Activity not started' >&2": "Activity not started", "echo no socket >&2; exit 3": "status 3",
	} {
		if err := errors.Join(os.Remove(path), os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700)); err != nil {
			t.Fatal(err)
		}
		_, err = c.Do(t.Context(), "open_url", Args{Text: "app://x"})
		wantError(t, err, Failed, shown)
	}
}

func TestASensorOrCameraThatGivesNothingIsAnError(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	_, err := c.Get(t.Context(), "sensor", "step")
	wantError(t, err, Failed, "Step Detector", "no reading")
	_, err = c.Get(t.Context(), "sensor", "barometer")
	wantError(t, err, BadInput, "barometer", `"BMI160 Accelerometer", "Light, ambient"`)

	phone.Reply("termux-camera-photo", "")
	_, err = c.Get(t.Context(), "photo", "")
	wantError(t, err, Failed, "no picture")
	wantNoPhotos(t, c)
	phone.Reply("termux-camera-info", `[{"id": "0", "facing": "back"}]`)
	_, err = c.Get(t.Context(), "photo", "front")
	wantError(t, err, Failed, "no front camera")
}

func TestAPhotoFolderWithASpaceIsRefusedEvenBehindALink(t *testing.T) {
	top := t.TempDir()
	link := filepath.Join(top, "link")
	if err := errors.Join(os.Mkdir(filepath.Join(top, "my photos"), 0o700), os.Symlink("my photos", link)); err != nil {
		t.Fatal(err)
	}
	c, phone := setUp(t, apitest.Working, Options{PhotoDir: link})
	_, err := c.Get(t.Context(), "photo", "")
	wantError(t, err, Failed, "without spaces")
	if argv := lastCall(phone).Argv; argv[0] != "termux-camera-info" {
		t.Errorf("ran %q", argv)
	}
}

func TestBadInputRunsNothing(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	for _, tc := range []struct{ what, name, want string }{
		{"sms", "", strings.Join(GetNames(), ", ")}, {"toast", "", "battery"},
		{"battery", "x", "takes no name"}, {"photo", "side", "back, front"},
	} {
		_, err := c.Get(t.Context(), tc.what, tc.name)
		wantError(t, err, BadInput, tc.want)
	}
	for _, tc := range []struct {
		action string
		args   Args
		want   string
	}{
		{"", Args{}, strings.Join(DoNames(), ", ")},
		{"notify", Args{}, "missing"},
		{"notify", Args{Text: "x", Title: "a\nb"}, "one line"},
		{"notify", Args{Text: "x", Title: strings.Repeat("é", maxTitle+1)}, "256"},
		{"notify", Args{Text: "x", Path: "/x"}, "takes no path"},
		{"toast", Args{Text: " \n"}, "missing"},
		{"toast", Args{Text: "a\x00b"}, "NUL"},
		{"speak", Args{Text: strings.Repeat("x", maxSpeech+1)}, "4000"},
		{"clipboard", Args{}, "missing"},
		{"clipboard", Args{Text: strings.Repeat("x", maxText+1)}, "limit"},
		{"open_url", Args{}, "scheme"},
		{"open_url", Args{Text: "localhost:8080"}, "scheme"},
		{"open_url", Args{Text: "--user://x"}, "scheme"},
		{"open_url", Args{Text: "http://localhost/\nx"}, "scheme"},
		{"share", Args{}, "exactly one"},
		{"share", Args{Text: "x", Path: "/x"}, "exactly one"},
		{"share", Args{Text: "x", Title: "a --es file /x"}, "title"},
		{"share", Args{Path: "-d"}, "absolute"},
		{"share", Args{Path: t.TempDir()}, "not a file"},
		{"share", Args{Path: t.TempDir() + "/x"}, "no such file"},
		{"vibrate", Args{Text: "1 -f"}, "milliseconds"},
		{"vibrate", Args{Text: "99999"}, "milliseconds"},
		{"torch_on", Args{Text: "off"}, "takes no text"},
	} {
		_, err := c.Do(t.Context(), tc.action, tc.args)
		wantError(t, err, BadInput, tc.want)
	}
	if calls := phone.Calls(); len(calls) > 0 {
		t.Errorf("ran %q", calls)
	}
}
