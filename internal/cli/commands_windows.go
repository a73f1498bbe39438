package cli

// On Windows the program is only the laptop's end of a bridge.

type host struct{}

func detect(_, args []string) (host, []string) { return host{}, args }

func deviceCommands() []command { return nil }
