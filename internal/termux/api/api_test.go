package api

import (
	"errors"
	"fmt"
	"image/jpeg"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/termux/api/apitest"
)

const awkward = "-n 'it' \"is\" $(id) `id` \\n C:\\new * %s\n\tünï 📱\n"

func setUp(t *testing.T, mode apitest.Mode, o Options) (*Client, *apitest.Phone) {
	t.Helper()
	bin := t.TempDir()
	o.Spawner = proc.Spawner{Env: []string{"PATH=" + bin}}
	if o.PhotoDir == "" {
		o.PhotoDir = filepath.Join(t.TempDir(), "photos")
	}
	return New(o), apitest.Install(t, bin, mode)
}

func wantError(t *testing.T, err error, kind Kind, words ...string) {
	t.Helper()
	e, ok := errors.AsType[*Error](err)
	if !ok || e.Kind != kind || e.Cause == "" || e.Fix == "" || strings.ContainsAny(e.Error(), "\n\x1b") {
		t.Errorf("got %#v, want a one-line error of kind %s", err, kind)
		return
	}
	for _, word := range words {
		if !strings.Contains(e.Error(), word) {
			t.Errorf("%q lacks %q", e, word)
		}
	}
}

func lastCall(phone *apitest.Phone) apitest.Call {
	calls := phone.Calls()
	return calls[len(calls)-1]
}

func TestEveryReadingComesBackAsCompactJSON(t *testing.T) {
	c, _ := setUp(t, apitest.Working, Options{})
	covered := []string{"clipboard", "photo"} // by tests of their own
	for _, tc := range []struct{ what, name, want string }{
		{"battery", "", `"percentage":81}`},
		{" Battery ", "", `"percentage":81}`},
		{"wifi", "", `"ssid":"Home"`},
		{"volume", "", `[{"stream":"music","volume":7,"max_volume":15}]`},
		{"location", "", `"elapsedMs":12,"provider":"network"}`},
		{"sensor", "", `{"sensors":["BMI160`},
		{"sensor", "ACCEL", `{"BMI160 Accelerometer":{"values":[0.1,0.2,9.8]}}`},
		{"sensor", "light", `{"Light, ambient":{"values":[120]}}`},
	} {
		covered = append(covered, tc.what)
		if got, err := c.Get(t.Context(), tc.what, tc.name); err != nil || !strings.Contains(string(got.JSON), tc.want) {
			t.Errorf("%+v: got %s, %v", tc, got.JSON, err)
		}
	}
	for _, name := range GetNames() {
		if !slices.Contains(covered, name) {
			t.Errorf("%s has no test", name)
		}
	}
	if err := c.Probe(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestEveryActionSendsItsTextOnStdinUnchanged(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	file := filepath.Join(t.TempDir(), "-a 'b'.txt")
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	var covered []string
	for _, tc := range []struct {
		action      string
		args        Args
		argv, stdin string
	}{
		{"notify", Args{Text: awkward, Title: `-c "a" $(b)`}, `termux-notification|-t|-c "a" $(b)`, awkward},
		{"notify", Args{Title: `C:\`}, `termux-notification|-t|C:\ `, ""},
		{"toast", Args{Text: awkward}, "termux-toast", awkward},
		{"toast", Args{Text: "-n"}, "termux-toast", " -n"},
		{"speak", Args{Text: awkward}, "termux-tts-speak", awkward},
		{"clipboard", Args{Text: awkward}, "termux-clipboard-set", awkward},
		{"open_url", Args{Text: " HTTP://localhost/a b?c=100%&d=$(e)\n"}, "termux-open-url|http://localhost/a%20b?c=100%&d=$(e)", ""},
		{"open-url", Args{Text: "geo:0,0"}, "termux-open-url|geo:0,0", ""},
		{"share", Args{Text: awkward, Title: "Notes"}, "termux-share|-a|send|-t|Notes", awkward},
		{"share", Args{Path: file}, "termux-share|-a|send|" + file, ""},
		{"vibrate", Args{}, "termux-vibrate", ""},
		{"vibrate", Args{Text: "250 ms"}, "termux-vibrate|-d|250", ""},
		{"torch_on", Args{}, "termux-torch|on", ""},
		{"torch_off", Args{}, "termux-torch|off", ""},
	} {
		covered = append(covered, tc.action)
		note, err := c.Do(t.Context(), tc.action, tc.args)
		if note == "" && tc.action != "clipboard" {
			t.Errorf("%s can fail unseen, and does not say so", tc.action)
		}
		want := apitest.Call{Argv: strings.Split(tc.argv, "|"), Stdin: tc.stdin}
		if got := lastCall(phone); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, %v; want %q", tc.action, got, err, want)
		}
	}
	for _, name := range DoNames() {
		if !slices.Contains(covered, name) {
			t.Errorf("%s has no test", name)
		}
	}
}

func TestTheClipboardIsTextWhateverItSays(t *testing.T) {
	c, _ := setUp(t, apitest.Working, Options{})
	if got, err := c.Get(t.Context(), "clipboard", ""); err != nil || got.Text != "" || !strings.Contains(got.Note, "foreground") {
		t.Errorf("empty: got %+v, %v", got, err)
	}
	for _, text := range []string{
		awkward, " ", "Error: no such file", `{"error":"Please grant the following permission"}`, strings.Repeat("x", maxText),
	} {
		if _, err := c.Do(t.Context(), "clipboard", Args{Text: text}); err != nil {
			t.Fatal(err)
		}
		if got, err := c.Get(t.Context(), "clipboard", ""); err != nil || got.Text != text {
			t.Errorf("%.40q: got %.40q, %v", text, got.Text, err)
		}
	}
}

func TestAPhotoIsAPrivateJPEGFromTheCameraAskedFor(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	for name, id := range map[string]string{"": "0", "back": "0", "Front": "3"} {
		got, err := c.Get(t.Context(), "photo", name)
		if err != nil {
			t.Fatal(err)
		}
		if argv := lastCall(phone).Argv; !slices.Equal(argv, []string{"termux-camera-photo", "-c", id, got.Path}) {
			t.Errorf("%q: ran %q", name, argv)
		}
		file, err := os.Open(got.Path)
		if err != nil {
			t.Fatal(err)
		}
		config, err := jpeg.DecodeConfig(file)
		info, _ := file.Stat()
		file.Close()
		if err != nil || config.Width != apitest.PhotoWidth || info.Mode().Perm() != 0o600 {
			t.Errorf("%q: width %d, mode %v, %v", name, config.Width, info.Mode(), err)
		}
	}
}

func TestOnlyOurOldestPhotosAreDropped(t *testing.T) {
	dir := t.TempDir()
	c, _ := setUp(t, apitest.Working, Options{PhotoDir: dir})
	names := []string{"holiday.jpg"}
	for i := range keptPhotos {
		names = append(names, fmt.Sprintf("%s2001%04d%s", photoPrefix, i, photoSuffix))
	}
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := c.Get(t.Context(), "photo", ""); err != nil {
		t.Fatal(err)
	}
	for i, name := range names {
		if _, err := os.Stat(filepath.Join(dir, name)); (err != nil) != (i == 1) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFreshKnownPositionNeedsNoNewFix(t *testing.T) {
	c, phone := setUp(t, apitest.Working, Options{})
	phone.Reply("termux-location", `{"latitude": 0, "elapsedMs": 900}`)
	if got, err := c.Get(t.Context(), "location", ""); err != nil || got.Note != "" || len(phone.Calls()) != 1 {
		t.Errorf("got %+v, %v after %q", got, err, phone.Calls())
	}
}

func TestSensorReadingsInParallelTakeTurns(t *testing.T) {
	c, _ := setUp(t, apitest.Working, Options{})
	var calls sync.WaitGroup
	for range 8 {
		calls.Go(func() {
			if _, err := c.Get(t.Context(), "sensor", "accel"); err != nil {
				t.Error(err)
			}
		})
	}
	calls.Wait()
}
