package link

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestThePhoneIsFoundPastASilentAddressAndTriedThereFirstNextTime(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	phone := httptest.NewUnstartedServer(nil)
	phone.Config.ErrorLog = log.New(io.Discard, "", 0)
	phone.StartTLS()
	defer phone.Close()
	old, now := silent.Addr().String(), phone.Listener.Addr().String()
	file := PhoneFile(filepath.Join(t.TempDir(), "phone.json"))
	must(t, file.Save(Phone{Pin: Pin(phone.Certificate().Raw), Addresses: []string{old, now}}))

	l, err := file.Link()
	must(t, err)
	if !slices.Equal(l.Addresses, []string{old, now}) {
		t.Fatalf("a phone that was not paired over its hotspot is sought at %v", l.Addresses)
	}
	conn, err := l.Dial(t.Context())
	must(t, err)
	defer conn.Close()
	saved, err := file.Load()
	must(t, err)
	if conn.Address != now || !slices.Equal(saved.Addresses, []string{now, old}) {
		t.Errorf("connected to %s, and saved %v", conn.Address, saved.Addresses)
	}
}

func TestOnlyTheLatestAddressesAreKept(t *testing.T) {
	var p Phone
	for i := range 20 {
		p.Remember(fmt.Sprint(i % 10))
	}
	p.Remember("5")
	if got := strings.Join(p.Addresses, ""); got != "59876432" {
		t.Errorf("got %s", got)
	}
}

func TestAMissingOrDamagedPhoneFileSaysToPair(t *testing.T) {
	file := PhoneFile(filepath.Join(t.TempDir(), "phone.json"))
	if _, err := file.Link(); !errors.Is(err, ErrNotPaired) {
		t.Errorf("got %v", err)
	}
	for _, content := range []string{"", "{}", `{"token": secret}`} {
		must(t, os.WriteFile(string(file), []byte(content), 0o600))
		if _, err := file.Link(); err == nil || !strings.Contains(err.Error(), "termux-mcp pair") {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
