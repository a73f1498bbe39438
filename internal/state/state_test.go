package state

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func fresh(t *testing.T) Dir {
	t.Helper()
	d, err := Open(filepath.Join(t.TempDir(), "state"))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestFirstUsersAllGetOnePrivateToken(t *testing.T) {
	d := fresh(t)
	var tokens [8]string
	var wg sync.WaitGroup
	for i := range tokens {
		wg.Go(func() { tokens[i], _ = d.Token() })
	}
	wg.Wait()
	for _, token := range tokens {
		if token != tokens[0] || !regexp.MustCompile(`^[0-9a-z]{4}(-[0-9a-z]{4}){5}$`).MatchString(token) {
			t.Fatalf("got %q", tokens)
		}
	}
	if info, err := os.Stat(d.join("token")); err != nil || info.Mode() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestEmptyTokenFileLetsNobodyIn(t *testing.T) {
	d := fresh(t)
	if err := os.WriteFile(d.join("token"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := d.Token(); err == nil || !strings.Contains(err.Error(), "token rotate") {
		t.Errorf("got %v", err)
	}
}

func TestCertificateIsKept(t *testing.T) {
	d := fresh(t)
	first, err := d.Certificate()
	if err != nil {
		t.Fatal(err)
	}
	if second, err := d.Certificate(); err != nil || !bytes.Equal(first.Certificate[0], second.Certificate[0]) {
		t.Errorf("the certificate changed: %v", err)
	}
}

func TestLookingAtARingNeverCostsItsOwnerTheClaim(t *testing.T) {
	d := fresh(t)
	var looking sync.WaitGroup
	var done atomic.Bool
	defer looking.Wait()
	defer done.Store(true)
	looking.Go(func() {
		for !done.Load() {
			if f, err := os.Open(d.sessionDirPath("daemon", 1)); err == nil {
				isLocked(f)
				f.Close()
			}
		}
	})
	for range 200 {
		first, firstErr := d.ClaimSessionDir("daemon")
		second, secondErr := d.ClaimSessionDir("daemon")
		if firstErr != nil || secondErr != nil || first.Path != d.sessionDirPath("daemon", 1) || second.Path != d.sessionDirPath("daemon", 2) {
			t.Fatalf("got %v, %v, %v, %v", first, second, firstErr, secondErr)
		}
		first.Release()
		second.Release()
	}
}

func TestOpenMakesTheFolderPrivateAndRefusesANewerFormat(t *testing.T) {
	d := fresh(t)
	if err := os.Chmod(string(d), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(d.join("format"), []byte("99\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(string(d)); err == nil || !strings.Contains(err.Error(), "upgrade termux-mcp") || !d.private() {
		t.Errorf("got %v, private %v", err, d.private())
	}
}

func TestFormatOneIsMigratedWithItsToken(t *testing.T) {
	d := Dir(t.TempDir())
	const token = "the-token-of-the-first-release"
	check(t, os.WriteFile(d.join(formatFile), []byte("1\n"), 0o600), os.WriteFile(d.join(tokenFile), []byte(token+"\n"), 0o600))
	_, openErr := Open(string(d))
	got, tokenErr := d.Token()
	stored, readErr := os.ReadFile(d.join(formatFile))
	check(t, openErr, tokenErr, readErr)
	if got != token || string(stored) != "3\n" || d.Locked() {
		t.Errorf("token %q, format %q, locked %v", got, stored, d.Locked())
	}
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestANamedTokenIsStoredAsAHashAndWrittenOnceAMinute(t *testing.T) {
	d := fresh(t)
	token, err := d.AddClient(Client{Name: "notes", Folders: []string{"/n"}, ReadOnly: true})
	check(t, err)
	if c, found := d.Identify(token); !found || c.Name != "notes" || c.Folders[0] != "/n" || !c.ReadOnly {
		t.Errorf("got %+v, %v", c, found)
	}
	first, _ := os.ReadFile(d.join(clientsFile))
	d.Identify(token)
	second, _ := os.ReadFile(d.join(clientsFile))
	if !bytes.Equal(first, second) || !bytes.Contains(first, []byte("last_used")) || bytes.Contains(first, []byte(token)) {
		t.Errorf("after one use:\n%s\nafter two:\n%s", first, second)
	}
	for _, wrong := range []string{"", hashOf(token), token + " "} {
		if _, found := d.Identify(wrong); found {
			t.Errorf("%q got in", wrong)
		}
	}
}

func TestNoChangeOfTheClientsUndoesAnother(t *testing.T) {
	d := fresh(t)
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			name := strconv.Itoa(i)
			token, err := d.AddClient(Client{Name: name})
			wg.Go(func() { d.Identify(token) })
			if i%2 == 0 {
				err = errors.Join(err, d.RevokeClient(name))
			}
			if _, found := d.Identify(token); err != nil || found != (i%2 == 1) {
				t.Errorf("client %d: found %v, %v", i, found, err)
			}
		})
	}
	wg.Wait()
	if clients, err := d.Clients(); err != nil || len(clients) != 4 {
		t.Errorf("got %+v, %v", clients, err)
	}
}

func TestAnExpiringTokenCannotBeMadeToLastByAnOlderRelease(t *testing.T) {
	d := fresh(t)
	token, err := d.AddClient(Client{Name: "guest", Expires: time.Now().Add(time.Hour)})
	check(t, err)
	if c, found := d.Identify(token); !found || !d.HasClient("guest") || c.Hash == hashOf(token) {
		t.Errorf("got %+v, %v", c, found)
	}
	for _, expires := range []time.Time{time.Now(), {}} {
		check(t, d.changeClients(func(clients []Client) ([]Client, error) {
			clients[0].Expires = expires
			return clients, nil
		}))
		if _, found := d.Identify(token); found {
			t.Errorf("it works with the expiry %v", expires)
		}
	}
}
