package e2e

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

var shellCommand = regexp.MustCompile(`\b(sed|iconv|chmod u|with tar|truncate|dos2unix|magick|ffmpeg|catdoc|pkg install|such as cat)\b|run: |In the shell`)

func (d *daemon) toolNames() (names []string) {
	var listed []result
	must(d.t, json.Unmarshal(d.post("/mcp", message(1, "tools/list", args{})).Result.Tools, &listed))
	for _, tool := range listed {
		names = append(names, tool.Name)
	}
	return names
}

func TestEachCallerIsAdvisedOnlyWhatItCanDo(t *testing.T) {
	owner := start(t)
	owner.write("d/text", "a\n")
	owner.write("d/huge", "a\n")
	must(t, os.Truncate(owner.path("d/huge"), 33<<20))
	must(t, syscall.Mkfifo(owner.path("d/fifo"), 0o600))
	owner.write("d/half", "\xff\xfea\x00b")
	owner.write("d/a.gz", "\x1f\x8b\x08\x00")
	owner.write("d/a.mp4", "\x00\x00\x00\x10ftypmp42\x00\x00\x00\x00")
	owner.write("d/wide.gif", "GIF89a\xff\xff\xff\xff\x00\x00\x00")
	owner.sample("old.doc", "d/a.doc")
	in := func(name string) args { return args{"path": owner.path("d/" + name)} }
	calls := []struct {
		tool      string
		args      args
		needShell bool
	}{
		{"read_file", in("fifo"), true}, {"read_file", in("a.gz"), true}, {"read_file", in("a.mp4"), true},
		{"read_file", in("wide.gif"), true}, {"read_file", in("a.doc"), true},
		{"edit_file", edit(owner.path("d/huge"), "a", "b"), true},
		{"write_file", args{"path": owner.path("d/half"), "content": "c", "append": true}, true},
		{"read_file", in(""), false}, {"read_file", in("missing"), false}, {"read_file", args{"path": "/tmp/missing"}, false},
		{"undo", args{"change_id": "999"}, false}, {"wait_session", args{"session_id": "999"}, false},
	}
	everyTool := owner.toolNames()
	for name, d := range map[string]*daemon{
		"owner": owner, "folder": owner.withNamedToken("folder", "--folder", "d"), "reader": owner.withNamedToken("reader", "--folder", "d", "--read-only"),
	} {
		has := d.toolNames()
		replies := []string{d.request("POST", "/mcp", message(1, "initialize", args{"protocolVersion": "2025-06-18"}), d.bearer()).body}
		for _, c := range calls {
			reply := d.post("/mcp", toolCall(1, c.tool, c.args)).text()
			asksUser := strings.Contains(strings.ToLower(reply), "ask the user")
			switch shell := slices.Contains(has, "run_command"); {
			case !slices.Contains(has, c.tool) && !asksUser, c.needShell && asksUser == shell, c.needShell && shell && !shellCommand.MatchString(reply):
				t.Errorf("%s has no next step in: %s", name, reply)
			case slices.Contains(has, c.tool):
				replies = append(replies, reply)
			}
		}
		for _, reply := range replies {
			for _, tool := range everyTool {
				if !slices.Contains(has, tool) && strings.Contains(reply, " "+tool+" ") {
					t.Errorf("%s lacks %s, but is told: %s", name, tool, reply)
				}
			}
		}
	}

	// The image that the command for a video writes can be read by the name that it gives.
	frame := regexp.MustCompile(`(\S+) \(pkg`).FindStringSubmatch(owner.text("read_file", in("a.mp4")))[1]
	equal(t, filepath.IsAbs(frame), true)
}

func TestAFolderTokenIsNotAdvisedToDeleteForGood(t *testing.T) {
	d := start(t)
	d.write("d/a", "a")
	d.write(".local/state/termux-mcp/undo/changes", "a file, so that nothing can be kept")
	d.withNamedToken("folder", "--folder", "d").fails("delete_path", args{"path": "a", "permanent": true}, "ask the user")
	equal(t, d.read("d/a"), "a")
}

func TestAdviceLeavesOutAToolsetThatIsOff(t *testing.T) {
	terminal := start(t, "MCP_TOOLSETS=terminal")
	lacks(t, terminal.expect(true, "/mcp", "terminal_read_file", args{"path": "missing"}).text(), " list_dir")
}

// The engines do not know who is calling, so a command in one of their texts would reach callers who have no shell.
func TestTheFileEnginesNameCommandsOnlyAsAdvice(t *testing.T) {
	for _, root := range []string{"fileops", "internal/document", "internal/history", "internal/picture"} {
		must(t, filepath.WalkDir(filepath.Join("../../..", root), func(path string, _ fs.DirEntry, err error) error {
			// No tool uses package charset.
			if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "/charset/") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			ast.Inspect(file, func(node ast.Node) bool {
				switch node := node.(type) {
				case *ast.CallExpr:
					called, _ := node.Fun.(*ast.SelectorExpr)
					return called == nil || called.Sel.Name != "WithCommand"
				case *ast.BasicLit:
					if strings.Contains(node.Value, " ") && (shellCommand.MatchString(node.Value) || strings.Contains(node.Value, "run_command")) {
						t.Errorf("%s: %s", path, node.Value)
					}
				}
				return true
			})
			return err
		}))
	}
}
