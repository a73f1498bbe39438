// Package audit records what agents did, one JSON line each, for the phone's owner.
package audit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"termux-mcp/internal/base/chars"
)

const (
	maxFileBytes      = 4 << 20 // of the log, and of the one older file that is kept
	maxFieldBytes     = 1000
	refusalsPerMinute = 10
	olderSuffix       = ".1"
)

// Entry is one line. It is stored, so a field may be added but never renamed.
// It has no field for file contents, input or error texts, which can quote them.
type Entry struct {
	Time       time.Time `json:"time"`
	Client     string    `json:"client,omitempty"` // the name of its token
	Peer       string    `json:"peer"`
	Tool       string    `json:"tool"`
	Command    string    `json:"command,omitempty"`
	Path       string    `json:"path,omitempty"`
	MorePaths  int       `json:"more_paths,omitempty"` // beside Path, in a grouped change
	To         string    `json:"to,omitempty"`
	Session    string    `json:"session_id,omitempty"`
	ChangeID   string    `json:"change_id,omitempty"`
	Detail     string    `json:"detail,omitempty"`
	Outcome    string    `json:"outcome"`
	DurationMS int64     `json:"duration_ms"`
	Unlogged   int       `json:"unlogged,omitempty"` // refusals left out before this one
}

// Log appends to a file that several processes may share.
type Log struct {
	Path   string
	Secret func() string // the token, which is masked wherever it turns up
	Warn   func(error)

	warnOnce sync.Once

	writing sync.Mutex
	file    *os.File
	opened  os.FileInfo
	size    int64 // after our last write

	mu                sync.Mutex // guards the rate limit of Refused
	minute            time.Time
	refusals, skipped int
}

// Add records an action that began at e.Time and has just ended, unless it gives its duration.
// If the log cannot be written, it warns once, and the work goes on.
func (l *Log) Add(e Entry) {
	e.DurationMS = cmp.Or(e.DurationMS, time.Since(e.Time).Milliseconds())
	e.Time = e.Time.UTC().Truncate(time.Millisecond)
	secret := l.Secret()
	for _, field := range []*string{&e.Tool, &e.Command, &e.Path, &e.To, &e.Session, &e.Detail} {
		if secret != "" {
			*field = strings.ReplaceAll(*field, secret, "***")
		}
		*field = chars.Clip(maskTokens(*field), maxFieldBytes)
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(e)
	if err == nil {
		err = l.write(line.Bytes())
	}
	if err != nil {
		l.warnOnce.Do(func() { l.Warn(fmt.Errorf("the audit log cannot be written; work goes on without it: %w", err)) })
	}
}

// generatedToken is the form of every token that we make. Named ones are stored only as hashes, so only their form can find them.
var generatedToken = regexp.MustCompile(`\b[0-9a-hjkmnp-tv-z]{4}(-[0-9a-hjkmnp-tv-z]{4}){5}\b`)

func maskTokens(text string) string {
	if strings.Count(text, "-") < 5 {
		return text
	}
	return generatedToken.ReplaceAllLiteralString(text[:min(len(text), 2*maxFieldBytes)], "***")
}

// Started records that a command or change is about to run, so that one which is never seen to end still has a line.
func (l *Log) Started(e Entry) {
	e.Outcome = "started"
	l.Add(e)
}

// Refused records a refused request, at a limited rate so that someone without a token cannot
// quickly push the other lines out of the log.
func (l *Log) Refused(e Entry) {
	l.mu.Lock()
	if e.Time.Sub(l.minute) >= time.Minute {
		l.minute, l.refusals = e.Time, 0
	}
	l.refusals++
	over := l.refusals > refusalsPerMinute
	if over {
		l.skipped++
	} else {
		e.Unlogged, l.skipped = l.skipped, 0
	}
	l.mu.Unlock()
	if !over {
		l.Add(e)
	}
}

// write appends a line, and rotates the file once it is large.
func (l *Log) write(line []byte) error {
	l.writing.Lock()
	defer l.writing.Unlock()
	info, err := l.reopen()
	if err != nil {
		return err
	}
	// A full disk can leave half a line, which must not spoil this one.
	if info.Size() != l.size {
		var end [1]byte
		if n, _ := l.file.ReadAt(end[:], info.Size()-1); n == 1 && end[0] != '\n' {
			line = append([]byte{'\n'}, line...)
		}
	}
	l.size = info.Size() + int64(len(line))
	if _, err := l.file.Write(line); err != nil || l.size < maxFileBytes {
		return err
	}
	// Of the writers that saw the file grow too large, only the first may move it.
	defer l.close()
	if err := syscall.Flock(int(l.file.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if now, err := os.Stat(l.Path); err == nil && os.SameFile(info, now) {
		return os.Rename(l.Path, l.Path+olderSuffix)
	}
	return nil
}

// reopen opens Path again if another process has rotated the file, or the owner has deleted it.
func (l *Log) reopen() (os.FileInfo, error) {
	if info, err := os.Stat(l.Path); err == nil && os.SameFile(info, l.opened) {
		return info, nil
	}
	l.close()
	f, err := os.OpenFile(l.Path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	l.file = f
	l.opened, err = f.Stat()
	return l.opened, err
}

func (l *Log) close() {
	if l.file != nil {
		l.file.Close()
	}
	l.file, l.opened, l.size = nil, nil, 0
}
