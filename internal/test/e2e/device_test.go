package e2e

import (
	"testing"

	"termux-mcp/internal/termux/api/apitest"
)

func TestInTermuxThePhoneIsATool(t *testing.T) {
	h, phone := onPhone(t, apitest.Working)
	d := h.serve()
	contains(t, d.run(`echo "$0 $TMPDIR"`).Stdout, "/usr/bin/sh ", "/usr/tmp\n")
	contains(t, d.text("device_info", nil), "android=<ro.build.version.release>", "termux=0.118.3", "memory_total_bytes=", "storage path=", "percentage")
	contains(t, d.text("device_get", args{"what": "battery"}), "percentage")
	photo := d.expect(false, "/mcp", "device_get", args{"what": "photo", "name": "front"})
	equal(t, photo.Result.Content[1].MimeType, "image/jpeg")
	contains(t, photo.text(), "path="+d.state("photos"), "width=1568")
	const text = `-n "it's" \n $(touch ran)`
	d.call("device_do", args{"action": "toast", "text": text})
	calls := phone.Calls()
	equal(t, calls[len(calls)-1].Stdin, text)
	d.fails("device_do", args{"action": "fly"}, "torch_on")
	d.fails("device_info", args{"section": "mood"}, "memory")
	d.fails("read_file", args{"path": "~/storage/dcim/a.jpg"}, "termux-setup-storage")
	d.fails("run_command", args{"command": "true", "cwd": "/tmp/no-such-folder"}, "$TMPDIR")
	d.call("run_command", args{"command": "true", "wait": 0})
	contains(t, d.text("list_sessions", nil), "+05:30")
}

func TestDeviceInfoNeedsNoPhone(t *testing.T) {
	d := start(t, "MCP_TOOLSETS=device")
	contains(t, d.text("device_info", nil), "kernel=", "cpus=", "No battery")
	d.fails("device_get", args{"what": "battery"}, "pkg install termux-api")
}
