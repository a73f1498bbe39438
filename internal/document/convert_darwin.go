package document

const inputPath = "/dev/fd/0"

// limitResources does nothing: macOS cannot set the limits of another process.
func limitResources(int, int64) {}
