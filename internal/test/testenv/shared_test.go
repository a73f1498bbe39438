package testenv

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestSharedStorageBehavesLikeAPhones(t *testing.T) {
	dir := SharedStorage(t)
	must(t, os.WriteFile(dir+"/Café.txt", []byte("text"), 0o755))
	if out, err := exec.Command("cat", dir+"/CAFÉ.TXT").Output(); string(out) != "text" {
		t.Errorf("a child read %q in another case: %v", out, err)
	}
	then := time.Unix(1e9, 0)
	must(t, os.Chmod(dir+"/café.txt", 0o400))
	must(t, os.Chtimes(dir+"/café.txt", then, then))
	info, err := os.Stat(dir + "/Café.txt")
	must(t, err)
	if info.Mode() != 0o660 || !info.ModTime().Equal(then) {
		t.Errorf("mode %v, modified %v", info.Mode(), info.ModTime())
	}
	if os.Symlink("x", dir+"/link") == nil || os.Link(dir+"/Café.txt", dir+"/link") == nil {
		t.Error("a link was made")
	}
	must(t, os.Mkdir(dir+"/12:30", 0o700))
	for _, name := range []string{"/a:b", "/12:30/plain"} {
		for _, err := range []error{os.WriteFile(dir+name, nil, 0o600), os.Rename(dir+"/Café.txt", dir+name)} {
			if !errors.Is(err, syscall.EPERM) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	must(t, os.Remove(dir+"/12:30"))
	if err := os.Rename(dir+"/Café.txt", t.TempDir()+"/moved"); !errors.Is(err, syscall.EXDEV) {
		t.Errorf("a rename to another file system: %v", err)
	}

	open, err := os.Open(dir + "/Café.txt")
	must(t, err)
	defer open.Close()
	must(t, os.Remove(dir+"/Café.txt"))
	if entries, err := os.ReadDir(dir); len(entries) != 0 || err != nil {
		t.Errorf("a file that was deleted while open left %v: %v", entries, err)
	}
}
