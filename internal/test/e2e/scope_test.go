package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"termux-mcp/internal/test/testenv"
)

func toolNames(tools []listedTool) (names []string) {
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

// The tools come from the daemon's own list, so a new tool or argument fails here until it has a scopeUse.
func TestEachKindOfTokenGetsItsToolsAndNoOthers(t *testing.T) {
	b := newScopeBed(t, "MCP_TOOLSETS=all")
	everything := toolNames(b.listedTools())
	contains(t, fmt.Sprint(everything), "terminal_read_file", "run_command")
	equal(t, fmt.Sprint(toolNames(b.as("equal").listedTools())), fmt.Sprint(everything))
	folder, readOnly := b.as("folder", "--folder", b.dir), b.as("reader", "--folder", b.dir, "--read-only")
	equal(t, fmt.Sprint(toolNames(readOnly.listedTools())), "[read_file list_dir search_files]")
	for _, tool := range folder.listedTools() {
		for _, argument := range tool.InputSchema.textArguments("") {
			if !slices.Contains(notPaths, argument) && !covered(tool.Name, argument) {
				t.Errorf("no scopeUse tries %s of %s", argument, tool.Name)
			}
		}
	}
	for _, client := range []*daemon{folder, readOnly} {
		offered := toolNames(client.listedTools())
		for _, name := range everything {
			if !slices.Contains(offered, name) {
				client.fails(name, args{}, "this token may not do that")
			}
		}
	}
	// By default the terminal_* tools are callable without being listed.
	b.stop(syscall.SIGTERM)
	b.env = append(b.env, "MCP_TOOLSETS=shell,files")
	b.daemon = b.serve()
	folder = b.as("second", "--folder", b.dir)
	for _, name := range everything {
		if strings.HasPrefix(name, "terminal_") {
			folder.fails(name, args{"path": b.outside + "/target.txt"}, "this token may not do that")
		}
	}
}

// This also shows that the refusals in the other tests are not for faulty arguments.
func TestEveryUseWorksInsideAFolderAndOnlyReadsWorkReadOnly(t *testing.T) {
	b := newScopeBed(t)
	elsewhere := newHome(t)
	elsewhere.write("Notes/real/.keep", "")
	must(t, os.Symlink(elsewhere.path("Notes/real"), elsewhere.path("Notes/inner")))
	must(t, os.Symlink(elsewhere.dir, b.outside+"/shared"))
	notes := b.outside + "/shared/Notes"
	folders := []string{"--folder", b.dir, "--folder", notes}
	clients := map[string]*daemon{
		"owner": b.daemon, "equal": b.as("equal"), "folder": b.as("folder", folders...),
		"reader": b.as("reader", append(folders, "--read-only")...),
	}
	for kind, client := range clients {
		for i, use := range scopeUses {
			name := fmt.Sprint(kind, i)
			path := notes + "/inner/" + name
			switch use.wants {
			case "file":
				elsewhere.write("Notes/real/"+name, "needle")
			case "dir":
				elsewhere.write("Notes/real/"+name+"/f", "needle")
			case "changed":
				client.post("/mcp", toolCall(1, "write_file", args{"path": path, "content": "x"}))
			}
			before := describeFiles(elsewhere.dir, func(string) bool { return false })
			seen, failed := use.try(client, path)
			if failed != (kind == "reader" && use.changes) {
				t.Errorf("%s: %s %s: %s", kind, use.tool, use.arguments, seen)
			}
			if failed && !maps.Equal(before, describeFiles(elsewhere.dir, func(string) bool { return false })) {
				t.Errorf("%s: %s %s changed files", kind, use.tool, use.arguments)
			}
		}
	}
	equal(t, clients["folder"].call("list_dir", args{}).Path, b.dir)
}

// walkOutside tries every use on what exists and what does not below each of the ways out, and wants the same refusal.
func (b *scopeBed) walkOutside(client *daemon, ways ...string) {
	defer b.watch()()
	anyName := strings.NewReplacer("/absent", "/NAME", "/target.txt", "/NAME", "/target", "/NAME", "/Target.txt", "/NAME")
	names := []string{"absent", "target.txt", "target", "Target.txt"}
	if testing.Short() {
		names = names[:2]
	}
	for _, way := range ways {
		for _, use := range scopeUses {
			var first string
			for _, name := range names {
				seen, failed := use.try(client, way+"/"+name)
				seen = anyName.Replace(seen)
				if first == "" {
					first = seen
				}
				if !failed || seen != first || strings.Contains(seen, secretName) || strings.Contains(seen, secretText) {
					b.t.Fatalf("%s %s on %s/%s:\n%s\nwhere nothing is:\n%s", use.tool, use.arguments, way, name, seen, first)
				}
			}
		}
	}
}

func TestAFolderTokenReachesNothingOutside(t *testing.T) {
	b := newScopeBed(t)
	up := "../" + filepath.Base(b.outside)
	b.link("abs", b.outside+"/"+secretName+".d")
	b.link("rel", up+"/"+secretName+".d")
	b.link("chain", "rel")
	b.link("deep/state", "../.local/state/termux-mcp")
	b.write("d/f", "")
	ways := []string{"rel", "deep/state"}
	starts := []string{"to-file"}
	client := b.as("folder", "--folder", b.dir)
	if !testing.Short() {
		ways = append(ways, b.outside, up, "abs", "chain", "abs/..", "d/../"+up, "nowhere/../"+up, "deep/state/target/..",
			".local/state/termux-mcp", b.path(".config/termux-mcp"))
		starts = append(starts, "to-dir", "to-nothing", "holder", b.dir, ".local", ".local/state", ".config")
	}
	b.walkOutside(client, ways...)
	b.walkOutside(b.as("reader", "--folder", b.dir, "--read-only"), ways[:2]...)
	client.fails("read_file", args{"path": "file://" + b.outside + "/target.txt"}, "outside")

	// A link itself, and a folder that holds links or private things, may be used. That reaches nothing either.
	defer b.watch()()
	for _, use := range scopeUses {
		for _, path := range starts {
			for name, target := range map[string]string{"to-file": secretName, "to-dir": secretName + ".d", "to-nothing": secretName + "2"} {
				for _, link := range []string{name, "holder/" + name} {
					must(t, os.RemoveAll(b.path(link)))
					b.link(link, b.outside+"/"+target)
				}
			}
			seen, _ := use.try(client, path)
			lacks(t, seen, secretName, secretText, b.auth, b.outside)
		}
	}
	client.post("/mcp", toolCall(1, "copy_path", args{"source": ".local", "destination": "copy"}))
	lacks(t, client.text("search_files", args{"text": "SECRET", "all": true}), secretText)
}

func TestLetterCaseOnSharedStorageLeadsNowhereOutside(t *testing.T) {
	shared := testenv.SharedStorage(t)
	b := newScopeBed(t, "XDG_CONFIG_HOME="+shared+"/Notes/App")
	b.plant(shared + "/Private")
	b.plant(shared + "/Notes/App/termux-mcp")
	b.link("storage/shared", shared)
	client := b.as("folder", "--folder", b.path("storage/shared/Notes"), "--folder", b.dir)
	client.call("write_file", args{"path": "~/storage/shared/Notes/a.md", "content": "mine"})
	contains(t, client.text("read_file", args{"path": "A.MD"}), "mine")
	client.fails("move_path", args{"source": "APP", "destination": "moved"}, "not the folder itself")

	// What the owner deletes goes to a trash, which a token for all of the storage must not see.
	must(t, os.WriteFile(shared+"/deleted", []byte(secretText), 0o644))
	b.call("delete_path", args{"path": shared + "/deleted"})
	ways := []string{shared + "/NOTES/../private", shared + "/Notes/app/TERMUX-MCP"}
	if testing.Short() {
		ways = ways[1:]
	}
	b.walkOutside(b.as("home-first", "--folder", b.dir, "--folder", shared+"/Notes"), ways...)
	wide := b.as("wide", "--folder", shared)
	lacks(t, wide.text("list_dir", args{"depth": 9}), "trash", "deleted")
	trashes, _ := filepath.Glob(shared + "/.termux-mcp-trash*")
	equal(t, len(trashes), 1)
	for _, trash := range trashes {
		wide.fails("search_files", args{"path": strings.ToUpper(filepath.Base(trash)), "text": "needle"}, "outside")
	}
}

func TestAFolderTokenSeesAndUndoesOnlyItsOwnChanges(t *testing.T) {
	b := newScopeBed(t)
	client, other := b.as("folder", "--folder", b.dir), b.as("other", "--folder", b.dir)
	foreign := []result{
		b.call("delete_path", args{"path": b.outside + "/" + secretName}),
		b.call("move_path", args{"source": b.outside + "/target/" + secretName, "destination": b.path("moved")}),
		other.call("write_file", args{"path": "others", "content": "x"}),
	}
	own := client.call("write_file", args{"path": "d/target.txt", "content": "x"})
	defer b.watch()()
	equal(t, len(client.call("undo", args{}).Changes), 1)
	for _, change := range foreign {
		for _, a := range []args{{"change_id": change.ChangeID, "force": true}, {"path": change.Path, "force": true}} {
			seen := client.expect(true, "/mcp", "undo", a).text()
			lacks(t, strings.ReplaceAll(seen, fmt.Sprint(a["path"]), ""), secretName, b.outside, "others")
		}
	}
	// Its own change is no way out either, once a link has taken the folder's place.
	must(t, os.Rename(b.path("d"), b.path("e")))
	b.link("d", b.outside)
	lacks(t, client.expect(true, "/mcp", "undo", args{"change_id": own.ChangeID, "force": true}).text(), b.outside)
}

func TestALinkSwappedInMidCallLeadsNoToolOutside(t *testing.T) {
	b := newScopeBed(t)
	client := b.as("folder", "--folder", b.dir)
	b.link("to-outside", b.outside)
	b.link("to-state", ".local/state/termux-mcp")
	defer b.watch()()
	var stop atomic.Bool
	var swapper sync.WaitGroup
	swapper.Go(func() {
		for !stop.Load() {
			for _, link := range []string{"to-outside", "to-state"} {
				// The folder is filled under a name that is never a link. A call may also have made its own "d".
				_ = os.MkdirAll(b.path("real/target"), 0o755)
				_ = os.WriteFile(b.path("real/target.txt"), []byte("needle"), 0o644)
				for range 20 {
					for _, name := range []string{"real", link} {
						if syscall.Rename(b.path(name), b.path("d")) != nil {
							_ = os.RemoveAll(b.path("d"))
							continue
						}
						time.Sleep(rand.N(300 * time.Microsecond))
						_ = syscall.Rename(b.path("d"), b.path(name))
					}
				}
			}
		}
	})
	rounds := 10
	if testing.Short() {
		rounds = 2
	}
	outcomes := map[bool]int{}
	for range rounds {
		for _, use := range scopeUses {
			path := map[bool]string{true: "d/target", false: "d/target.txt"}[use.wants == "dir"]
			seen, failed := use.try(client, path)
			lacks(t, seen, secretName, secretText)
			outcomes[failed]++
		}
	}
	stop.Store(true)
	swapper.Wait()
	lacks(t, client.text("search_files", args{"text": "SECRET", "all": true}), secretText)
	if !testing.Short() && (outcomes[true] == 0 || outcomes[false] == 0) {
		t.Errorf("the calls did not meet both the folder and the link: %v", outcomes)
	}
}
