package document

const inputPath = "/dev/fd/0"

// restrain does nothing: macOS cannot set the limits of another process.
func restrain(int, int64) {}
