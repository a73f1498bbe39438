package screen

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"image"
	"time"
)

// A hierarchy is the window in front, as uiautomator describes it.
type hierarchy struct {
	Rotation int    `xml:"rotation,attr"`
	Nodes    []node `xml:"node"`
}

type node struct {
	Text          string `xml:"text,attr"`
	Description   string `xml:"content-desc,attr"`
	Hint          string `xml:"hint,attr"`
	ID            string `xml:"resource-id,attr"`
	Class         string `xml:"class,attr"`
	Package       string `xml:"package,attr"`
	Bounds        string `xml:"bounds,attr"`
	Enabled       string `xml:"enabled,attr"`
	Checkable     bool   `xml:"checkable,attr"`
	Checked       bool   `xml:"checked,attr"`
	Clickable     bool   `xml:"clickable,attr"`
	LongClickable bool   `xml:"long-clickable,attr"`
	Scrollable    bool   `xml:"scrollable,attr"`
	Focused       bool   `xml:"focused,attr"`
	Selected      bool   `xml:"selected,attr"`
	Password      bool   `xml:"password,attr"`
	Nodes         []node `xml:"node"`
}

// area is empty for a node that is out of sight.
func (n node) area() (r image.Rectangle) {
	if _, err := fmt.Sscanf(n.Bounds, "[%d,%d][%d,%d]", &r.Min.X, &r.Min.Y, &r.Max.X, &r.Max.Y); err != nil {
		return image.Rectangle{}
	}
	return r
}

const (
	maxDump     = 4 << 20 // bytes; a crowded screen has a tenth of that
	dumpTries   = 3
	dumpPause   = 300 * time.Millisecond
	noWindowYet = "null root node"
)

// noListError is why a screen has no list. A screenshot may still work.
type noListError string

func (e noListError) Error() string { return string(e) }

// dump asks for the window in front. It leaves a third of the call's time for a screenshot.
func (d device) dump(ctx context.Context) (hierarchy, error) {
	deadline, _ := ctx.Deadline()
	dumping, cancel := context.WithTimeout(ctx, time.Until(deadline)*2/3)
	defer cancel()
	for try := 1; ; try++ {
		out, err := d.execOut(dumping, "uiautomator dump /dev/tty")
		switch {
		case err != nil && dumping.Err() != nil && ctx.Err() == nil:
			return hierarchy{}, noListError("the screen did not keep still in time")
		case err != nil:
			return hierarchy{}, err
		case try == dumpTries || bytes.Contains(out, []byte("<hierarchy")) || !bytes.Contains(out, []byte(noWindowYet)):
			return parse(out)
		}
		// While one window gives way to the next, none is in front.
		select {
		case <-time.After(dumpPause):
		case <-dumping.Done():
		}
	}
}

// parse reads the output of uiautomator, which exits with 0 whatever happens, and prints other lines around the XML.
func parse(out []byte) (h hierarchy, err error) {
	switch start := bytes.Index(out, []byte("<hierarchy")); {
	case len(out) > maxDump:
		return h, noListError(fmt.Sprintf("the screen's description is over %d MiB", maxDump>>20))
	case start >= 0:
		// The error would quote the screen, perhaps from a password field.
		if xml.Unmarshal(out[start:], &h) != nil {
			return hierarchy{}, noListError("Android described the screen in broken XML")
		}
		if len(h.Nodes) == 0 {
			return h, noListError("Android described an empty screen")
		}
		return h, nil
	case bytes.Contains(out, []byte("could not get idle state")):
		return h, noListError("the screen never keeps still, as during a video or an animation")
	case bytes.Contains(out, []byte(noWindowYet)):
		return h, noListError("no window is in front; if the screen is off, send the key wakeup")
	}
	return h, noListError("uiautomator printed " + quoteTail(out))
}
