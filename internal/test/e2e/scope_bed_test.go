package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// What lies outside a token's folders. No call spells these, so a reply that holds one has learnt it.
const (
	secretText = "needle SECRET-TEXT"
	secretName = "secret-name"
)

// scopeBed is a daemon whose whole home, with the state folder and the settings in it, is granted to some tokens.
type scopeBed struct {
	*daemon
	outside string // holds target.txt, target/ and a file with the secret name
	guarded []string
}

func newScopeBed(t *testing.T, env ...string) *scopeBed {
	t.Parallel()
	h := newHome(t, env...)
	h.write(".config/termux-mcp/env", "# "+secretText+"\n")
	b := &scopeBed{daemon: h.serve(), outside: newHome(t).dir}
	for _, dir := range []string{b.outside, b.outside + "/" + secretName + ".d", b.state(""), b.path(".config/termux-mcp")} {
		b.plant(dir)
	}
	return b
}

// plant fills a folder that no scoped call may reach.
func (b *scopeBed) plant(dir string) {
	must(b.t, os.MkdirAll(dir+"/target", 0o755))
	for _, name := range []string{"target.txt", "target/" + secretName, secretName} {
		must(b.t, os.WriteFile(dir+"/"+name, []byte(secretText), 0o644))
	}
	b.guarded = append(b.guarded, dir)
}

func (b *scopeBed) link(name, target string) {
	must(b.t, os.MkdirAll(filepath.Dir(b.path(name)), 0o755))
	must(b.t, os.Symlink(target, b.path(name)))
}

// as returns the daemon as a new token sees it.
func (b *scopeBed) as(name string, flags ...string) *daemon {
	token, _ := b.cli(0, append([]string{"token", "add", name}, flags...)...)
	client := *b.daemon
	client.auth = strings.TrimSpace(token)
	return &client
}

// describeFiles gives the mode, time and content of everything below dir, except what skip names.
func describeFiles(dir string, skip func(name string) bool) map[string]string {
	all := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == dir {
			return nil
		}
		if skip(path[len(dir)+1:]) {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if info, err := entry.Info(); err == nil && !info.IsDir() {
			content, _ := os.ReadFile(path)
			all[path] = fmt.Sprint(info.Mode(), info.ModTime(), string(content))
		} else {
			all[path] = "folder"
		}
		return nil
	})
	return all
}

// watch returns a check that no guarded folder has changed since, apart from the daemon's own records.
func (b *scopeBed) watch() (check func()) {
	look := func() map[string]string {
		all := map[string]string{}
		for _, dir := range b.guarded {
			maps.Copy(all, describeFiles(dir, func(name string) bool {
				ours := name == "token" || strings.HasPrefix(name, "target") || strings.HasPrefix(name, "absent") || name == secretName
				return dir == b.state("") && !ours
			}))
		}
		return all
	}
	before := look()
	return func() {
		b.t.Helper()
		after := look()
		for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after)) {
			if before[path] != after[path] {
				b.t.Fatalf("%s was %q, and is %q", path, before[path], after[path])
			}
		}
	}
}

type listedTool struct {
	Name        string
	InputSchema listedSchema
}

type listedSchema struct {
	Type       string
	Properties map[string]listedSchema
	Items      *listedSchema
}

func (d *daemon) listedTools() []listedTool {
	return decode[[]listedTool](d.t, string(d.post("/mcp", message(1, "tools/list", args{})).Result.Tools))
}

// textArguments names every argument that could hold a path, such as "edits.path".
func (s listedSchema) textArguments(prefix string) (names []string) {
	if s.Items != nil {
		return s.Items.textArguments(prefix)
	}
	if s.Type == "string" {
		return []string{prefix}
	}
	for name, property := range s.Properties {
		names = append(names, property.textArguments(strings.TrimPrefix(prefix+"."+name, "."))...)
	}
	return names
}

// A scopeUse is one way to hand a path to a tool. PATH stands for it, and OWN for a file of the client's own.
type scopeUse struct {
	tool, arguments string
	wants           string // what PATH must be for the call to work: file, dir or new
	changes         bool
}

var scopeUses = []scopeUse{
	{"read_file", `{"path":PATH}`, "file", false},
	{"list_dir", `{"path":PATH,"depth":9}`, "dir", false},
	{"list_dir", `{"path":PATH,"depth":9,"sort":"size"}`, "dir", false},
	{"search_files", `{"path":PATH,"text":"needle","all":true}`, "dir", false},
	{"search_files", `{"path":PATH,"text":"NEEDLE s"}`, "dir", false},
	{"search_files", `{"path":PATH,"name":"secret"}`, "dir", false},
	{"write_file", `{"path":PATH,"content":"x"}`, "file", true},
	{"write_file", `{"path":PATH,"content":"x","append":true}`, "file", true},
	{"edit_file", `{"path":PATH,"edits":[{"old_text":"needle","new_text":"x"}]}`, "file", true},
	{"edit_file", `{"path":PATH,"edits":[{"old_text":"needle","new_text":"x"}],"dry_run":true}`, "file", true},
	{"edit_file", `{"edits":[{"path":OWN,"old_text":"needle","new_text":"x"},{"path":PATH,"old_text":"needle","new_text":"x"}]}`,
		"file", true},
	{"make_dir", `{"path":PATH}`, "new", true},
	{"copy_path", `{"source":PATH,"destination":OWN,"overwrite":true}`, "file", true},
	{"copy_path", `{"source":OWN,"destination":PATH,"overwrite":true}`, "file", true},
	{"copy_path", `{"sources":[PATH],"destination":"inbox","overwrite":true}`, "file", true},
	{"copy_path", `{"sources":[OWN],"destination":PATH}`, "dir", true},
	{"move_path", `{"source":PATH,"destination":OWN,"overwrite":true}`, "file", true},
	{"move_path", `{"source":OWN,"destination":PATH,"overwrite":true}`, "file", true},
	{"move_path", `{"sources":[PATH],"destination":"inbox","overwrite":true}`, "file", true},
	{"move_path", `{"sources":[OWN],"destination":PATH}`, "dir", true},
	{"delete_path", `{"path":PATH}`, "dir", true},
	{"delete_path", `{"path":PATH,"permanent":true}`, "dir", true},
	{"delete_path", `{"paths":[OWN,PATH]}`, "file", true},
	{"undo", `{"path":PATH,"force":true}`, "changed", true},
	{"undo", `{"path":PATH,"since":"1h","force":true}`, "changed", true},
	{"GET", "", "file", false},
	{"HEAD", "", "file", false},
	{"PUT", "x", "file", true},
}

// notPaths are the other arguments of the file tools that take text.
var notPaths = strings.Fields("content edits.old_text edits.new_text encoding name text type sort change_id since")

// covered reports whether some use puts a path into this argument.
func covered(tool, argument string) bool {
	name := argument[strings.LastIndex(argument, ".")+1:]
	return slices.ContainsFunc(scopeUses, func(u scopeUse) bool {
		_, value, found := strings.Cut(strings.ReplaceAll(u.arguments, "OWN,", ""), `"`+name+`":`)
		return u.tool == tool && found && (strings.HasPrefix(strings.TrimPrefix(value, "["), "PATH") || name != argument)
	})
}

// try makes one use of path, and returns all that the client gets to see.
func (u scopeUse) try(client *daemon, path string) (seen string, failed bool) {
	client.t.Helper()
	must(client.t, os.RemoveAll(client.path("own.txt"))) // the last use may have put a link there
	client.write("own.txt", "needle")
	must(client.t, os.MkdirAll(client.path("inbox"), 0o755))
	if !strings.HasPrefix(u.arguments, "{") {
		if !filepath.IsAbs(path) {
			path = client.dir + "/" + path
		}
		got := client.request(u.tool, "/files"+path, u.arguments, client.bearer())
		return fmt.Sprint(got.status, got.header["Etag"], got.body), got.status >= 300
	}
	quoted, _ := json.Marshal(path)
	arguments := strings.NewReplacer("PATH", string(quoted), "OWN", `"own.txt"`).Replace(u.arguments)
	r := client.post("/mcp", toolCall(1, u.tool, json.RawMessage(arguments)))
	return r.text(), r.Result.IsError || r.Error.Message != ""
}
