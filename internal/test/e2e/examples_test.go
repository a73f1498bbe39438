package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"termux-mcp/internal/test/testenv"
)

// An example is a fenced block of type mcp. A line `$ COMMAND` runs in a shell, `> TOOL {JSON}` is a call,
// and the lines after either are its output, in which … stands for any text.
var (
	exampleBlock = regexp.MustCompile("(?ms)^```mcp\n(.*?)^```")
	exampleStep  = regexp.MustCompile(`(?m)^(?:\$ (.*)|> ([a-z_]+) (\{.*\}))\n`)
	exampleID    = regexp.MustCompile(`(?:session_id|change_id)=([\w-]+)`)
)

const exampleHome = "/home/me"

func TestTheExamplesInTheDocsAreReal(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("../../../docs/*.md")
	must(t, err)
	for _, page := range append(pages, "../../../README.md") {
		text, err := os.ReadFile(page)
		must(t, err)
		blocks := exampleBlock.FindAllStringSubmatch(string(text), -1)
		if len(blocks) == 0 {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			if testing.Short() {
				t.Skip("some examples wait")
			}
			t.Parallel()
			reader := newExampleReader(t, strings.Contains(string(text), " deleted="))
			switch filepath.Base(page) {
			case "files.md":
				reader.addSamples()
			case "install.md":
				reader.sh("mkdir -p storage/downloads")
			}
			for _, block := range blocks {
				reader.follow(block[1])
			}
		})
	}
}

// exampleReader does what a page says.
type exampleReader struct {
	*daemon
	ids       []string // pairs of an id on the page and the real one
	functions string   // what the page has defined, as each command gets a new shell
}

func newExampleReader(t *testing.T, undoesCommands bool) *exampleReader {
	h := newHome(t, "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"), "TZ=UTC")
	if undoesCommands {
		if out, err := h.mcp("keeper", "--self-test").Output(); err != nil {
			testenv.Missing(t, "commands cannot be undone here: "+string(out))
		}
		h.env = append(h.env, "MCP_UNDO_COMMANDS=on")
	}
	d := h.serve()
	return &exampleReader{daemon: d, ids: []string{exampleHome, h.dir, "127.0.0.1:8088", "127.0.0.1:" + d.port}}
}

func (r *exampleReader) real(text string) string { return strings.NewReplacer(r.ids...).Replace(text) }

func (r *exampleReader) follow(block string) {
	steps, outputs := exampleStep.FindAllStringSubmatch(block, -1), exampleStep.Split(block, -1)
	if len(steps) == 0 || outputs[0] != "" {
		r.t.Fatalf("an example must begin with a command or a call:\n%s", block)
	}
	for i, step := range steps {
		var got string
		switch {
		case strings.Contains(step[1], "() {"):
			r.functions += r.real(step[1]) + "\n"
		case step[1] != "":
			out, _ := r.command("bash", "-c", r.functions+r.real(step[1])).CombinedOutput() // the output shows a failure
			got = string(out)
		default:
			got = r.post("/mcp", toolCall(1, step[2], json.RawMessage(r.real(step[3])))).text()
		}
		if !r.matches(strings.TrimSpace(got), strings.TrimSpace(outputs[i+1])) {
			r.t.Fatalf("%sgives\n%s\nbut the page has\n%s", step[0], got, r.real(outputs[i+1]))
		}
	}
}

// matches compares an output with the page's, and learns the ids that the page shows for the first time.
func (r *exampleReader) matches(got, want string) bool {
	var unknown []string
	for _, id := range exampleID.FindAllStringSubmatch(want, -1) {
		if !slices.Contains(r.ids, id[1]) && !slices.Contains(unknown, id[1]) {
			unknown = append(unknown, id[1])
		}
	}
	pattern := regexp.QuoteMeta(regexp.MustCompile(`(?m)[ \r]+$`).ReplaceAllString(r.real(want), ""))
	var captured []string
	for i, id := range unknown {
		name := "id" + string(rune('a'+i))
		pattern = strings.Replace(pattern, "_id="+id, `_id=(?P<`+name+`>\S+)`, 1)
		pattern = strings.ReplaceAll(pattern, id, `\S+`)
		captured = append(captured, name)
	}
	expression := regexp.MustCompile("(?s)^" + strings.ReplaceAll(pattern, "…", ".*?") + "$")
	found := expression.FindStringSubmatch(regexp.MustCompile(`(?m)[ \r]+$`).ReplaceAllString(got, ""))
	for i := 0; found != nil && i < len(unknown); i++ {
		r.ids = append(r.ids, unknown[i], found[expression.SubexpIndex(captured[i])])
	}
	return found != nil
}
