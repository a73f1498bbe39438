package audit

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

const followEvery = 250 * time.Millisecond

// Read calls each for every entry, oldest first, and passes over damaged lines.
// With follow it then waits for new ones, across rotations, until ctx ends.
func Read(ctx context.Context, path string, follow bool, each func(Entry)) error {
	if err := readFile(ctx, path+olderSuffix, false, each); err != nil {
		return err
	}
	for {
		if err := readFile(ctx, path, follow, each); err != nil || !follow || !pause(ctx) {
			return err
		}
	}
}

// readFile reads to the end, or with follow until the file has been rotated away.
func readFile(ctx context.Context, path string, follow bool, each func(Entry)) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	opened, err := f.Stat()
	if err != nil {
		return err
	}
	reader := bufio.NewReader(f)
	var line []byte
	for {
		more, err := reader.ReadBytes('\n')
		line = append(line, more...)
		switch {
		case err == nil:
			var e Entry
			if json.Unmarshal(line, &e) == nil {
				each(e)
			}
			line = nil
		case !errors.Is(err, io.EOF):
			return err
		case !follow || !pause(ctx):
			return nil
		default:
			now, err := os.Stat(path)
			follow = err == nil && os.SameFile(opened, now)
		}
	}
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(followEvery):
		return true
	}
}
