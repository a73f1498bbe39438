// Package info describes the device, from sources that Android does not deny to an app.
package info

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"termux-mcp/internal/base/proc"
	"termux-mcp/internal/base/remarks"
	"termux-mcp/internal/termux"
	"termux-mcp/internal/termux/api"
)

// batteryWait keeps a missing Termux:API app from holding up the other sections.
const batteryWait = 3 * time.Second

// Report holds the sections that were asked for. The `text` tags are for the tool's reply.
type Report struct {
	Model           string           `json:"model,omitempty" doc:"Maker and model"`
	Android         string           `json:"android,omitempty" doc:"Android's version"`
	APILevel        string           `json:"api_level,omitempty" doc:"Android's API level"`
	Termux          string           `json:"termux,omitempty" doc:"Termux's version"`
	Kernel          string           `json:"kernel,omitempty" doc:"Its name and release"`
	Arch            string           `json:"arch,omitempty" doc:"The processor's architecture"`
	CPUs            int              `json:"cpus,omitempty" doc:"The cores that we may use"`
	MemoryTotal     int64            `json:"memory_total_bytes,omitempty" doc:"All memory"`
	MemoryAvailable int64            `json:"memory_available_bytes,omitempty" doc:"What programs can still get"`
	Storage         []Disk           `json:"storage,omitzero" text:"-" doc:"The home folder and shared storage"`
	Addresses       []termux.Address `json:"addresses,omitzero" text:"-" doc:"IPv4, besides loopback"`
	Battery         json.RawMessage  `json:"battery,omitempty" text:"-" doc:"As Termux:API gives it"`
}

// Disk is the room under a path.
type Disk struct {
	Path  string `json:"path" doc:"A folder on this file system"`
	Total uint64 `json:"total_bytes" doc:"Its size"`
	Free  uint64 `json:"free_bytes" text:"always" doc:"What is free"`
}

// Source is where the facts come from.
type Source struct {
	Host    termux.Host
	Spawner proc.Spawner
	API     *api.Client
}

type section struct {
	name string
	fill func(Source, context.Context, *Report) error
}

func sections() []section {
	return []section{
		{"system", Source.system}, {"memory", Source.memory}, {"storage", Source.storage},
		{"addresses", Source.addresses}, {"battery", Source.battery},
	}
}

// Sections lists what Collect can be asked for.
func Sections() (names []string) {
	for _, s := range sections() {
		names = append(names, s.name)
	}
	return names
}

// Collect fills one section, or with "" all of them. What could not be had is in the note.
func (s Source) Collect(ctx context.Context, name string) (r Report, note string, err error) {
	name = strings.ToLower(strings.TrimSpace(name))
	switch name {
	case "all":
		name = ""
	case "model", "android", "termux", "versions":
		name = "system"
	case "network":
		name = "addresses"
	}
	if name != "" && !slices.Contains(Sections(), name) {
		return r, "", fmt.Errorf("unknown section %.40q; the sections are %s", name, strings.Join(Sections(), ", "))
	}
	for _, section := range sections() {
		if name != "" && name != section.name {
			continue
		}
		if err := section.fill(s, ctx, &r); err != nil {
			note = remarks.Join(note, fmt.Sprintf("No %s: %v", section.name, err))
		}
	}
	return r, note, nil
}

func (s Source) system(ctx context.Context, r *Report) error {
	if s.Host.Android {
		property := func(name string) string { return termux.Property(ctx, s.Spawner, name) }
		r.Model = strings.TrimSpace(property("ro.product.manufacturer") + " " + property("ro.product.model"))
		r.Android, r.APILevel = property("ro.build.version.release"), property("ro.build.version.sdk")
	}
	// Android denies /proc/version.
	var name unix.Utsname
	err := unix.Uname(&name)
	r.Kernel = unix.ByteSliceToString(name.Sysname[:]) + " " + unix.ByteSliceToString(name.Release[:])
	r.Termux, r.Arch, r.CPUs = s.Host.Version, unix.ByteSliceToString(name.Machine[:]), runtime.NumCPU()
	return err
}

func (Source) memory(_ context.Context, r *Report) (err error) {
	r.MemoryTotal, err = proc.Kilobytes("/proc/meminfo", "MemTotal")
	if err == nil {
		r.MemoryAvailable, err = proc.Kilobytes("/proc/meminfo", "MemAvailable")
	}
	return err
}

func (s Source) storage(_ context.Context, r *Report) error {
	r.Storage = []Disk{}
	for _, path := range []string{s.Host.Home, filepath.Join(s.Host.Home, "storage", "shared")} {
		var fs unix.Statfs_t
		if unix.Statfs(path, &fs) == nil {
			r.Storage = append(r.Storage, Disk{path, fs.Blocks * uint64(fs.Bsize), fs.Bavail * uint64(fs.Bsize)})
		}
	}
	return nil
}

func (Source) addresses(_ context.Context, r *Report) error {
	r.Addresses = append([]termux.Address{}, termux.Addresses()...)
	return nil
}

func (s Source) battery(ctx context.Context, r *Report) error {
	ctx, cancel := context.WithTimeout(ctx, batteryWait)
	defer cancel()
	result, err := s.API.Get(ctx, "battery", "")
	r.Battery = result.JSON
	return err
}
