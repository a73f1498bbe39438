//go:build unix

package page

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"termux-mcp/internal/history"
	"termux-mcp/internal/owner"
)

// kinds are those of a change's steps, the gravest first.
var kinds = []struct{ name, verb, preposition string }{
	{"deleted", "deleted", "from"}, {"replaced", "changed", "in"}, {"moved", "moved", "to"}, {"created", "created", "in"},
}

func isPhoto(path string) bool {
	return slices.Contains(strings.Fields(".jpg .jpeg .png .gif .webp .bmp .tif .tiff .heic .heif .avif"), strings.ToLower(filepath.Ext(path)))
}

// sentence joins phrases, and leaves out the empty ones.
func sentence(phrases ...string) string {
	text := []rune(strings.Join(slices.DeleteFunc(phrases, func(phrase string) bool { return phrase == "" }), ", "))
	if len(text) > 0 {
		text[0] = unicode.ToUpper(text[0])
	}
	return string(text)
}

func counted(verb string, n int, noun string) string {
	switch n {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s 1 %s", verb, noun)
	}
	return fmt.Sprintf("%s %d %ss", verb, n, noun)
}

func repeated(phrase string, times int) string {
	if times == 1 {
		return phrase
	}
	return counted(phrase, times, "time")
}

// stepPhrases says what steps did, such as "deleted 50 photos from Camera". A path counts once for each kind.
func (p *Page) stepPhrases(steps []history.Step) (phrases []string) {
	for _, kind := range kinds {
		var first history.Step
		paths, folders, photos := map[history.Path]bool{}, map[string]bool{}, true
		for _, step := range steps {
			// A folder that was made on the way is not worth a word.
			if step.Kind() == kind.name && (step.Do != history.Mkdir || len(steps) == 1) {
				first, paths[step.Path], folders[filepath.Dir(string(step.Path))] = step, true, true
				photos = photos && isPhoto(string(step.Path))
			}
		}
		path := string(first.Path)
		phrase := counted(kind.verb, len(paths), map[bool]string{true: "photo", false: "file"}[photos])
		switch {
		case len(paths) == 0:
			continue
		case len(paths) == 1 && kind.name == "moved" && filepath.Dir(string(first.From)) == filepath.Dir(path):
			phrases = append(phrases, "renamed "+filepath.Base(string(first.From))+" to "+filepath.Base(path))
			continue
		case len(paths) == 1 && (first.Do == history.Mkdir || isFolder(string(first.Kept))):
			phrase = kind.verb + " the folder " + filepath.Base(path)
		case len(paths) == 1:
			phrase = kind.verb + " " + filepath.Base(path)
		}
		if len(folders) == 1 {
			phrase += " " + kind.preposition + " " + p.name(filepath.Dir(path))
		}
		phrases = append(phrases, phrase)
	}
	return phrases
}

// countPhrases stands in for stepPhrases where a change is too large to read for a heading.
func countPhrases(c history.Counts) []string {
	return []string{
		counted("deleted", int(c.Deleted), "file"), counted("changed", int(c.Replaced), "file"),
		counted("moved", int(c.Moved), "file"), counted("created", int(c.Created), "file"),
	}
}

func (p *Page) name(path string) string {
	if p.short(path) == "~" {
		return "your home folder"
	}
	return filepath.Base(path)
}

// fileTools have a verb, for what they did or tried to do to a path. Their names may have "terminal_" in front.
var fileTools = map[string]struct {
	did, tried string
	onlyReads  bool
}{
	"read_file": {"read", "read", true}, "download": {"downloaded", "download", true},
	"list_dir": {"listed", "list", true}, "search_files": {"searched", "search", true},
	"write_file": {"wrote", "write", false}, "upload": {"uploaded", "upload", false}, "edit_file": {"edited", "edit", false},
	"copy_path": {"copied", "copy", false}, "move_path": {"moved", "move", false}, "delete_path": {"deleted", "delete", false},
	"make_dir": {"made the folder", "make the folder", false}, "push": {"pushed to", "push to", false}, "pull": {"pulled", "pull", true},
}

// otherTools say what the other tools and the owner did, with %s for a call's detail.
var otherTools = map[string]string{
	"read_output": "looked at a command's output", "wait_session": "waited for a command", "send_input": "typed into a command",
	"kill_session": "ended a command", "list_sessions": "listed the commands", "get_env": "read the environment",
	"device_info": "looked at the phone's state", "device_get": "asked the phone for: %s", "device_do": "used the phone: %s",
	"read_messages": "read your %s", "send_sms": "sent a text message to %s", "screen_look": "looked at the screen",
	"screen_act": "used the screen: %s", "request": "was turned away: %s", "pair": "paired as %s", "undo": "used undo",
	"lock": "locked every client out", "unlock": "let clients in again", "trash": "emptied the trash", "forward": "reached %s of the phone",
	"token add": "gave %s a token", "token revoke": "revoked the token of %s",
}

const (
	looked   = "looked at files"
	tookBack = "took changes back"
)

// callPhrase says what a call did that left no change to describe. Calls with the same mergeKey can share a row.
func (p *Page) callPhrase(e owner.Event) (phrase, mergeKey string) {
	if verb, name, _ := strings.Cut(e.Detail, " "); e.Tool == "token" {
		e.Tool, e.Detail = "token "+verb, name
	}
	what := "files"
	if e.MorePaths > 0 {
		what = fmt.Sprint(e.MorePaths+1, " files")
	} else if e.Path != "" {
		what = p.name(e.Path)
	}
	tool, onFiles := fileTools[strings.TrimPrefix(e.Tool, "terminal_")]
	action, known := otherTools[e.Tool]
	switch {
	case e.Command != "":
		return "ran a command", ""
	case onFiles && failed(e):
		phrase = "tried to " + tool.tried + " " + what
	case onFiles && e.Outcome == "started": // It is under way, or was cut off.
		phrase = "began to " + tool.tried + " " + what
	case onFiles && tool.onlyReads:
		return tool.did + " " + what, looked
	case onFiles:
		phrase = tool.did + " " + what
	case failed(e) && e.Tool != "request":
		phrase = "tried " + e.Tool
	case known:
		phrase = strings.Replace(action, "%s", e.Detail, 1)
	default:
		phrase = "used " + e.Tool
	}
	return phrase, phrase
}

func failed(e owner.Event) bool {
	return !slices.Contains([]string{"ok", "exit 0", "started", "running"}, e.Outcome) && (e.Command != "" || e.Session == "")
}

// who names the client of a call.
func who(e owner.Event) string {
	switch {
	case e.Client != "":
		return e.Client
	case e.Tool == "request":
		return "A stranger at " + e.Peer
	case e.Tool == "pair": // It has no token yet.
		return "A computer at " + e.Peer
	}
	names := map[string]string{"phone": "You", "page": "You", "terminal": "You", "stdio": "A client on this phone"}
	return cmp.Or(names[e.Peer], "A client with your token")
}

func (p *Page) short(path string) string { return owner.ShortPath(p.Owner.Machine.Home, path) }
