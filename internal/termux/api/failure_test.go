package api

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/termux/api/apitest"
)

// tryAll makes every valid call at once and returns the errors by "get NAME", "do NAME", "list NAME" and "send".
func tryAll(ctx context.Context, c *Client) map[string]error {
	var mu sync.Mutex
	errs := map[string]error{}
	var calls sync.WaitGroup
	for _, f := range append(features(), feature{name: "send"}) {
		calls.Go(func() {
			key, err := "get "+f.name, error(nil)
			switch {
			case f.name == "send":
				key = "send"
				_, err = c.SendSMS(ctx, "5550100", "hello")
			case f.list != nil:
				key = "list " + f.name
				_, err = c.Messages(ctx, f.name, "", 0)
			case f.name == "sensor":
				_, err = c.Get(ctx, f.name, "accel")
			case f.get != nil:
				_, err = c.Get(ctx, f.name, "")
			default:
				var args Args
				if strings.Contains(f.takes, "text") && f.name != "vibrate" {
					args.Text = "http://localhost/"
				}
				key = "do " + f.name
				_, err = c.Do(ctx, f.name, args)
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

func wantNoPhotos(t *testing.T, c *Client) {
	t.Helper()
	if left, _ := os.ReadDir(c.opts.PhotoDir); len(left) > 0 {
		t.Errorf("a failed photo left %v", left)
	}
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

func TestWhatThePlayBuildLacksSaysSo(t *testing.T) {
	lacking := []string{
		"get location", "get photo", "get sensor", "get wifi", "do torch_on", "do torch_off",
		"list notifications", "list sms", "list calls", "list contacts", "send",
	}
	c, _ := setUp(t, apitest.Play, Options{Play: true})
	wantOnly(t, tryAll(t.Context(), c), lacking, NotOnPlay, "Google Play", "F-Droid")

	c, _ = setUp(t, apitest.Working, Options{Play: true})
	wantOnly(t, tryAll(t.Context(), c), nil, "")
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
