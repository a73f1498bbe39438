//go:build linux

package browser

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// markup is what an agent might put into a name, a command or a file.
const markup = "<img src=x onerror=alert(1)>"

// visit is the owner at the page, and an agent at work beside them.
type visit struct {
	*tab
	phone *phone
	t     *testing.T
	token string // the agent's
}

func (v *visit) agent(tool string, arguments params) string {
	return v.phone.call(v.token, tool, arguments)
}

func (v *visit) agentGets(want, tool string, arguments params) {
	v.t.Helper()
	if got := v.agent(tool, arguments); !strings.Contains(got, want) {
		v.t.Fatalf("%s gives %q, without %q", tool, got, want)
	}
}

// The parts build on each other, since a browser takes seconds to start.
func TestTheOwnerSeesStopsAndTakesBack(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	v := &visit{tab: newTab(t), phone: newPhone(t), t: t}
	v.phone.write("bin/termux-open-url", "#!/bin/sh\nprintf %s \"$1\" >opened")
	page, url := v.phone.start("page")
	v.await("the browser to be opened", func() bool { return v.phone.read("opened") == url })

	v.open(strings.Split(url, "#")[0])
	v.sees("This address lacks its secret")
	v.open(url)
	v.sees("Open to your clients", "Nothing is running")
	if address := v.eval("location.href"); strings.Contains(address, "#") {
		t.Errorf("the address bar keeps the secret: %s", address)
	}
	v.screenshot("now-empty")
	v.tap("Activity")
	v.sees("No client has done anything yet")
	for _, part := range []func(){v.addClients, v.seeAndUndo, v.undoCommands, v.meetConflicts, v.seeOlder, v.stopAndLock, v.revoke, v.outliveTheDaemon} {
		part()
		if console := v.takeConsole(); console != nil {
			t.Fatalf("the console shows %q", console)
		}
	}

	end(page, syscall.SIGINT)
	v.sees("lost touch with Termux", "termux-mcp page")
	v.screenshot("closed")
}

func (v *visit) addClients() {
	v.tap("Access")
	v.sees("No client has a token of its own")
	v.tap("Add a client")
	v.set("Name", "cloud")
	v.tap("Next")
	v.sees("Name at least one folder")
	v.tap("Back")
	v.phone.write("notes/todo.md", "# To do\n\n- water the plants\n- call the dentist\n- back up the photos\n")
	v.set("Folders", "~/notes")
	v.set("How long", "8")
	v.screenshot("access-form")
	v.tap("Next")
	v.sees("It gives the files in ~/notes, read-only, until to")
	v.tap("Back")
	v.tap("Next")
	v.tap("Make the token")
	v.tap("Copy")
	v.sees("Copied")
	v.token = v.eval("navigator.clipboard.readText()")
	v.agentGets("dentist", "read_file", params{"path": "todo.md"})
	v.agentGets("Error", "delete_path", params{"path": "todo.md"})
	v.tap("Done")
	v.sees("Ends to", "Last used today")

	v.tap("Add a client")
	v.set("Name", "laptop")
	v.set("What it may do", "all")
	v.tap("Next")
	v.sees("everything, the shell included")
	v.tap("Make the token")
	v.sees("shown only this once")
	v.token = v.eval("document.querySelector('dialog pre').textContent")
	v.set("Text to paste into", "claude-code")
	v.sees("claude mcp add", v.token, v.phone.url)
	v.screenshot("access-token")
	v.set("Address", "phone.example")
	v.sees("//phone.example:")
	v.tap("Done")
	v.sees("Never used")
	v.screenshot("access")
}

func (v *visit) seeAndUndo() {
	var photos []string
	for i := range 50 {
		photos = append(photos, fmt.Sprintf("DCIM/Camera/IMG_%04d.jpg", i))
		v.phone.write(photos[i], photo(i))
	}
	before := v.phone.read("notes/todo.md")
	v.tap("Activity")
	v.agent("list_dir", params{"path": "DCIM/Camera"})
	v.agent("read_file", params{"path": "notes/todo.md"})
	v.agent("run_command", params{"command": "du -sh DCIM/Camera"})
	v.agent("edit_file", params{"path": "notes/todo.md", "edits": []params{{"old_text": "call the dentist", "new_text": "dentist on Friday"}}})
	v.agent("delete_path", params{"paths": photos})
	v.sees("Deleted 50 photos from Camera, changed todo.md in notes, ran 1 command", "The trash holds")
	v.await("four thumbnails", func() bool { return v.pictures() == 4 })
	v.screenshot("activity")
	v.resize(1200, 740)
	v.screenshot("activity-laptop")
	v.resize(360, 740)

	v.tap("Show all 4")
	v.tap("Looked at files 2 times")
	v.sees("~/notes/todo.md", "~/DCIM/Camera")
	v.tap("Close")
	v.tap("Show fewer")
	v.tap("$ du")
	v.sees("$ du -sh DCIM/Camera", "is not kept")
	v.tap("Close")

	v.tap("Deleted 50 photos")
	v.await("the first thumbnails", func() bool { return v.pictures() >= 12 })
	v.screenshot("change-photos")
	if v.pictures() > 30 {
		v.t.Errorf("%d thumbnails have loaded, most of them out of view", v.pictures())
	}
	v.eval("document.querySelector('dialog .pictures').lastChild.scrollIntoView()")
	v.await("the last thumbnail", func() bool {
		return v.eval("document.querySelector('dialog [alt=\"IMG_0049.jpg\"]').naturalWidth > 0") == "true"
	})
	v.tap("Undo")
	v.sees("Comes back as it was (50)", "~/DCIM/Camera/IMG_00", "and 30 more")
	v.screenshot("undo-preview")
	v.tap("Cancel")
	v.phone.holds(photos[7], "")

	v.tap("Changed todo.md")
	v.sees("-- call the dentist", "+- dentist on Friday")
	v.screenshot("change-diff")
	v.tap("Go back to here")
	v.sees("This takes back 2 changes")
	v.agent("write_file", params{"path": "late.txt", "content": "late"})
	v.tap("Go back")
	v.sees("nothing was done", "This takes back 3 changes", "~/late.txt")
	v.phone.holds("late.txt", "late")
	v.tap("Go back")
	v.sees("Went back", "Came back")
	v.screenshot("undo-done")
	v.phone.holds(photos[7], photo(7))
	v.phone.holds("notes/todo.md", before)
	v.phone.holds("late.txt", "")
	v.tap("Done")
	v.sees("Took changes back", "undone")
}

func (v *visit) undoCommands() {
	if !strings.Contains(v.phone.cli("status"), "covers commands") {
		v.t.Log("this kernel does not let commands be recorded")
		return
	}
	v.undoACommand()
	v.undoARunningCommand()
}

// undoACommand takes the README's screenshot, as readme-light.png.
func (v *visit) undoACommand() {
	token := v.phone.cli("token", "add", "tablet")
	run := func(commands ...string) {
		for _, command := range commands {
			v.phone.call(token, "run_command", params{"command": command})
		}
	}
	run("ls", "df -h .", "du -sh DCIM/*", "rm DCIM/Camera/*.jpg")
	v.sees("Deleted 50 photos from Camera, ran 4 commands")
	v.await("four thumbnails", func() bool { return v.pictures() == 4 })
	v.eval("scrollTo(0, 0)")
	v.screenshot("readme")
	run("true", "true", "true")
	v.sees("ran 7 commands", "$ rm DCIM")
	v.tap("Undo: Deleted 50 photos")
	v.sees("Undo this change?", "Comes back as it was (50)")
	v.tap("Undo")
	v.sees("Undone")
	v.phone.holds("DCIM/Camera/IMG_0049.jpg", photo(49))
	v.tap("Done")
	v.phone.cli("token", "revoke", "tablet")
}

func (v *visit) undoARunningCommand() {
	script := "until [ -e now ]; do sleep 0.1; done; touch scratch; rm scratch DCIM/Camera/IMG_000[12].jpg; until [ -e done ]; do sleep 0.1; done"
	v.agent("run_command", params{"command": script, "wait": 0})
	v.phone.write("now", "")
	v.await("the photos to go", func() bool { return v.phone.read("DCIM/Camera/IMG_0002.jpg") == "" })
	v.agent("run_command", params{"command": "echo unrecorded", "permanent": true})
	v.tap("$ echo unrecorded")
	v.sees("Not everything can be undone: permanent")
	v.tap("Close")
	v.sees("partly undone")
	v.sees("Deleted 2 photos from Camera\n") // and not a word of the scratch file
	v.tap("Deleted 2 photos from Camera")
	v.sees(script, "running", "No output yet")
	v.await("their thumbnails", func() bool { return v.pictures() == 2 })
	v.screenshot("change-command")
	v.tap("Undo")
	v.sees("Comes back as it was (2)")
	v.tap("Undo")
	v.sees("Undone")
	v.phone.holds("DCIM/Camera/IMG_0002.jpg", photo(2))
	v.phone.write("done", "")
	v.tap("Done")
}

func (v *visit) meetConflicts() {
	name := markup + "\x1b[2J\u202e.txt"
	v.phone.write(name, "mine\n")
	v.agent("write_file", params{"path": name, "content": markup + "\x1b[31m\n"})
	v.tap("Changed <img")
	v.sees(markup+`\x1b[2J\u202e.txt`, "+"+markup+`\x1b[31m`)
	v.phone.write(name, "mine again, later\n")
	v.tap("Undo")
	v.sees("Changed since")
	v.screenshot("undo-conflict")
	v.tap("Undo anyway")
	v.sees("Undone")
	v.phone.holds(name, "mine\n")
	v.tap("Done")

	v.phone.write("Trip/day 1/a.jpg", photo(1))
	photos := 1
	if _, err := exec.LookPath("heif-convert"); err == nil {
		heic, err := os.ReadFile("../../document/testdata/turned.heic")
		must(v.t, err)
		v.phone.write("Trip/b.heic", string(heic))
		photos++
	}
	v.agent("delete_path", params{"path": "Trip", "recursive": true})
	v.tap("Deleted the folder Trip")
	v.await("the thumbnails from inside the folder", func() bool { return v.pictures() == photos })
	v.tap("Close")
	v.agent("make_dir", params{"path": "Album"})
	v.tap("Go back to before: Deleted")
	v.sees("Go back to before this?", "This takes back 2 changes", "~/Trip", "~/Album")
	v.tap("Cancel")
	v.tap("Empty the trash")
	v.sees("can then never be brought back")
	v.tap("Empty it for good")
	v.sees("Freed ")
	v.tap("Close")
	v.seesNo("The trash holds")

	v.phone.write("gone.txt", "soon gone")
	v.agent("delete_path", params{"path": "gone.txt"})
	v.tap("Deleted gone.txt")
	v.sees("~/gone.txt")
	v.phone.cli("trash", "empty")
	v.tap("Undo")
	v.sees("no longer kept")
	v.tap("Try again")
	v.sees("no longer kept")
	v.tap("Close")
}

func (v *visit) seeOlder() {
	v.tap("Activity")
	const log = ".local/state/termux-mcp/audit.log.1"
	line := `{"time":"2026-01-02T03:04:05Z","client":"%s","peer":"10.0.0.2","tool":"read_file","path":"/a","outcome":"ok"}` + "\n"
	v.phone.write(log, fmt.Sprintf(line, "earliest")+strings.Repeat(fmt.Sprintf(line, "earlier"), 500))
	v.agent("list_dir", nil)
	v.sees("earlier")
	v.seesNo("earliest")
	v.tap("Show older")
	v.sees("earliest", "Looked at files 500 times")
}

func (v *visit) stopAndLock() {
	v.tap("Now")
	v.agent("run_command", params{"command": "printf '\\033[32m%s\\033[0m\\n' '" + markup + "'; until [ -e go ]; do sleep 0.1; done; echo step-$((1+1)); sleep 600", "wait": 0})
	v.agent("run_command", params{"command": "echo listening; sleep 601", "service": "bot", "wait": 0})
	v.agent("run_command", params{"command": "nohup sleep 602 >/dev/null 2>&1 &"})
	v.sees("\n"+markup, "Service bot", "Left running by commands")
	v.phone.write("go", "")
	v.sees("step-2")
	v.screenshot("now")
	for _, command := range []string{"printf", "sleep 602", "echo listening"} {
		v.tap("End " + command)
		v.tap("End it")
		v.sees("It no longer runs")
		v.tap("Close")
		v.seesNo(command)
	}
	if status := v.phone.cli("status"); strings.Contains(status, "sleep") {
		v.t.Errorf("something still runs:\n%s", status)
	}

	v.agent("run_command", params{"command": "sleep 603", "wait": 0})
	v.sees("sleep 603")
	v.tap("Stop everything and lock")
	v.sees("This ends:", "sleep 603")
	v.screenshot("lock-question")
	v.tap("Lock")
	v.sees("Ended 1 command")
	v.tap("Close")
	v.agentGets("locked", "list_dir", nil)
	v.sees("Every call is refused", "Nothing is running")
	v.screenshot("now-locked")
	v.tap("Activity")
	v.sees("Locked every client out", "refused: locked")
	v.screenshot("activity-later")
	v.tap("Show all")
	v.tap("$ printf")
	v.sees("step-2", "cut off")
	v.tap("Close")
	v.tap("Now")
	v.tap("Unlock")
	v.sees("Let clients in again?")
	v.tap("Unlock")
	v.sees("Unlocked")
	v.tap("Close")
	v.agentGets("notes", "list_dir", nil)
}

func (v *visit) revoke() {
	v.agent("run_command", params{"command": "echo still-$((1+1)); sleep 604", "wait": 0})
	v.agent("delete_path", params{"path": "notes/todo.md"})
	v.tap("Access")
	v.tap("Revoke laptop")
	v.sees("Revoke laptop?")
	v.tap("Revoke")
	v.sees("no longer works")
	v.agentGets("Unauthorized", "list_dir", nil)
	v.tap("Close")
	v.seesNo("laptop")
}

func (v *visit) outliveTheDaemon() {
	end(v.phone.daemon, syscall.SIGKILL)
	v.send("Page.reload", nil, nil)
	v.sees("cloud")
	v.tap("Now")
	v.sees("The daemon is stopped", "still-2")
	v.screenshot("now-dead")
	v.tap("Stop everything and lock")
	v.tap("Lock")
	v.sees("Ended 1 command")
	v.tap("Close")
	v.tap("Activity")
	v.tap("Deleted todo.md")
	v.sees("~/notes/todo.md")
	v.tap("Undo")
	v.sees("Undo this change?", "Comes back")
	v.tap("Undo")
	v.sees("Undone")
	if !strings.Contains(v.phone.read("notes/todo.md"), "dentist") {
		v.t.Error("the note is not back")
	}
	v.tap("Done")
}
