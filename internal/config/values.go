package config

import (
	"errors"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Each type below reads one kind of value. Its error says what is allowed.

// Switch is a boolean as people spell it.
type Switch bool

func (s *Switch) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "1", "true", "yes", "on":
		*s = true
	case "0", "false", "no", "off":
		*s = false
	default:
		return errors.New("1/0, true/false, yes/no or on/off")
	}
	return nil
}

// Count is a whole number that is not negative.
type Count int

func (c *Count) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 31)
	if err != nil {
		return errors.New("a whole number")
	}
	*c = Count(n)
	return nil
}

// Size is a number of bytes, with 1024-based units.
type Size int64

func (s *Size) UnmarshalText(text []byte) error {
	upper := strings.ToUpper(string(text))
	number := strings.TrimRight(upper, "KMGTIB ")
	unit := strings.TrimSpace(upper[len(number):])
	power := slices.IndexFunc([]string{"", "K", "M", "G", "T"}, func(letter string) bool {
		return unit == letter || unit == letter+"B" || letter != "" && unit == letter+"IB"
	})
	n, ok := decimal(number)
	n = math.Ldexp(n, 10*power)
	if !ok || power < 0 || n > 1<<60 || power == 0 && n != math.Trunc(n) {
		return errors.New("a size such as 51200, 50K, 50KB or 50KiB")
	}
	*s = Size(n)
	return nil
}

// decimal reads digits with an optional point, and none of ParseFloat's other forms.
func decimal(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && strings.Trim(text, "0123456789.") == ""
}

// Seconds is a duration written in seconds.
type Seconds time.Duration

func (s *Seconds) UnmarshalText(text []byte) error {
	n, ok := decimal(strings.TrimSuffix(string(text), "s"))
	if !ok || n < 0.001 || n > 86400 {
		return errors.New("seconds, more than 0 and at most 86400")
	}
	*s = Seconds(n * float64(time.Second))
	return nil
}

// Token is a secret that fits in a header.
type Token string

func (t *Token) UnmarshalText(text []byte) error {
	if len(text) < 16 || len(text) > 1024 || slices.ContainsFunc(text, func(c byte) bool { return c <= ' ' || c > '~' }) {
		return errors.New("16 to 1024 printable ASCII characters without spaces")
	}
	*t = Token(text)
	return nil
}

// Host is an IP address or a host name, without brackets or a port.
type Host string

func (h *Host) UnmarshalText(text []byte) error {
	host := strings.Trim(string(text), "[]")
	if _, err := netip.ParseAddr(host); err != nil {
		host = strings.ToLower(host)
		if strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789.-_") != "" || strings.Trim(host, "0123456789.") == "" {
			return errors.New("an IP address or a host name, without a scheme or a port")
		}
	}
	*h = Host(host)
	return nil
}

// Hosts is a list of host names. A port after a name is dropped.
type Hosts []string

func (h *Hosts) UnmarshalText(text []byte) error {
	for _, item := range items(text) {
		if name, port, _ := strings.Cut(item, ":"); strings.Trim(port, "0123456789") == "" {
			item = name
		}
		var host Host
		if host.UnmarshalText([]byte(item)) != nil {
			return errors.New("host names without a scheme, separated by commas")
		}
		*h = append(*h, string(host))
	}
	return nil
}

// Origins is a list of web origins, spelled as browsers send them.
type Origins []string

func (o *Origins) UnmarshalText(text []byte) error {
	for _, item := range items(text) {
		origin, _ := ParseOrigin(item)
		if origin == "" {
			return errors.New("origins such as http://localhost:6274, separated by commas")
		}
		*o = append(*o, origin)
	}
	return nil
}

// ParseOrigin returns an origin and its host in lower case and without a default port,
// or nothing if text is not an origin.
func ParseOrigin(text string) (origin, host string) {
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Scheme == "" || u.Host == "" || u.User != nil || strings.Trim(u.Path, "/") != "" || strings.Contains(u.Host, "*") {
		return "", ""
	}
	host = u.Host
	switch u.Scheme {
	case "http":
		host = strings.TrimSuffix(host, ":80")
	case "https":
		host = strings.TrimSuffix(host, ":443")
	}
	return u.Scheme + "://" + host, host
}

// The toolsets.
const (
	Shell    = "shell"
	Files    = "files"
	Device   = "device"
	Messages = "messages"
	Screen   = "screen"
	Terminal = "terminal"
)

// Toolsets is a list of toolsets, with `all` spelled out.
type Toolsets []string

func (t *Toolsets) UnmarshalText(text []byte) error {
	all := []string{Shell, Files, Device, Messages, Screen, Terminal}
	names := items(text)
	for _, name := range names {
		if name != "all" && !slices.Contains(all, name) {
			names = nil
		}
	}
	if len(names) == 0 {
		return errors.New("shell, files, device, messages, screen, terminal or all, separated by commas")
	}
	*t = names
	if t.Has("all") {
		*t = all
	}
	return nil
}

// Has reports whether a toolset is named.
func (t Toolsets) Has(name string) bool { return slices.Contains(t, name) }

// Choice is a Switch that can be left to the program.
type Choice string

// The choices.
const (
	Auto Choice = "auto"
	On   Choice = "on"
	Off  Choice = "off"
)

func (c *Choice) UnmarshalText(text []byte) error {
	var on Switch
	switch {
	case strings.EqualFold(string(text), string(Auto)):
		*c = Auto
	case on.UnmarshalText(text) != nil:
		return errors.New("auto, on or off")
	case bool(on):
		*c = On
	default:
		*c = Off
	}
	return nil
}

// Replies is the form of a tool's reply.
type Replies string

// JSON is the reply form that is not the default, text.
const JSON Replies = "json"

func (r *Replies) UnmarshalText(text []byte) error {
	*r = Replies(strings.ToLower(string(text)))
	if *r != JSON && *r != "text" {
		return errors.New("text or json")
	}
	return nil
}

func items(text []byte) []string {
	return strings.Fields(strings.ReplaceAll(strings.ToLower(string(text)), ",", " "))
}

// Encoding is a WHATWG label of a text encoding.
type Encoding string

func (e *Encoding) UnmarshalText(text []byte) error {
	if enc, err := htmlindex.Get(string(text)); err != nil || enc == encoding.Replacement {
		return errors.New("a WHATWG label such as windows-1252, gbk, big5, shift_jis, euc-kr or windows-1251")
	}
	*e = Encoding(text)
	return nil
}

// ParseAddress reads HOST or HOST:PORT. The port is 0 where there is none.
func ParseAddress(text string) (host string, port int, err error) {
	name, digits, err := net.SplitHostPort(text)
	if err == nil {
		number, err := strconv.ParseUint(digits, 10, 16)
		if err != nil || number == 0 {
			return "", 0, errors.New("use HOST or HOST:PORT, with a port from 1 to 65535")
		}
		text, port = name, int(number)
	}
	var checked Host
	if text == "" || checked.UnmarshalText([]byte(text)) != nil {
		return "", 0, errors.New("use HOST or HOST:PORT")
	}
	return string(checked), port, nil
}
