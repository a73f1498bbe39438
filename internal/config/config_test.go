//go:build unix

package config

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type vars = map[string]string

func load(t *testing.T, file string, environment, flags vars) (*Config, error) {
	t.Helper()
	home := t.TempDir()
	dir := filepath.Join(home, ".config", "termux-mcp")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "env"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return environment[name] }
	return Load(Sources{Flags: flags, Getenv: getenv, Home: home, Cwd: "/start", Shell: "/bin/sh"})
}

func TestDefaults(t *testing.T) {
	c, err := load(t, "", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	if c.Host != "0.0.0.0" || c.Port != 8088 || c.MaxOutputBytes != 256<<20 || c.Wait != Seconds(25*time.Second) ||
		c.MaxRunning != 24 || c.Toolsets.Has(Device) || c.Cwd != "/start" || !strings.HasSuffix(c.StateDir, "/.local/state/termux-mcp") {
		t.Errorf("got %+v", c.Settings)
	}
}

func TestAndroidDefaults(t *testing.T) {
	c, err := Load(Sources{Getenv: func(string) string { return "" }, Home: t.TempDir(), Android: true})
	if err != nil || c.MaxRunning != 12 || !c.Toolsets.Has(Device) {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestFlagBeatsEnvironmentBeatsFile(t *testing.T) {
	c, err := load(t, "MCP_PORT=1\nMCP_WAIT=1\nMCP_MAX_SESSIONS=1\n",
		vars{"MCP_PORT": "2", "MCP_WAIT": "2", "MCP_MAX_SESSIONS": ""}, vars{"MCP_PORT": "3"})
	if err != nil || c.Port != 3 || c.Wait != Seconds(2*time.Second) || c.MaxSessions != 1 {
		t.Fatalf("got %+v, %v", c, err)
	}
	if got := c.Entry("MCP_MAX_SESSIONS").Source; got != c.File+":3" {
		t.Errorf("source %q", got)
	}
}

func TestFileAsPeopleTypeIt(t *testing.T) {
	const want = "/a $b#c"
	utf16 := "\xff\xfe"
	for _, r := range "TERMINAL_CWD=/a $b#c\r\n" {
		utf16 += string(r) + "\x00"
	}
	for _, file := range []string{
		"TERMINAL_CWD=/a $b#c",
		"\ufeff# note\r\n\r\n  export TERMINAL_CWD = \"/a $b#c\" # why\r\n",
		"TERMINAL_CWD='/a $b#c'\r",
		"TERMINAL_CWD=/old\nterminal_cwd=/a $b#c\t# why\n",
		"TERMINAL_CWD\u00a0=\u00a0“/a $b#c”\n",
		utf16,
	} {
		if c, err := load(t, file, nil, nil); err != nil || c.Cwd != want || len(c.Warnings) > 0 {
			t.Errorf("%q: got %+v, %v", file, c, err)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]Size{
		"51200": 51200, "50K": 51200, "50kb": 51200, "50 KiB": 51200, "1.5M": 3 << 19, "2G": 2 << 30, "7B": 7,
	} {
		var got Size
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
}

func TestBadValueNamesTheVariableTheValueAndWhatIsAllowed(t *testing.T) {
	for _, c := range [][3]string{
		{"MCP_PORT", "http", "0 to 65535"}, {"MCP_PORT", "70000", "0 to 65535"},
		{"MCP_NO_AUTH", "maybe", "yes/no"}, {"MCP_UNDO_BYTES", "-1", "50KiB"}, {"MCP_UNDO_BYTES", "1e9", "50KiB"},
		{"MCP_TRUNC_LIMIT", "0", "from 16"}, {"MCP_WAIT", "NaN", "seconds"}, {"MCP_TOOLSETS", "shell,file", "terminal or all"},
		{"MCP_REPLIES", "xml", "text or json"}, {"MCP_HOST", "0.0.0.0:80", "without a scheme or a port"},
		{"MCP_HOST", "1.2.3.999", "IP address"}, {"MCP_ALLOWED_ORIGINS", "*", "origins such as"},
		{"MCP_ALLOWED_HOSTS", "http://a", "without a scheme"}, {"MCP_TLS_CERT", "/c.pem", "MCP_TLS_KEY"},
	} {
		_, err := load(t, "", vars{c[0]: c[1]}, nil)
		for _, want := range c {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s=%s: %v lacks %q", c[0], c[1], err, want)
			}
		}
	}
}

func TestErrorsNeverShowTheToken(t *testing.T) {
	for _, file := range []string{
		"MCP_AUTH_TOKEN=hunter2", "MCP_AUTH_TOKEN hunter2", `MCP_AUTH_TOKEN="hunter2`,
		"MCP_AUTH_TOKEN=hunter2hunter2hunter2\nMCP_NO_AUTH=1",
	} {
		if _, err := load(t, file, nil, nil); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v", file, err)
		}
	}
}

func TestMisspelledNameWarns(t *testing.T) {
	c, err := load(t, "MCP_PROT=1\n", nil, nil)
	if err != nil || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "MCP_PROT") {
		t.Errorf("got %+v, %v", c, err)
	}
}

func FuzzSettingsFile(f *testing.F) {
	for _, seed := range []string{"A=1", "export A = 'b' # c\r\n", "A=“b”", "A=\"", "=", "A=“\xe2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lines := splitLines(text)
		for _, line := range lines {
			if a, _ := parseLine(line); strings.ContainsAny(a.name+a.value, "\r\n\x00") {
				t.Errorf("%q gave %+v", text, a)
			}
		}
		if strings.Join(lines, "") != text {
			t.Errorf("%q was split into %q", text, lines)
		}
		var last assignment
		for _, line := range splitLines(withSetting(text, "A", "new")) {
			if a, _ := parseLine(line); a.name == "A" {
				last = a
			}
		}
		if last.value != "new" {
			t.Errorf("after setting A in %q, it is %q", text, last.value)
		}
	})
}

func TestSetKeepsTheRestOfTheFile(t *testing.T) {
	for _, c := range []struct{ before, value, after string }{
		{"", "1", "A=1\n"},
		{"B=2", "two words", "B=2\nA='two words'\n"},
		{"\ufeff# A=0\r\nB=\xff\r\n", "it's #1", "\ufeff# A=0\r\nB=\xff\r\nA=\"it's #1\"\r\n"},
		{"A=1\n  export a = \"2\" # why\r\nnot a setting\n", "3", "A=1\n  export a =3 # why\r\nnot a setting\n"},
		{"A=\"unclosed\n", "", "A=\n"},
		{"\xff\xfeA\x00=\x001\x00", "2", "\xff\xfeA\x00=\x002\x00"},
	} {
		target, link := filepath.Join(t.TempDir(), "env"), filepath.Join(t.TempDir(), "env")
		err := errors.Join(os.WriteFile(target, []byte(c.before), 0o600), os.Symlink(target, link), Set(link, "A", c.value))
		if err != nil {
			t.Fatal(err)
		}
		if after, _ := os.ReadFile(target); string(after) != c.after {
			t.Errorf("%q became %q, want %q", c.before, after, c.after)
		}
	}
}

func TestASnapshotSeesOnlyWhatARestartWouldChange(t *testing.T) {
	const fromFile, fromEnv = "a-token-from-the-file", "a-token-from-the-environment"
	for token, want := range map[string]string{"": "MCP_AUTH_TOKEN MCP_REPLIES", fromEnv: "MCP_REPLIES"} {
		c, err := load(t, TokenVar+"="+fromFile, vars{"MCP_WAIT": "2", TokenVar: token}, vars{"MCP_PORT": "3"})
		if err != nil {
			t.Fatal(err)
		}
		stored, _ := json.Marshal(c.Snapshot())
		var s Snapshot
		if err := json.Unmarshal(stored, &s); err != nil || strings.Contains(string(stored), "a-token") {
			t.Fatalf("%v in %s", err, stored)
		}
		if names, err := s.Changed(); err != nil || names != nil {
			t.Errorf("nothing has changed, but got %v, %v", names, err)
		}
		for name, value := range (vars{"MCP_WAIT": "9", "MCP_PORT": "9", "MCP_REPLIES": "json", TokenVar: fromFile + "2"}) {
			if err := Set(c.File, name, value); err != nil {
				t.Fatal(err)
			}
		}
		if names, err := s.Changed(); err != nil || strings.Join(names, " ") != want {
			t.Errorf("got %v, %v, want %s", names, err, want)
		}
	}
}
