// Package protocol is what a laptop and a daemon say to each other besides MCP. Either may be of
// an older release, so a name or a field may be added here but never changed.
package protocol

// PairRoute is where the phone takes a PairRequest, over TLS and only while a code is good.
const PairRoute = "/pair"

// MaxPairBytes bounds a PairRequest and a PairReply.
const MaxPairBytes = 1 << 10

// PairRequest is what the laptop posts.
type PairRequest struct {
	Secret string `json:"secret"`
}

// PairReply is the phone's answer to the right secret.
type PairReply struct {
	Name  string `json:"name"`
	Token string `json:"token"`
}
