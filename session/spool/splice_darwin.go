package spool

import "os"

// macOS has no splice, so all output is read and then written.

func unread(int) int64 { return 0 }

func splice(int, *os.File, int64) int64 { return 0 }
