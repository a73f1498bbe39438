package confine

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/test/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// build makes files that hold their own names, and links from entries such as "a -> b", where TOP is the folder.
func build(t *testing.T, top string, entries ...string) string {
	t.Helper()
	top, err := filepath.EvalSymlinks(top)
	must(t, err)
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		must(t, os.MkdirAll(filepath.Dir(top+"/"+name), 0o755))
		if isLink {
			must(t, os.Symlink(strings.Replace(target, "TOP", top, 1), top+"/"+name))
		} else {
			must(t, os.WriteFile(top+"/"+name, []byte(name), 0o644))
		}
	}
	return top
}

func read(v *View, path string) (string, error) {
	f, err := v.OpenFile(path, os.O_RDONLY, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(f)
	return string(data), err
}

func second[T any](_ T, err error) error { return err }

// uses tries every method on path, and gives each one's error. spare is a file in the View.
func uses(v *View, path, spare string) map[string]error {
	return map[string]error{
		"read": second(read(v, path)), "create": second(v.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)),
		"stat": second(v.Stat(path)), "lstat": second(v.Lstat(path)), "readlink": second(v.Readlink(path)),
		"readdir": second(v.ReadDir(path)), "resolve": second(v.Resolve(path)), "access": v.Access(path, unix.R_OK),
		"mkdir": v.Mkdir(path, 0o700), "remove": v.Remove(path), "rmdir": v.Rmdir(path), "symlink": v.Symlink("x", path),
		"chtimes": v.Chtimes(path, time.Time{}, time.Now()), "chmod": v.Chmod(path, 0o600), "lchown": v.Lchown(path, -1, -1),
		"rename from": v.Rename(path, spare), "rename to": v.Rename(spare, path), "check": v.Check(path, Read),
	}
}

func TestWhatIsOutsideIsRefusedAlikeWhetherItExistsOrNot(t *testing.T) {
	top := build(t, t.TempDir(), "in/f", "in/app/state/token", "in/"+TrashName+"/f", "out/token", "inside/token", "hop -> out", "loop -> loop",
		"in/rel -> ../out", "in/abs -> TOP/out", "in/chain -> rel", "in/alias -> app/state", "in/circle -> ../loop")
	v := New([]string{top + "/in"}, []string{top + "/in/app/state", top + "/in/config"}, false)
	for dir := range strings.FieldsSeq("out inside none loop hop in/.. in/../out in/rel in/abs in/chain in/circle in/none/../../out " +
		"out/../in hop/../in in/app/state in/app/STATE in/alias in/config in/app/state/.. in/" + TrashName) {
		for _, name := range []string{"token", "absent"} {
			for use, err := range uses(v, top+"/"+dir+"/"+name, top+"/in/f") {
				if !errors.Is(err, ErrOutside) || errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%s %s/%s: %v", use, dir, name, err)
				}
			}
		}
	}
	if _, err := v.OpenFile(top+"/in/config", os.O_CREATE|os.O_WRONLY, 0o600); !errors.Is(err, ErrOutside) {
		t.Errorf("settings that do not exist yet were made: %v", err)
	}
	for dir, hidden := range map[string]string{"in": TrashName, "in/app": "state"} {
		entries, err := v.ReadDir(top + "/" + dir)
		if err != nil || slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == hidden }) {
			t.Errorf("%s lists %v, %v", dir, entries, err)
		}
	}
}

func TestLinksThatEndInsideWork(t *testing.T) {
	top := build(t, t.TempDir(), "sdcard/Notes/d/f", "other/g", "home/storage/shared -> ../../sdcard", "sdcard/Notes/rel -> d",
		"sdcard/Notes/abs -> TOP/home/storage/shared/Notes/d", "sdcard/Notes/round -> ../Notes/d", "other/across -> TOP/sdcard/Notes/d",
		"sdcard/Notes/dangling -> d/new", "sdcard/Notes/loop -> loop")
	notes := top + "/sdcard/Notes"
	v := New([]string{notes, top + "/other"}, nil, false)
	for dir := range strings.FieldsSeq("sdcard/Notes/d home/storage/shared/Notes/d sdcard/Notes/rel sdcard/Notes/abs sdcard/Notes/round " +
		"other/across sdcard/Notes/../Notes/d/./ other/across/../d") {
		if got, err := read(v, top+"/"+dir+"/f"); got != "sdcard/Notes/d/f" {
			t.Errorf("%s: %q, %v", dir, got, err)
		}
	}
	for _, view := range []*View{nil, v} {
		if got, err := view.Resolve(notes + "/dangling"); got != notes+"/d/new" {
			t.Errorf("got %q, %v", got, err)
		}
		for path, want := range map[string]error{
			"/loop": syscall.ELOOP, "/d/f/": syscall.ENOTDIR, "/d/f/x": syscall.ENOTDIR, "/no/x": fs.ErrNotExist,
		} {
			if _, err := read(view, notes+path); !errors.Is(err, want) {
				t.Errorf("%s: %v", path, err)
			}
		}
		must(t, errors.Join(view.Mkdir(notes+"/abs/e", 0o700), view.Symlink("../f", notes+"/d/e/l"), view.Rename(notes+"/rel/e", top+"/other/e")))
		if target, err := view.Readlink(top + "/other/e/l"); target != "../f" || !errors.Is(view.Remove(top+"/other/e"), fs.ErrExist) {
			t.Errorf("got %q, %v", target, err)
		}
		must(t, errors.Join(view.Remove(top+"/other/e/l"), view.Remove(top+"/other/e")))
	}
}

func TestNothingOnTheWayToAPrivateFolderCanBeSwapped(t *testing.T) {
	top := build(t, t.TempDir(), "f", "dotfiles/conf/app/settings", ".config -> dotfiles/conf", "link -> dotfiles")
	v := New([]string{top}, []string{top + "/.config/app", top + "/.local/state/app"}, false)
	for _, name := range []string{"", "/.config", "/dotfiles", "/link/conf", "/.local", "/.LOCAL/state"} {
		for _, err := range []error{v.Remove(top + name), v.Rename(top+name, top+"/x"), v.Rename(top+"/f", top+name), v.Symlink("f", top+name)} {
			if !errors.Is(err, ErrOutside) {
				t.Errorf("%q: %v", name, err)
			}
		}
	}
	must(t, errors.Join(v.Mkdir(top+"/.local", 0o700), v.Rename(top+"/f", top+"/.config/f"), v.Remove(top+"/link")))
	if _, err := read(New([]string{top + "/dotfiles/conf/app"}, []string{top + "/.config"}, false), top+"/.config/app/settings"); err == nil {
		t.Error("a folder inside a private one was granted")
	}
}

func TestALinkThatReplacedAGrantedFolderGrantsNothing(t *testing.T) {
	top := build(t, t.TempDir(), "out/f", "in -> out")
	if _, err := read(New([]string{top + "/in"}, nil, false), top+"/in/f"); !errors.Is(err, ErrOutside) {
		t.Errorf("got %v", err)
	}
}

func TestAReadOnlyViewChangesNothing(t *testing.T) {
	top := build(t, t.TempDir(), "f", "g")
	for use, err := range uses(New([]string{top}, nil, true), top+"/f", top+"/g") {
		reads := slices.Contains([]string{"read", "stat", "lstat", "readlink", "readdir", "resolve", "access", "check"}, use)
		if errors.Is(err, ErrReadOnly) == reads {
			t.Errorf("%s: %v", use, err)
		}
	}
}

func TestLetterCaseOpensNothingPrivateOnSharedStorage(t *testing.T) {
	top := build(t, testenv.SharedStorage(t), "Notes/f", "Notes/App/state/token", "Notes2/f")
	v := New([]string{top + "/Notes"}, []string{top + "/Notes/App/state"}, false)
	if got, err := read(v, top+"/Notes/F"); got != "Notes/f" {
		t.Errorf("got %q, %v", got, err)
	}
	for _, err := range []error{
		second(read(v, top+"/Notes/app/STATE/token")), second(read(v, top+"/NOTES2/f")), v.Rename(top+"/Notes/APP", top+"/Notes/x"),
	} {
		if !errors.Is(err, ErrOutside) {
			t.Errorf("got %v", err)
		}
	}
}

func TestALinkSwappedInMidCallReachesNothing(t *testing.T) {
	top := build(t, t.TempDir(), "in/d/f", "in/state/deep/f", "out/f", "in/f", "in/0 -> ../out", "in/1 -> state/deep", "in/2 -> state/deep/f")
	v := New([]string{top + "/in"}, []string{top + "/in/state"}, false)
	var stop atomic.Bool
	var swapper sync.WaitGroup
	swapper.Go(func() {
		for !stop.Load() {
			for link, path := range map[string]string{"/in/0": "/in/d", "/in/1": "/in/d", "/in/2": "/in/f"} {
				for _, move := range [][2]string{{path, "/in/aside"}, {link, path}, {path, link}, {"/in/aside", path}} {
					_ = syscall.Rename(top+move[0], top+move[1])
				}
			}
		}
	})
	defer swapper.Wait()
	defer stop.Store(true)
	for opened, refused := 0, 0; opened < 300 || refused < 300; {
		for _, path := range []string{"in/d/f", "in/f"} {
			switch got, err := read(v, top+"/"+path); {
			case err != nil:
				refused++
			case got == path:
				opened++
			default:
				t.Fatalf("%s gave %s", path, got)
			}
		}
	}
}

func TestFirstMissingAtEveryDepth(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, errors.Join(err, os.MkdirAll(dir+"/a/b", 0o700), os.Symlink("nowhere", dir+"/a/link")))
	for _, v := range []*View{nil, New([]string{dir}, nil, true)} {
		for path, want := range map[string]string{
			dir + "/a/b": "", dir + "/a/b/x": dir + "/a/b/x", dir + "/a/x/y/": dir + "/a/x", dir + "/x/y/z/z/z/z/z/z": dir + "/x",
			dir + "/a/link": "", "/": "", "": "",
		} {
			if got := v.FirstMissing(path); got != want {
				t.Errorf("%q: got %q, want %q", path, got, want)
			}
		}
	}
	const top = "/termux-mcp-has-no-such-folder"
	if whole, confined := (*View)(nil).FirstMissing(top+"/y"), New([]string{dir}, nil, true).FirstMissing(top+"/y"); whole != top || confined != "" {
		t.Errorf("got %q, and outside a View %q", whole, confined)
	}
}

// Rename keeps these tests short. The program calls Move, since it renames between views.
func (v *View) Rename(from, to string) error { return Move(v, from, v, to, unix.Renameat) }
