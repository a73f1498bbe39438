// Package agents runs the real coding agents, from npm, against the daemon. Each is set up by
// pasting what `termux-mcp connect` prints, and a scripted stand-in plays its model.
//
// The agents are other people's programs, so everything here runs in a network namespace that has
// only loopback, with an empty environment and dummy keys. Run `npm ci --ignore-scripts` here first.
package agents
