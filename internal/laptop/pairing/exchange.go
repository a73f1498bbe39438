package pairing

// Route is where the phone takes a Request, over TLS and only while a code is good.
const Route = "/pair"

// MaxMessageBytes bounds a Request and a Reply.
const MaxMessageBytes = 1 << 10

// Request is what the laptop posts.
type Request struct {
	Secret string `json:"secret"`
}

// Reply is the phone's answer to the right secret.
type Reply struct {
	Name  string `json:"name"`
	Token string `json:"token"`
}
