package e2e

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"termux-mcp/internal/test/testenv"
)

func seededBytes(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

// tree describes all below a folder, with dates and checksums.
func (h *home) tree(name string) string {
	h.t.Helper()
	var lines strings.Builder
	must(h.t, fs.WalkDir(os.DirFS(h.path(name)), ".", func(below string, found fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := found.Info()
		content, _ := os.ReadFile(h.path(name + "/" + below)) // A folder has none.
		if err == nil {
			fmt.Fprintf(&lines, "%q %d %x\n", below, info.ModTime().UnixNano(), crc32.ChecksumIEEE(content))
		}
		return err
	}))
	return lines.String()
}

// bothWays runs a test for push and for pull. Paths are relative to the homes of from and to.
func bothWays(t *testing.T, test func(t *testing.T, command string, d *daemon, laptop, from, to *home)) {
	t.Parallel()
	for _, command := range []string{"push", "pull"} {
		t.Run(command, func(t *testing.T) {
			d := start(t, "TZ=Asia/Kathmandu")
			laptop := d.pairedLaptop()
			laptop.env = append(laptop.env, "TZ=America/St_Johns")
			if command == "push" {
				test(t, command, d, laptop, laptop, d.home)
			} else {
				test(t, command, d, laptop, d.home, laptop)
			}
		})
	}
}

func TestAFolderIsCopiedWithItsNamesAndDatesAndOnlyOnce(t *testing.T) {
	bothWays(t, func(t *testing.T, command string, _ *daemon, laptop, from, to *home) {
		names := []string{"a b#?%41&.txt", "~", "-dash", "new\nline", " café ", "$HOME", ".hidden", "deep/er/名", strings.Repeat("n", 255)}
		for i, name := range names {
			from.write("trip/"+name, seededBytes(byte(i), i*150_000))
		}
		from.sh("mkdir trip/empty; ln -s ../elsewhere trip/link; touch -d '2017-06-01 12:00:00.123456789' trip trip/* trip/deep/er/*")
		out, errs := laptop.cli(0, command, "trip", "copy")
		contains(t, out, "Copied 9 files")
		equal(t, errs, "termux-mcp: warning: link: left out, as it is a link or special file\n")
		from.sh("touch -r trip date; rm trip/link; touch -r date trip")
		equal(t, to.tree("copy"), from.tree("trip"))

		from.write("trip/deep/more", "more")
		to.write("copy/only-here", "stays")
		out, _ = laptop.cli(0, command, "trip", "copy")
		contains(t, out, "Copied 1 file (4 B)", "9 already there")
		equal(t, to.read("copy/deep/more")+to.read("copy/only-here"), "morestays")
		out, _ = laptop.cli(0, command, "trip/-dash", "copy")
		contains(t, out, "Copied 0 files", "1 already there")
	})
}

func TestANameThatIsNotUTF8ComesBackAsItWas(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	d.write("old/caf\xe9/\xff", "one")
	laptop.cli(0, "pull", "old", ".")
	laptop.write(`old/caf\xe9/\xff`, "other")
	laptop.cli(0, "push", "old", ".")
	equal(t, d.read("old/caf\xe9/\xff")+d.sh("find old | wc -l"), "other3\n")
}

func TestWhereACopyLands(t *testing.T) {
	bothWays(t, func(t *testing.T, command string, _ *daemon, laptop, from, to *home) {
		from.write("src/f", "content")
		to.write("there/src/old", "")
		for _, c := range [][3]string{
			{"src/f", "new/name", "new/name"},
			{"src/f", "there", "there/f"},
			{"src/f", "slash/", "slash/f"},
			{"src", "renamed", "renamed/f"},
			{"src", "renamed", "renamed/f"},
			{"src", "new", "new/src/f"},
			{"src", "new", "new/src/f"},
			{"src/.", "there/src/", "there/src/f"},
			{"src", "there/src", "there/src/f"},
		} {
			os.Remove(to.path(c[2]))
			laptop.cli(0, command, c[0], c[1])
			equal(t, to.read(c[2]), "content")
		}
		_, errs := laptop.cli(1, command, "missing", "anywhere")
		contains(t, errs, "no such file")
		_, errs = laptop.cli(1, command, "src", "there/f")
		contains(t, errs, "there/f is a file")
		equal(t, to.read("there/f"), "content")
		equal(t, exists(to.path("anywhere")), false)
		laptop.cli(2, command, "only-one")
	})
}

func TestExclusionsAndADryRun(t *testing.T) {
	bothWays(t, func(t *testing.T, command string, _ *daemon, laptop, from, to *home) {
		for _, name := range []string{"a.txt", "b.tmp", "lib/c.tmp", "lib/build", "build/d", "lib/docs/e", "docs/f", ".termux-mcp-trash/1/g"} {
			from.write("site/"+name, name)
		}
		line := []string{command, "site", ".", "--exclude", "*.tmp", "--exclude", "build/", "--exclude=/docs"}
		out, _ := laptop.cli(0, append(line, "--dry-run")...)
		equal(t, strings.ReplaceAll(out, to.dir+"/", ""),
			"add      site/a.txt\nadd      site/lib/build\nadd      site/lib/docs/e\nWould copy 3 files (24 B) to site.\n")
		equal(t, exists(to.path("site")), false)
		laptop.cli(0, line...)
		equal(t, to.sh("find site -type f | sort"), "site/a.txt\nsite/lib/build\nsite/lib/docs/e\n")

		to.write("site/a.txt", "edited")
		to.sh("touch -d tomorrow site/a.txt")
		out, _ = laptop.cli(0, append(line, "--dry-run")...)
		contains(t, out, "site/a.txt, which is newer", "2 already there")
		equal(t, to.read("site/a.txt"), "edited")
		laptop.cli(2, command, "site", ".", "--exclude", "[")
	})
}

func TestALinkAtTheDestinationLeadsNowhere(t *testing.T) {
	bothWays(t, func(t *testing.T, command string, _ *daemon, laptop, from, to *home) {
		for _, name := range []string{"up/precious", "linked", "fine"} {
			from.write("src/"+name, "theirs")
		}
		to.write("precious", "mine")
		to.sh("mkdir src; ln -s .. src/up; ln -s ../precious src/linked")
		_, errs := laptop.cli(1, command, "src", ".")
		contains(t, errs, "src/up is a link", "src/linked is a link", "2 could not be copied")
		equal(t, to.read("precious")+to.read("src/fine"), "minetheirs")
	})
}

func TestSharedStorageTakesWhatItCanTellApartAndNothingTwice(t *testing.T) {
	bothWays(t, func(t *testing.T, command string, _ *daemon, laptop, from, _ *home) {
		card := testenv.SharedStorage(t)
		for _, name := range []string{"A.jpg", "a.jpg", "Dir/x", "dir/y", "b", "what?", "z"} {
			from.write("src/"+name, name)
		}
		for _, want := range []string{"Copied 4 files", "Copied 0 files"} {
			out, errs := laptop.cli(1, command, "src", card)
			contains(t, out, want)
			contains(t, errs, "a.jpg: the destination cannot tell this name from A.jpg", "dir: the destination cannot", "what?: ", "3 could not")
			equal(t, from.sh(`cd "$1/src"; find . -type f | sort | xargs cat`, card), "A.jpgDir/xbz")
		}
		out, _ := laptop.cli(0, command, "src", "exact")
		contains(t, out, "Copied 7 files")
	})
}

func TestAPullKeepsANewerFileBesideAndNamesIt(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	for _, name := range []string{"edited.txt", "touched", "stale"} {
		d.write("notes/"+name, "phone")
	}
	d.sh("touch -d 2020-01-01 notes/*")
	laptop.cli(0, "pull", "notes", ".")
	laptop.write("notes/edited.txt", "lapto")
	laptop.sh("touch -d '2021-02-03 04:05:06' notes/edited.txt notes/touched")
	d.write("notes/stale", "newer")
	_, errs := laptop.cli(0, "pull", "notes", ".")
	equal(t, errs, "termux-mcp: warning: notes/edited.txt was newer than the phone's, and is kept as edited.kept-20210203-040506.txt\n")
	equal(t, laptop.sh("cd notes; grep . *"), "edited.kept-20210203-040506.txt:lapto\nedited.txt:phone\nstale:newer\ntouched:phone\n")
}

func TestAPushHeedsTheLockAndTheTokensScope(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	laptop.write("f", "new")
	d.write("granted/g", "")
	d.write("secret", "")
	d.cli(0, "lock")
	_, errs := laptop.cli(1, "push", "f", ".")
	contains(t, errs, "locked")
	d.cli(0, "unlock")

	use := func(scope ...string) {
		token, _ := d.cli(0, append([]string{"token", "add"}, scope...)...)
		laptop.write(savedPhone, regexp.MustCompile(`"token": ?"[^"]*"`).ReplaceAllString(laptop.read(savedPhone), `"token":"`+strings.Fields(token)[0]+`"`))
	}
	use("reader", "--read-only", "--folder", d.path("granted"))
	_, errs = laptop.cli(1, "push", "f", ".")
	contains(t, errs, "read-only")
	use("folder", "--folder", d.path("granted"))
	for _, line := range [][]string{{"push", "f", d.dir}, {"push", "f", "../f"}, {"pull", d.path("secret"), "."}} {
		_, errs = laptop.cli(1, line...)
		contains(t, errs, "outside")
	}
	laptop.cli(0, "push", "f", ".")
	equal(t, d.read("granted/f"), "new")
	equal(t, exists(d.path("f")) || exists(laptop.path("secret")), false)
}

func TestATerminalShowsAProgressBar(t *testing.T) {
	d := start(t)
	laptop := d.pairedLaptop()
	link := d.behindRelay(laptop)
	link.holdAfter(1 << 19)
	d.write("film", seededBytes(1, 1<<20))
	terminal, err := pty.StartWithSize(laptop.mcp("pull", "film", "."), &pty.Winsize{Cols: 60, Rows: 24})
	must(t, err)
	defer terminal.Close()
	var shown transcript
	go func() { _, _ = io.Copy(&shown, terminal) }() // It ends with an error when the program does.
	eventually(t, "the bar is drawn", func() bool { return strings.Contains(shown.String(), "\r[#") })
	link.cut()
	eventually(t, "the pull ends", func() bool { return strings.Contains(shown.String(), " \rCopied 1 file (1 MiB)") })
	contains(t, shown.String(), "% of 1 MiB", "B/s")
	for line := range strings.SplitSeq(shown.String(), "\r") {
		equal(t, len(line) < 60, true)
	}
}
