//go:build unix

package page

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/config"
	"termux-mcp/internal/history"
	"termux-mcp/internal/instance"
	"termux-mcp/internal/owner"
	"termux-mcp/internal/policy/audit"
	"termux-mcp/internal/termux"
)

func TestOnlyTheOwnersTouchKeepsThePageOpen(t *testing.T) {
	const idle = 500 * time.Millisecond
	p, err := Listen(Options{Owner: &owner.Owner{Instance: instance.New(&config.Config{Settings: config.Settings{StateDir: t.TempDir()}}, termux.Host{}, nil)}, Idle: idle})
	if err != nil {
		t.Fatal(err)
	}
	ask := func(secret, touched string) bool {
		request, _ := http.NewRequest(http.MethodPost, p.origin()+"/api/access", strings.NewReader("{}"))
		request.Header = http.Header{"X-Secret": {secret}, "X-Touched": {touched}}
		response, err := http.DefaultClient.Do(request)
		return err == nil && response.Body.Close() == nil
	}
	closed := make(chan error, 1)
	go func() { closed <- p.Serve(t.Context()) }()

	// On a loaded machine the touches may come too late, but the page must never close sooner after one.
	var lastTouch time.Time
	for began := time.Now(); time.Since(began) < idle/2; time.Sleep(10 * time.Millisecond) {
		if now := time.Now(); ask(p.secret, "true") {
			lastTouch = now
		}
	}
	for deadline := time.Now().Add(time.Minute); ask(p.secret, "false") && ask("a stranger's", "true"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("polling or a stranger keeps the page open")
		}
	}
	if err := <-closed; !errors.Is(err, ErrIdle) || time.Since(lastTouch) < idle {
		t.Errorf("it closed with %v, %v after the last touch", err, time.Since(lastTouch))
	}
}

func TestChangesAreToldInTheOwnersWords(t *testing.T) {
	p := &Page{Options: Options{Owner: &owner.Owner{Instance: &instance.Instance{Machine: termux.Host{Home: "/home"}}}}}
	type steps = []history.Step
	remove := func(path history.Path) history.Step { return history.Step{Do: history.Remove, Path: path} }
	move := func(from, to history.Path) history.Step { return history.Step{Do: history.Put, From: from, Path: to} }
	edit := history.Step{Do: history.Put, Path: "/home/a.md", Kept: "/gone"}
	for want, steps := range map[string]steps{
		"Deleted 2 photos from Camera":              {remove("/Camera/a.JPG"), remove("/Camera/b.heic")},
		"Deleted 2 files":                           {remove("/Camera/a.jpg"), remove("/notes/b.md")},
		"Changed a.md in your home folder":          {edit, edit},
		"Renamed a to b":                            {move("/x/a", "/x/b")},
		"Created the folder new in x":               {{Do: history.Mkdir, Path: "/x/new"}},
		"Deleted c from x, moved 2 photos to Album": {{Do: history.Mkdir, Path: "/Album"}, move("/a.png", "/Album/a.png"), move("/b.png", "/Album/b.png"), remove("/x/c")},
	} {
		if got := sentence(p.stepPhrases(steps)...); got != want {
			t.Errorf("got %q, not %q", got, want)
		}
	}
}

func TestClientsThatWorkAtOnceEachKeepTheirBurstUntilTheyPause(t *testing.T) {
	var events []owner.Event
	for minutesAgo, client := range "abab------a" {
		events = append(events, owner.Event{Entry: audit.Entry{Client: string(client), Time: time.Unix(-60*int64(minutesAgo), 0)}})
	}
	got := ""
	for _, group := range inBursts(events) {
		got += strings.Repeat(who(group[0]), len(group)) + " "
	}
	if got != "aa bb ------ a " {
		t.Errorf("got %q", got)
	}
}

func TestAPairingIsNotToldAsTheUseOfTheOwnersToken(t *testing.T) {
	if got := who(owner.Event{Entry: audit.Entry{Tool: "pair", Peer: "10.0.0.2"}}); got != "A computer at 10.0.0.2" {
		t.Errorf("got %q", got)
	}
}

func TestACallThatHasNotEndedIsNotToldAsDone(t *testing.T) {
	p := &Page{Options: Options{Owner: &owner.Owner{Instance: &instance.Instance{}}}}
	for outcome, want := range map[string]string{"started": "Began to delete a", "error": "Tried to delete a", "ok": "Deleted a"} {
		if got := p.rowOf(owner.Event{Entry: audit.Entry{Tool: "delete_path", Path: "/a", Outcome: outcome}}).Title; got != want {
			t.Errorf("got %q, not %q", got, want)
		}
	}
}
