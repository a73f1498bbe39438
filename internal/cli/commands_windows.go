package cli

import "os"

// On Windows the program is only the laptop's end of the link.

type host struct{ Self string }

func detect(_, args []string) (host, []string) {
	self, _ := os.Executable() // only printed, in a client's settings
	return host{self}, args
}

// deviceCommands act on the paired phone.
func deviceCommands() []command {
	commands := []command{
		{name: "status", summary: "show what the paired phone is running now"},
		{name: "log", usage: "[FLAGS]", summary: "show what agents have done on the paired phone", details: "It takes the phone's flags."},
		{name: "lock", summary: "end every command on the paired phone, and refuse every call", details: "Only the phone can unlock."},
	}
	for i, c := range commands {
		commands[i].run = func(a *app, args []string) error { return a.onPhone(c.name, args) }
	}
	return commands
}
