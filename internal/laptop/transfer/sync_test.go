package transfer

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"termux-mcp/internal/base/filesync"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted is a phone that lists what it is told to. Each of its files is all x.
type scripted struct {
	entries []filesync.Entry
	reach   func() int64 // how many bytes get through before the link breaks
}

func (s scripted) List(_ filesync.Patterns, visit func(filesync.Entry) error) error {
	for _, e := range s.entries {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func (s scripted) Send(wanted []filesync.Entry, deliver func(filesync.Entry, io.Reader) error) error {
	for _, e := range wanted {
		var content io.Reader = strings.NewReader(strings.Repeat("x", int(e.Size-e.Have.Bytes)))
		if reach := s.reach(); reach < e.Size-e.Have.Bytes {
			content = io.MultiReader(io.LimitReader(content, reach), iotest.ErrReader(filesync.LinkBroke(io.EOF)))
		}
		if err := deliver(e, content); err != nil {
			return err
		}
	}
	return nil
}

func pull(t *testing.T, phone scripted, local string) (Result, error) {
	transfer := &Transfer{Warn: func(err error) { t.Log(err) }}
	laptop := newDisk(local, transfer.Warn)
	defer laptop.Close()
	j := &job{Transfer: transfer, from: phone, to: laptop}
	must(t, j.list(t.Context()))
	err := j.run(t.Context(), func() (string, error) { return "", nil })
	return transfer.result, err
}

func TestANameFromThePhoneCannotLeadOutOfTheDestination(t *testing.T) {
	outside := t.TempDir()
	destination := filepath.Join(outside, "src")
	must(t, os.Mkdir(destination, 0o755))
	must(t, os.WriteFile(filepath.Join(outside, "precious"), []byte("mine"), 0o644))
	must(t, os.Symlink("..", filepath.Join(destination, "up")))

	phone := scripted{reach: func() int64 { return 1 }}
	for _, name := range []filesync.Name{".", "..", "."} {
		phone.entries = append(phone.entries, filesync.Entry{Name: name, Kind: filesync.Folder})
	}
	for _, name := range []string{"../precious", "../new", outside + "/new", "up/new", "a/../../new", "", ".", "nul\x00", "fine", "fine/x"} {
		phone.entries = append(phone.entries, filesync.Entry{Name: filesync.Name(name), Kind: filesync.File, Version: filesync.Version{Size: 1}})
	}
	result, err := pull(t, phone, destination)
	must(t, err)
	names, _ := os.ReadDir(outside)
	precious, _ := os.ReadFile(filepath.Join(outside, "precious"))
	if len(names) != 2 || string(precious) != "mine" {
		t.Errorf("outside the destination are now %v, and precious holds %q", names, precious)
	}
	if result.Copied != 1 || result.Failed != len(phone.entries)-2 {
		t.Errorf("only `fine` should be copied, and the rest reported: %+v", result)
	}
}

func TestASyncGoesOnWhileItGetsFurtherAndThenGivesUp(t *testing.T) {
	const size, step = filesync.ResumeBytes, filesync.ResumeBytes / 32
	local, tries, goodTries := filepath.Join(t.TempDir(), "copy"), 0, 20
	phone := scripted{
		entries: []filesync.Entry{{Name: filesync.Root, Kind: filesync.File, Version: filesync.Version{Size: size}}},
		reach: func() int64 {
			if tries++; tries > goodTries {
				return 0
			}
			return step
		},
	}
	if _, err := pull(t, phone, local); !filesync.IsBroken(err) || tries != goodTries+1+maxFruitlessTries {
		t.Fatalf("after %d tries: %v", tries, err)
	}
	tries = 0
	_, err := pull(t, phone, local)
	must(t, err)
	if got, _ := os.ReadFile(local); string(got) != strings.Repeat("x", size) || tries != 12 {
		t.Errorf("the second run took %d tries for %d bytes", tries, len(got))
	}
}
