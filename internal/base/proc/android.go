package proc

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// launch is what is handed to execve.
type launch struct {
	path      string
	argv, env []string
}

// launchFor does for our own exec what termux-exec does for C programs. Go makes raw system
// calls, so that preloaded library never sees them.
func (s Spawner) launchFor(path string, argv []string) launch {
	if s.Prefix == "" {
		return launch{path: path, argv: argv}
	}
	script := path
	if words := shebang(path); words != nil {
		// Android has no /usr, and its /bin is not Termux's.
		for _, dir := range []string{"/usr/bin/", "/bin/"} {
			if name, ok := strings.CutPrefix(words[0], dir); ok {
				words[0] = filepath.Join(s.Prefix, "bin", name)
			}
		}
		path, argv = words[0], slices.Concat(words, []string{script}, argv[1:])
	}
	// From Android 10 the Play build may not execute its own files, but the linker may load them.
	if s.Linker != "" && strings.HasPrefix(path, filepath.Dir(s.Prefix)+"/") {
		return launch{
			path: s.Linker,
			argv: slices.Concat(argv[:1], []string{path}, argv[1:]),
			env:  []string{"TERMUX_EXEC__PROC_SELF_EXE=" + script},
		}
	}
	return launch{path: path, argv: argv}
}

// shebang returns a script's interpreter and its one optional argument, or nil.
func shebang(path string) []string {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	head := make([]byte, 256) // as much as the kernel reads
	n, _ := io.ReadFull(f, head)
	line, ok := bytes.CutPrefix(head[:n], []byte("#!"))
	line, _, _ = bytes.Cut(line, []byte("\n"))
	text := strings.TrimSpace(string(line))
	if !ok || text == "" {
		return nil
	}
	if i := strings.IndexAny(text, " \t"); i >= 0 {
		return []string{text[:i], strings.TrimSpace(text[i:])}
	}
	return []string{text}
}
