package proc

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func spawner() Spawner { return Spawner{Env: []string{"PATH=" + os.Getenv("PATH")}} }

func script(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRunGivesOutputAndExit(t *testing.T) {
	out, err := spawner().Run(t.Context(), `a\n $b`, "sh", "-c", "cat; echo bad >&2; exit 3")
	if err != nil || string(out.Stdout) != `a\n $b` || string(out.Stderr) != "bad\n" || out.Exit.Code != 3 {
		t.Fatalf("got %+v, %v", out, err)
	}
}

func TestRunKillsAtTheDeadline(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	out, err := spawner().Run(ctx, "", "sh", "-c", "sleep 300 & wait")
	if !errors.Is(err, context.DeadlineExceeded) || out.Exit != (Exit{137, syscall.SIGKILL}) {
		t.Fatalf("got %+v, %v", out, err)
	}
}

func TestLookPathSkipsRelativeFoldersAndPlainFiles(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	script(t, filepath.Join(dir, "here"), "#!/bin/sh\n")
	if _, err := (Spawner{Env: []string{"PATH=.:"}}).LookPath("here"); !errors.Is(err, ErrNotFound) {
		t.Errorf("found a program through a relative PATH entry: %v", err)
	}
	if _, err := spawner().LookPath(dir); err == nil {
		t.Error("took a folder for a program")
	}
}

func TestSetenvReplacesAndRemoves(t *testing.T) {
	got := Setenv([]string{"A=1", "AB=2", "C=3"}, "A=4", "C")
	if want := []string{"AB=2", "A=4"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTermuxShebangRunsFromThePrefix(t *testing.T) {
	s := spawner()
	s.Prefix = filepath.Join(t.TempDir(), "usr")
	script(t, s.Prefix+"/bin/env", "#!/bin/sh\necho termux env \"$@\"\n")
	tool := script(t, s.Prefix+"/bin/tool", "#!/usr/bin/env python\n")
	out, err := s.Run(t.Context(), "", tool, "x")
	if want := "termux env python " + tool + " x"; err != nil || strings.TrimSpace(string(out.Stdout)) != want {
		t.Fatalf("got %q, %v, want %q", out.Stdout, err, want)
	}
}

func TestPlayBuildGoesThroughTheLinker(t *testing.T) {
	s := Spawner{Prefix: filepath.Join(t.TempDir(), "usr"), Linker: "/system/bin/linker64"}
	sh := script(t, s.Prefix+"/bin/sh", "\x7fELF")
	tool := script(t, s.Prefix+"/bin/tool", "#!/bin/sh -e\n")
	const self = "TERMUX_EXEC__PROC_SELF_EXE="
	for path, want := range map[string]launch{
		sh:                    {s.Linker, []string{"name", sh, "x"}, []string{self + sh}},
		tool:                  {s.Linker, []string{sh, sh, "-e", tool, "x"}, []string{self + tool}},
		"/system/bin/getprop": {path: "/system/bin/getprop", argv: []string{"name", "x"}},
	} {
		if got := s.launchFor(path, []string{"name", "x"}); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}
