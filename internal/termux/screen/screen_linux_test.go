package screen

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/policy"
	"termux-mcp/internal/termux/screen/screentest"
)

const neverIdle = "echo 'ERROR: could not get idle state.' >&2; exit 0"

func (r *rig) look(withImage bool) View {
	r.t.Helper()
	view, err := r.Look(r.t.Context(), "", withImage)
	must(r.t, err)
	return view
}

func (r *rig) lookFails(words ...string) {
	r.t.Helper()
	_, err := r.Look(r.t.Context(), "", false)
	wantError(r.t, err, words...)
}

// does checks what an action makes the phone run.
func (r *rig) does(p *phone, a Action, want ...string) View {
	r.t.Helper()
	view, err := r.Act(r.t.Context(), "", a)
	if got := p.Actions(); err != nil || !slices.Equal(got, want) {
		r.t.Errorf("%+v: ran %q, %v; want %q", a, got, err, want)
	}
	return view
}

// refuses checks that an action fails, and touches nothing.
func (r *rig) refuses(p *phone, a Action, words ...string) {
	r.t.Helper()
	_, err := r.Act(r.t.Context(), "", a)
	wantError(r.t, err, words...)
	if got := p.Actions(); len(got) > 0 {
		r.t.Errorf("%+v: ran %q", a, got)
	}
}

func wantError(t *testing.T, err error, words ...string) {
	t.Helper()
	if e, ok := errors.AsType[*Error](err); !ok || e.Cause == "" || e.Fix == "" || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %#v, want one line with a cause and a fix", err)
		return
	}
	contains(t, err.Error(), words...)
}

func TestEachActionReachesThePhone(t *testing.T) {
	r, p := connected(t)
	r.does(p, Action{Name: "tap", Element: 4}, "input|tap|540|450")
	r.does(p, Action{Name: "Long-Press", Element: 1}, "input|swipe|540|150|540|150|1000")
	r.does(p, Action{Name: "swipe", Text: "up"}, "input|swipe|540|1800|540|600|400")
	r.does(p, Action{Name: "swipe", Element: 5, Text: "Right"}, "input|swipe|270|550|810|550|400")
	r.does(p, Action{Name: "type", Element: 2, Text: "me"}, "input|tap|540|250", "input|text|me")
	r.does(p, Action{Name: "key", Text: "Back"}, "input|keyevent|KEYCODE_BACK")
	r.does(p, Action{Name: "key", Text: "KEYCODE_DEL"}, "input|keyevent|KEYCODE_DEL")
	const start = "am|start|-a|android.intent.action.MAIN|-c|android.intent.category.LAUNCHER|-f|0x10200000|-n|"
	r.does(p, Action{Name: "open_app", Text: "org.example.notes"}, start+"org.example.notes/.Main")
	r.does(p, Action{Name: "open_app", Text: "Notes"}, start+"org.example.notes/.Main")
	r.does(p, Action{Name: "open_app", Text: "syn"}, start+"org.example.notes.sync/.Main$Sync")
	r.refuses(p, Action{Name: "open_app", Text: "example"}, "several", "org.example.chat")
	r.refuses(p, Action{Name: "open_app", Text: "x; reboot"}, "no app", "com.android.settings")
	r.refuses(p, Action{Name: "open_app"}, "com.android.settings")
	r.refuses(p, Action{Name: "type", Element: 5, Text: "me"}, "not a field")
}

func TestAnActionIsAnsweredWithTheNewList(t *testing.T) {
	r, p := withStandIn(t)
	contains(t, r.does(p, Action{Name: "tap", Element: 5}, "input|tap|540|550").Note, "not changed")
	p.ShowNext(screentest.Window("org.example.chat", text("Welcome", 1)))
	view := r.does(p, Action{Name: "tap", Element: 5}, "input|tap|540|550")
	if view.App != "org.example.chat" || lines(view.Elements) != "6 text \"Welcome\"\n" || view.Note != "" || view.Image != nil {
		t.Errorf("got %+v", view)
	}
}

func TestTypedTextArrivesAsItIsAndIsNeverRun(t *testing.T) {
	r, p := connected(t)
	const typed = ` -n it's "a" $(touch ran) ` + "`touch ran`" + `; touch ran & \n \ * $HOME 100% # `
	r.does(p, Action{Name: "type", Text: typed}, "input|text|"+typed)
	r.does(p, Action{Name: "type", Text: "5%s %%s"}, "input|text|5%", "input|text|s %%", "input|text|s")
	if _, err := os.Stat(p.dir + "/ran"); err == nil {
		t.Error("the text was run")
	}
}

func TestAnElementThatIsGoneIsNotTapped(t *testing.T) {
	r, p := withStandIn(t)
	r.refuses(p, Action{Name: "tap", Element: 99}, "not on the screen", "screen_look")

	// The same button at the same position, under another question.
	p.Show(screentest.Window("org.example.notes", text("Delete everything?", 1), button("Next", 5)))
	r.refuses(p, Action{Name: "tap", Element: 5}, "not on the screen")
	// Its number is not given to the newcomer by a later look either.
	r.look(false)
	r.refuses(p, Action{Name: "tap", Element: 5}, "not on the screen")

	p.Show(screentest.Window("org.example.notes", text("Delete everything?", 8), button("Next", 9)))
	r.does(p, Action{Name: "tap", Element: 7}, "input|tap|540|950")

	p.Script("uiautomator", neverIdle)
	r.refuses(p, Action{Name: "tap", Element: 7}, "cannot be checked", "x and y")
}

func TestActionsInParallelTakeTurns(t *testing.T) {
	r, p := withStandIn(t)
	p.Script("uiautomator", `mkdir "$phone/dumping" || { echo Killed; exit; }; sleep 0.05; rmdir "$phone/dumping"`)
	var calls sync.WaitGroup
	for element := range 4 {
		calls.Go(func() {
			if view, err := r.Act(t.Context(), "", Action{Name: "tap", Element: element + 1}); err != nil || len(view.Elements) != 5 {
				t.Errorf("got %+v, %v", view, err)
			}
		})
	}
	calls.Wait()
}

func TestCoordinatesAreThoseOfTheScreenshotAsSent(t *testing.T) {
	r, p := withStandIn(t)
	r.refuses(p, Action{Name: "tap", At: &Point{10, 10}}, "with image")
	p.Script("screencap", "echo '[Warning] Multiple displays were found' >&2")
	if shot := r.look(true).Image; shot == nil || shot.Width != 706 || shot.Height != 1568 {
		t.Fatalf("got %+v", shot)
	}
	r.does(p, Action{Name: "tap", At: &Point{353, 784}}, "input|tap|540|1200")
	r.does(p, Action{Name: "swipe", At: &Point{0, 784}, To: &Point{705, 1567}}, "input|swipe|0|1200|1078|2398|400")
	r.does(p, Action{Name: "swipe", At: &Point{353, 392}, Text: "up"}, "input|swipe|540|600|540|0|400")
	r.refuses(p, Action{Name: "tap", At: &Point{540, 2000}}, "706 by 1568")
	r.refuses(p, Action{Name: "swipe", At: &Point{5, 5}, To: &Point{-1, 5}}, "outside")
	_, err := r.Act(t.Context(), "another client", Action{Name: "tap", At: &Point{10, 10}})
	wantError(t, err, "with image")

	p.Show(strings.Replace(screentest.SignIn(""), `rotation="0"`, `rotation="1"`, 1))
	r.look(false)
	r.refuses(p, Action{Name: "tap", At: &Point{10, 10}}, "this way up")
}

func TestAScreenshotOfAPhotoArrivesWhole(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	r, p := connected(t)
	const height = 1200 // The file is then over the 4 MiB that other programs may print.
	noise := image.NewNRGBA(image.Rect(0, 0, screentest.Width, height))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var file bytes.Buffer
	must(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, noise))
	p.Picture(file.String())
	if shot := r.look(true).Image; shot.OriginalHeight != height || len(shot.Data) > 1e6 {
		t.Errorf("%d bytes became %d, %d high", file.Len(), len(shot.Data), shot.OriginalHeight)
	}
}

func TestWhereNoListCanBeHadThereIsAScreenshot(t *testing.T) {
	r, p := withStandIn(t)
	var small bytes.Buffer // A screenshot of the full size would have to be scaled down each time.
	must(t, png.Encode(&small, image.NewGray(image.Rect(0, 0, 108, 240))))
	p.Picture(small.String())
	for script, why := range map[string]string{
		neverIdle: "never keeps still",
		"echo 'ERROR: null root node returned by UiTestAutomationBridge.' >&2; exit 0": "wakeup",
		`head -c 1500 "$phone/window.xml"; exit`:                                       "broken XML",
		"echo Killed; exit 137":                                                        "Killed",
		`echo '<hierarchy><node bounds="[0,0][9,9]"/></hierarchy>'; exit`:              "none of its elements",
	} {
		p.Script("uiautomator", script)
		view := r.look(false)
		if view.Image == nil || len(view.Elements) > 0 {
			t.Errorf("%s: got %+v", why, view)
		}
		contains(t, view.Note, why, "x and y")
	}
	p.Script("uiautomator", neverIdle)
	if r.does(p, Action{Name: "swipe", Text: "up"}, "input|swipe|54|180|54|60|400").Image == nil {
		t.Error("no screenshot after an action")
	}

	p.Picture("")
	r.lookFails("never keeps still", "no screenshot")
	p.Picture("\x89PNG\r\n\x1a\ncut off")
	r.lookFails("cannot be read")
	contains(t, r.does(p, Action{Name: "key", Text: "back"}, "input|keyevent|KEYCODE_BACK").Note, "was sent", "unknown")
}

func TestADumpBetweenTwoWindowsIsTriedAgain(t *testing.T) {
	r, p := withStandIn(t)
	p.Script("uiautomator", `if mkdir "$phone/once" 2>/dev/null; then echo 'ERROR: null root node returned by UiTestAutomationBridge.'; exit; fi`)
	if view := r.look(false); len(view.Elements) != 5 {
		t.Errorf("got %+v", view)
	}
}

func TestAnActionThatFailsIsAnErrorWhateverItsStatus(t *testing.T) {
	r, p := connected(t)
	for script, want := range map[string]string{
		"echo 'java.lang.SecurityException: Injecting input events requires INJECT_EVENTS' >&2; exit 255": "Security settings",
		"echo 'Error: Invalid arguments for command: text' >&2; exit 0":                                   "Invalid arguments",
		"exit 9": "status 9",
	} {
		p.Script("input", script)
		_, err := r.Act(t.Context(), "", Action{Name: "type", Text: "x"})
		wantError(t, err, want)
	}
	p.Script("am", "echo 'Error type 3' >&2")
	_, err := r.Act(t.Context(), "", Action{Name: "open_app", Text: "chat"})
	wantError(t, err, "Error type 3")
}

// The clock is a fake one, so the real wait applies and costs nothing.
func TestAHungPhoneEndsTheCallWithinTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const wait = 25 * time.Second
		c := New(Options{Wait: wait, Reserve: policy.NewBudget(wait).Work.Take})
		c.spawn = func(ctx context.Context, _ string, argv ...string) (proc.Output, error) {
			if argv[1] == "devices" {
				return proc.Output{Stdout: []byte("localhost:40001\tdevice\n")}, nil
			}
			<-ctx.Done()
			return proc.Output{}, ctx.Err()
		}
		start := time.Now()
		_, err := c.Look(t.Context(), "", false)
		wantError(t, err, "did not keep still in time", "MCP_WAIT")
		looked := time.Now()
		_, err = c.Act(t.Context(), "", Action{Name: "key", Text: "enter"})
		wantError(t, err, "may have been done", "screen_look")
		if took := max(looked.Sub(start), time.Since(looked)); took >= wait {
			t.Errorf("a call took %v", took)
		}
	})
}

// The hung program would outlast the whole test run, so the call returns only if adb is ended.
func TestACancelledCallEndsAdb(t *testing.T) {
	r, p := connected(t)
	p.Script("input", ": >hung; sleep 3600")
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(p.dir + "/hung"); err != nil && ctx.Err() == nil; _, err = os.Stat(p.dir + "/hung") {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	if _, err := r.Act(ctx, "", Action{Name: "key", Text: "enter"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEachStateOfTheConnectionHasItsFix(t *testing.T) {
	r := newRig(t)
	r.lookFails("no phone is connected", "adb connect") // this also starts adb's server

	stranger := r.plug(false)
	r.lookFails(stranger.serial, "authorised", "prompt")
	stranger.unplug()
	r.command("disconnect")

	old := r.plug(true)
	old.unplug()
	r.await(old.serial + "\toffline")
	r.lookFails(old.serial+" is offline", "Wireless debugging")

	first := r.plug(true)
	r.look(false) // the dead connection does not count
	second := r.plug(true)
	r.lookFails("several", first.serial, second.serial, "ANDROID_SERIAL")

	r.opts.Serial = second.serial
	r.does(second, Action{Name: "key", Text: "home"}, "input|keyevent|KEYCODE_HOME")
	r.opts.Serial = "localhost:1"
	r.lookFails("ANDROID_SERIAL is localhost:1")
}

func TestAMissingAdbSaysWhatToInstall(t *testing.T) {
	c := New(Options{Spawner: proc.Spawner{Env: []string{"PATH=" + t.TempDir()}}, Wait: time.Minute})
	_, err := c.Look(t.Context(), "", false)
	wantError(t, err, "pkg install android-tools")
}

func TestABadActionNeedsNoPhoneToBeRefused(t *testing.T) {
	c, at := New(Options{Wait: time.Minute}), &Point{1, 1}
	for want, actions := range map[string][]Action{
		"tap, long_press":  {{}, {Name: "click", Element: 1}},
		"needs a position": {{Name: "tap"}, {Name: "long_press", Element: 1, Text: "OK"}},
		"both":             {{Name: "tap", Element: 1, At: at}},
		"takes no to_x":    {{Name: "tap", At: at, To: at}},
		"direction":        {{Name: "swipe"}, {Name: "swipe", To: at}, {Name: "swipe", Text: "north"}},
		"clear start":      {{Name: "swipe", At: at, To: at, Text: "up"}},
		"takes only text":  {{Name: "key", Element: 1, Text: "back"}, {Name: "open_app", At: at}},
		"back, backspace":  {{Name: "key"}, {Name: "key", Text: "4; reboot"}, {Name: "key", Text: "bak"}},
		"missing":          {{Name: "type"}},
		"character 4":      {{Name: "type", Text: "café"}, {Name: "type", Text: "one\ntwo"}, {Name: "type", Text: "nul\x00"}},
		"limit of 1000":    {{Name: "type", Text: strings.Repeat("x", maxTyped+1)}},
	} {
		for _, a := range actions {
			_, err := c.Act(t.Context(), "", a)
			wantError(t, err, want)
		}
	}
}
