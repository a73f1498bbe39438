package cli

import "os"

// On Windows the program is only the laptop's end of a bridge.

type host struct{ Self string }

func detect(_, args []string) (host, []string) {
	self, _ := os.Executable() // only printed, in a client's settings
	return host{self}, args
}

func deviceCommands() []command { return nil }
