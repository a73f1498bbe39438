package cli

func (a *app) offerPairing(string) error {
	return usageError("run `termux-mcp pair` on the phone, and type here the line that it shows")
}
