package transfer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"termux-mcp/internal/base/filesync"
)

// partialPaths names the two hidden files beside a download: its bytes so far, and which version they are of.
// They are named by a digest, since the file's own name may already have the greatest length allowed.
func partialPaths(path string) (data, version string) {
	stem := filepath.Join(filepath.Dir(path), filesync.ScratchPrefix+digest(filepath.Base(path)))
	return stem + ".part", stem + ".etag"
}

func readPartial(path string) (have filesync.Partial) {
	data, version := partialPaths(path)
	text, _ := os.ReadFile(version) // Mostly there is none.
	info, err := os.Stat(data)
	if err != nil || json.Unmarshal(text, &have.Of) != nil || info.Size() > have.Of.Size {
		return filesync.Partial{}
	}
	have.Bytes = info.Size()
	return have
}

// receive writes a file under a hidden name, and then renames it. A large one that is cut stays for the next try.
func (d *disk) receive(name string, e filesync.Entry, content io.Reader) error {
	old, err := d.root.Lstat(name)
	if err == nil && !old.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file, so it was left alone", d.join(e.Name))
	}
	data, version := partialPaths(name)
	resumable := e.Size >= filesync.ResumeBytes
	err = d.fill(data, version, e, content, old)
	if err == nil && old != nil && !filesync.Describe(e.Name, old).Older(e.Version) {
		err = d.keepBeside(name, data, old)
	}
	if err == nil {
		err = d.root.Rename(data, name)
	}
	if errors.Is(err, syscall.ENOSPC) {
		err = filesync.Fatal{Err: fmt.Errorf("%s: %w", d.join(e.Name), syscall.ENOSPC)}
	}
	if resumable && filesync.IsBroken(err) {
		return err
	}
	if err != nil {
		_ = d.root.Remove(data) // It may not have been made.
	}
	if resumable {
		_ = d.root.Remove(version)
	}
	return err
}

// fill completes the hidden file. old is the file that it will replace, or nil.
func (d *disk) fill(data, version string, e filesync.Entry, content io.Reader, old fs.FileInfo) error {
	flag := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if e.Have.Bytes > 0 {
		flag = os.O_WRONLY
	}
	f, err := d.root.OpenFile(data, flag, 0o666)
	if err != nil {
		return err
	}
	defer f.Close()
	if old != nil {
		_ = f.Chmod(old.Mode().Perm() | 0o200) // Not every disk has modes.
	}
	// The old bytes have gone before the new version is noted, so that a kill between the two mixes nothing.
	if e.Size >= filesync.ResumeBytes {
		text, _ := json.Marshal(e.Version) // Two numbers cannot fail.
		err = d.root.WriteFile(version, text, 0o666)
	}
	if err == nil {
		_, err = io.CopyBuffer(io.NewOffsetWriter(f, e.Have.Bytes), content, d.buffer)
	}
	// A power cut must not leave an empty file where a whole one was.
	if err == nil && old != nil {
		err = f.Sync()
	}
	if err := cmp.Or(err, f.Close()); err != nil {
		return err
	}
	_ = d.root.Chtimes(data, time.Now(), e.Time()) // At worst, the next pull fetches it again.
	return nil
}

// keepBeside moves a newer file out of the way, unless it only has another date.
func (d *disk) keepBeside(name, replacement string, old fs.FileInfo) error {
	if mine := d.checksum(name); mine != nil && bytes.Equal(mine, d.checksum(replacement)) {
		return nil
	}
	// The extension stays last, so that the file still opens. A long name is cut to make room.
	folder, base := filepath.Split(name)
	extension := filepath.Ext(base[max(1, len(base)-16):])
	stem := strings.TrimSuffix(base, extension)
	stem = folder + strings.ToValidUTF8(stem[:min(len(stem), 200)], "") + old.ModTime().Format(".kept-20060102-150405")
	kept := stem + extension
	for n := 2; ; n++ {
		if _, err := d.root.Lstat(kept); err != nil {
			break
		}
		kept = fmt.Sprint(stem, "-", n, extension)
	}
	if err := d.root.Rename(name, kept); err != nil {
		return err
	}
	d.warn(fmt.Errorf("%s was newer than the phone's, and is kept as %s", filepath.Join(d.root.Name(), name), filepath.Base(kept)))
	return nil
}

// checksum is nil for a file that cannot be read.
func (d *disk) checksum(name string) []byte {
	f, err := d.root.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, f); err != nil {
		return nil
	}
	return hash.Sum(nil)
}
