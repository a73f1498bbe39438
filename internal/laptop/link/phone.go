package link

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
)

const maxAddresses = 8

// Phone is what pairing leaves on the laptop.
type Phone struct {
	Name      string   `json:"name"` // of the token, on the phone
	Token     string   `json:"token"`
	Pin       string   `json:"pin"`
	Addresses []string `json:"addresses"` // where it has answered, the latest first
	// HotspotPort is the daemon's port if it was paired as this computer's gateway. Android gives
	// its hotspot a new subnet now and then, and the phone is still the gateway there.
	HotspotPort string `json:"hotspot_port,omitempty"`
}

// PhoneFile is the path of the file that holds the Phone.
type PhoneFile string

// FindPhoneFile goes by the home folder alone, since clients start the bridge with little
// else in its environment.
func FindPhoneFile() (PhoneFile, error) {
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no home folder to keep the paired phone in: %w", err)
	}
	return PhoneFile(filepath.Join(home, ".config", "termux-mcp", "phone.json")), nil
}

// ErrNotPaired is the lack of a PhoneFile.
var ErrNotPaired = errors.New("no phone is paired with this computer. Run `termux-mcp pair` on the phone, and type here what it shows")

// Load reads the paired phone.
func (f PhoneFile) Load() (Phone, error) {
	var p Phone
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return p, ErrNotPaired
	}
	if err != nil {
		return p, err
	}
	// The decoder's own error could quote the token.
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &p) != nil || len(p.Addresses) == 0 {
		return Phone{}, fmt.Errorf("%s is damaged. Run `termux-mcp pair` on the phone to pair again", f)
	}
	return p, nil
}

// Prepare starts a replacement of the file, so that a folder that cannot be written shows
// before a code is spent. The caller removes the draft, unless it has committed it.
func (f PhoneFile) Prepare() (draft *os.File, err error) {
	dir := filepath.Dir(string(f))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, "phone-*.tmp") // with mode 0600
}

// Commit writes the phone to the draft, and renames that over the file.
func (f PhoneFile) Commit(draft *os.File, p Phone) error {
	encoder := json.NewEncoder(draft)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(p), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), string(f))
}

// Save replaces the file.
func (f PhoneFile) Save(p Phone) error {
	draft, err := f.Prepare()
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	return f.Commit(draft, p)
}

// Remember makes address the first to try.
func (p *Phone) Remember(address string) {
	others := slices.DeleteFunc(slices.Clone(p.Addresses), func(known string) bool { return known == address })
	p.Addresses = append([]string{address}, others[:min(len(others), maxAddresses-1)]...)
}

// PairedAt remembers an address that the user gave, and whether it is the phone's hotspot.
func (p *Phone) PairedAt(address string) {
	p.Remember(address)
	host, port, _ := net.SplitHostPort(address)
	ip, _ := netip.ParseAddr(host)
	if slices.Contains(gateways(), ip) {
		p.HotspotPort = port
	}
}

// Link is the way to the phone, as the file and this computer's network are now.
func (f PhoneFile) Link() (*Link, error) {
	p, err := f.Load()
	if err != nil {
		return nil, err
	}
	trust, err := pinned(p.Pin)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}
	l := &Link{Token: p.Token, Addresses: slices.Clone(p.Addresses), TLS: trust, Endpoint: url.URL{Path: "/mcp"}}
	if p.HotspotPort != "" {
		for _, gateway := range gateways() {
			address := net.JoinHostPort(gateway.String(), p.HotspotPort)
			if !slices.Contains(l.Addresses, address) {
				l.Addresses = slices.Insert(l.Addresses, 1, address)
			}
		}
	}
	l.reached = func(address string) {
		if address == p.Addresses[0] {
			return
		}
		// The file is read again, as another process may have paired since.
		now, err := f.Load()
		if err == nil && now.Pin == p.Pin {
			now.Remember(address)
			_ = f.Save(now) // without it, the next connection only takes longer
		}
	}
	return l, nil
}
