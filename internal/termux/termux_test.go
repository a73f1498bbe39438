package termux

import (
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/test/testenv"
)

// phone makes a Termux-shaped prefix with the given scripts and files in it.
func phone(t *testing.T, files map[string]string) Host {
	t.Helper()
	prefix := filepath.Join(t.TempDir(), "com.termux", "files", "usr")
	for _, dir := range []string{"bin", "lib"} {
		if err := os.MkdirAll(filepath.Join(prefix, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("/bin/sh", prefix+"/bin/sh"); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		os.Remove(filepath.Join(prefix, name))
		if err := os.WriteFile(filepath.Join(prefix, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	h, _ := Detect([]string{"PREFIX=" + prefix, "SECRET=1"}, nil, "/x/termux-mcp")
	return h
}

func TestPrefixAloneIsNotTermux(t *testing.T) {
	h, _ := Detect([]string{"PREFIX=" + t.TempDir()}, nil, "/x")
	if h.Android != (runtime.GOOS == "android") || h.Shell() != "/bin/sh" || h.Tmp != "/tmp" {
		t.Errorf("got %+v", h)
	}
}

func TestCommandsGetWhatLoginWouldGive(t *testing.T) {
	h := phone(t, map[string]string{"lib/libtermux-exec.so": ""})
	env := h.Spawner("SECRET").Env
	for name, want := range map[string]string{
		"TMPDIR": h.Prefix + "/tmp", "HOME": filepath.Dir(h.Prefix) + "/home", "PATH": h.Prefix + "/bin",
		"LD_PRELOAD": h.Prefix + "/lib/libtermux-exec.so", "SECRET": "",
	} {
		if got := proc.Getenv(env, name); got != want {
			t.Errorf("%s=%q, want %q", name, got, want)
		}
	}
}

func TestAPreloadThatCrashesInExecIsLeftOut(t *testing.T) {
	h := phone(t, nil)
	testenv.BrokenTermuxExec(t, h.Prefix+"/lib/libtermux-exec-ld-preload.so")
	if got := proc.Getenv(h.Spawner().Env, "LD_PRELOAD"); got != "" {
		t.Errorf("LD_PRELOAD=%s", got)
	}
}

func TestLinkersExtraArgumentIsDropped(t *testing.T) {
	const self, linker = "/data/data/com.termux/files/usr/bin/termux-mcp", "/apex/com.android.runtime/bin/linker64"
	for _, given := range [][]string{{self, "token"}, {"token"}} {
		h, args := Detect([]string{"TERMUX_EXEC__PROC_SELF_EXE=" + self}, given, linker)
		if !slices.Equal(args, []string{"token"}) || h.Self != self || h.Linker != linker {
			t.Errorf("%q: got %q, %+v", given, args, h)
		}
	}
	if _, args := Detect(nil, []string{self}, self); len(args) != 1 {
		t.Error("dropped an argument without the linker")
	}
}

func TestZoneComesFromThePhone(t *testing.T) {
	for _, files := range []map[string]string{
		{"bin/getprop": "#!/bin/sh\necho Asia/Kolkata\n", "bin/date": "#!/bin/sh\necho +0530\n"},
		{"bin/getprop": "#!/bin/sh\necho No/Data\n", "bin/date": "#!/bin/sh\necho +0530\n"},
	} {
		h := phone(t, files)
		if _, offset := time.Now().In(h.Zone(h.Spawner())).Zone(); offset != 19800 {
			t.Errorf("%q: offset %d", files, offset)
		}
	}
}

func TestHintsForTmpAndStorage(t *testing.T) {
	h := phone(t, nil)
	h.Sdcard, h.Home = filepath.Join(t.TempDir(), "sdcard"), t.TempDir()
	want := func(path, words string) {
		t.Helper()
		if got := h.Hint(&fs.PathError{Path: path, Err: fs.ErrPermission}); !strings.Contains(got, words) || words == "" && got != "" {
			t.Errorf("%s: got %q, want %q", path, got, words)
		}
	}
	mkdir := func(path string) {
		if err := os.MkdirAll(path, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	want("/tmp/a", "$TMPDIR")
	want("/tmpx", "")
	want(h.Sdcard+"/a", "termux-setup-storage")

	// The permission was given in Android's settings, so the fault is the colon.
	mkdir(h.Sdcard)
	want(h.Sdcard+"/12:30.txt", "")
	want("/storage/emulated/0/12:30.txt", "")
	want(h.Home+"/storage/dcim", "termux-setup-storage")

	mkdir(h.Home + "/storage/shared")
	want(h.Home+"/storage/dcim", "")
}

func TestInterfacesAgreeWithTheStandardLibrary(t *testing.T) {
	known, err := net.InterfaceAddrs()
	if err != nil {
		t.Skip("denied here, as on Android")
	}
	found := interfaces()
	for _, l := range found {
		if !slices.ContainsFunc(known, func(a net.Addr) bool { return strings.HasPrefix(a.String(), l.ip.String()+"/") }) {
			t.Errorf("%v is not among %v", l, known)
		}
	}
	if !slices.ContainsFunc(found, func(l netInterface) bool { return l.ip.IsLoopback() }) {
		t.Errorf("no loopback in %v", found)
	}
}
