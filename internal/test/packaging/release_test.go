//go:build linux

package packaging

import (
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"termux-mcp/internal/termux/service"
	"termux-mcp/internal/test/testenv"
)

const (
	termuxPrefix = "/data/data/com.termux/files/usr"
	amd64        = "termux-mcp-linux-amd64"
)

var builtRelease = sync.OnceValue(func() string {
	if dist := os.Getenv("TERMUX_MCP_DIST"); dist != "" {
		return must(filepath.Abs(dist))
	}
	inCheckout("sh", "scripts/build.sh", "-o", scratch+"/dist", "linux-amd64")
	return scratch + "/dist"
})

// slow marks a test that builds with the release's flags.
func slow(t *testing.T) {
	if testing.Short() || runtime.GOARCH != "amd64" {
		t.Skip("builds and runs the x86_64 release")
	}
	testenv.Need(t, "dpkg-deb")
}

// withGo lets the machine build with the tester's caches.
func (m *machine) withGo() *machine {
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GONOSUMDB", "GOFLAGS"} {
		m = m.with(name + "=" + strings.TrimSpace(string(must(exec.Command("go", "env", name).Output()))))
	}
	// Go would otherwise write its counters into HOME while the test removes it.
	m.run("go", "telemetry", "off").want(0)
	return m
}

// fakeRelease holds the given program as every binary.
func fakeRelease(t *testing.T, program string) string {
	dir, sums := filepath.Join(t.TempDir(), "a 'release'"), ""
	for _, target := range []string{"android-arm64", "linux-arm", "linux-arm64", "linux-amd64"} {
		text := strings.ReplaceAll(program, "@TARGET@", target)
		write(dir+"/termux-mcp-"+target, text)
		sums += fmt.Sprintf("%x  termux-mcp-%s\n", sha256.Sum256([]byte(text)), target)
	}
	write(dir+"/SHA256SUMS", sums)
	return dir
}

func (m *machine) install(args ...string) result {
	m.Helper()
	return m.run(append([]string{"sh", checkout() + "/scripts/install.sh"}, args...)...)
}

func TestReleaseIsStrippedStampedAndReproducible(t *testing.T) {
	slow(t)
	m := newLinux(t).withGo()
	m.run("sh", "-c", `cd "$0" && sha256sum -c SHA256SUMS`, builtRelease()).want(0, amd64+": OK", "x86_64.deb: OK", "install.sh: OK")
	binary := must(elf.Open(builtRelease() + "/" + amd64))
	defer binary.Close()
	if binary.Section(".symtab") != nil || binary.Section(".interp") != nil {
		t.Error("the binary is not stripped and static")
	}
	for _, segment := range binary.Progs {
		if segment.Type == elf.PT_LOAD && segment.Align < 16384 {
			t.Errorf("a segment is aligned to %d, too little for 16 KB pages", segment.Align)
		}
	}
	version := m.run(builtRelease()+"/"+amd64, "version").find(`termux-mcp (\d\S+)`)
	deb := "termux-mcp_" + version + "_x86_64.deb"
	epoch := strings.Fields(read(builtRelease() + "/" + deb)[:68])[2] // in the archive's first header
	m.with("VERSION="+version, "SOURCE_DATE_EPOCH="+epoch).run("sh", checkout()+"/scripts/build.sh", "-o", "again", "linux-amd64").want(0)
	for _, name := range []string{amd64, deb} {
		if again := read(m.root + "/again/" + name); again == "" || again != read(builtRelease()+"/"+name) {
			t.Errorf("a second build of %s differs", name)
		}
	}
}

func TestPackageHoldsTheServiceAndPassesTheSmokeTest(t *testing.T) {
	slow(t)
	m := newLinux(t)
	deb := must(filepath.Glob(builtRelease() + "/termux-mcp_*_x86_64.deb"))[0]
	m.run("dpkg-deb", "--raw-extract", deb, "deb").want(0)
	layout := service.Layout{Prefix: termuxPrefix, Home: filepath.Dir(termuxPrefix) + "/home", Program: termuxPrefix + "/bin/termux-mcp"}
	check(layout.WriteFiles(m.root + "/service"))
	write(m.root+"/service/down", "")
	m.run("diff", "-r", "service", "deb"+termuxPrefix+"/var/service/termux-mcp").want(0)
	m.run("cat", "deb/DEBIAN/control", "deb/DEBIAN/conffiles").
		want(0, "Architecture: x86_64\n", termuxPrefix+"/var/service/termux-mcp/down\n")
	m.program = m.root + "/deb" + layout.Program
	m.serve()
	m.smoke()
}

func TestInstallFromAGitURLPassesTheSmokeTest(t *testing.T) {
	slow(t)
	testenv.Need(t, "git")
	m := newLinux(t).withGo()
	// A repository of the files as they are now, committed or not.
	m.run("sh", "-ec", `git init -q --bare source.git
		export GIT_DIR=$PWD/source.git GIT_WORK_TREE=$0
		cd "$0"
		git add -A
		git -c user.name=test -c user.email=test@example.invalid commit -qm test
		git tag v1.2.3`, checkout()).want(0)
	m.install("file://"+m.root+"/source.git").want(0, "Installed termux-mcp 1.2.3 ")
	m.program = m.home + "/.local/bin/termux-mcp"
	m.serve()
	m.smoke()
}

func TestUpgradeKeepsTokenAndSettingsAndRestartsTheService(t *testing.T) {
	slow(t)
	m := newTermux(t).withServices()
	m.program = m.prefix + "/bin/termux-mcp"
	m.install(fakeRelease(t, read(built()))).want(0, "termux-mcp dev", "termux-mcp service install")
	old := m.mcp("service", "install").want(0).pid()
	token, settings := m.token(), m.mcp("config").stdout

	server := httptest.NewServer(http.FileServer(http.Dir(builtRelease())))
	defer server.Close()
	upgraded := m.install(server.URL+"/").want(0, "Installed").pid()
	if upgraded == old || m.token() != token || m.mcp("config").stdout != settings {
		t.Error("the daemon is the old one, or the token or the settings changed")
	}
	m.mcp("status").want(0, m.mcp("version").find(`termux-mcp (\d\S+)`))
	m.smoke()

	m.run("sh", builtRelease()+"/install.sh").want(0, "already installed")
	if m.mcp("status").pid() != upgraded {
		t.Error("installing the same version again restarted the daemon")
	}
}

func TestInstallPicksTheBinaryOfTermuxsArchitecture(t *testing.T) {
	m := newTermux(t)
	release := fakeRelease(t, "#!/bin/sh\n[ \"$1\" = version ] && echo @TARGET@\n")
	for architecture, target := range map[string]string{"aarch64": "android-arm64", "arm": "linux-arm", "x86_64": "linux-amd64"} {
		m.tool("dpkg", "echo "+architecture)
		m.install(release).want(0, "Installed "+target+" as "+m.prefix+"/bin/termux-mcp")
	}
	m.tool("dpkg", "echo i686")
	m.install(release).want(1, "no binary for Termux on i686", "checkout")
}

func TestFailedInstallChangesNothing(t *testing.T) {
	m := newLinux(t)
	const works = "#!/bin/sh\n[ \"$1\" = version ] && echo one\n"
	m.install(fakeRelease(t, works)).want(0, "Installed one")
	tampered, unlisted := fakeRelease(t, works), fakeRelease(t, works)
	for _, path := range must(filepath.Glob(tampered + "/termux-mcp-*")) {
		write(path, "#!/bin/sh\ntouch ran\n")
	}
	write(unlisted+"/SHA256SUMS", "<html>Not found</html>")
	m.changesNothing(func() {
		m.install(tampered).want(1, "checksum", "nothing was changed")
		m.install(unlisted).want(1, "does not list")
		m.install(fakeRelease(t, "#!/bin/sh\nexit 1\n")).want(1, "does not run here")
		m.install("nowhere").want(1, "no folder nowhere")
		m.install(t.TempDir()).want(1, "neither a release")
		m.install("--force").want(2, "--help")
		m.run("sh", checkout()+"/scripts/build.sh", "-o", "out", "plan9-mips").want(2, "android-arm64")
	})
}
