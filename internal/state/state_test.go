package state

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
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
			if f, err := os.Open(d.ringPath("daemon", 1)); err == nil {
				owned(f)
				f.Close()
			}
		}
	})
	for range 200 {
		first, firstErr := d.ClaimRing("daemon")
		second, secondErr := d.ClaimRing("daemon")
		if firstErr != nil || secondErr != nil || first.Path != d.ringPath("daemon", 1) || second.Path != d.ringPath("daemon", 2) {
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
