package pairing

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"time"

	"termux-mcp/internal/laptop/link"
	"termux-mcp/internal/protocol"
)

const timeout = 30 * time.Second

// Pair trades the code for a token with the phone at address, which is HOST:PORT, and saves the
// phone in file. If it fails, the file is as it was.
func Pair(ctx context.Context, file link.PhoneFile, address string, code Code) (link.Phone, error) {
	draft, err := file.Prepare()
	if err != nil {
		return link.Phone{}, fmt.Errorf("cannot save the phone, so the code was not used: %w", err)
	}
	defer os.Remove(draft.Name())
	defer draft.Close()

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var phone link.Phone
	trust := link.Trusting(func(certificate []byte) bool {
		phone.Pin = link.Pin(certificate)
		return hashOf(certificate) == code.hash
	})
	conn, err := (&link.Link{Addresses: []string{address}, TLS: trust}).Dial(ctx)
	if _, wrong := errors.AsType[link.WrongCertificate](err); wrong {
		return link.Phone{}, fmt.Errorf("the certificate at %s does not match the code, so nothing was sent\n"+
			"Check the code and the address against the phone's screen. If both are right, that device is not your phone", address)
	}
	if err != nil {
		return link.Phone{}, err
	}
	defer conn.Close()
	reply, err := redeem(ctx, conn, code.Secret)
	if err != nil {
		return link.Phone{}, err
	}

	phone.Name, phone.Token = reply.Name, reply.Token
	// The same phone, paired again, keeps the addresses where it has been found.
	before, _ := file.Load()
	if before.Pin == phone.Pin {
		phone.Addresses, phone.HotspotPort = before.Addresses, before.HotspotPort
	}
	phone.PairedAt(address)
	return phone, file.Commit(draft, phone)
}

func redeem(ctx context.Context, conn *link.Conn, secret string) (protocol.PairReply, error) {
	body, _ := json.Marshal(protocol.PairRequest{Secret: secret}) // one string cannot fail
	response, err := conn.Do(ctx, link.Request{
		Method: http.MethodPost, Target: url.URL{Path: protocol.PairRoute}, Body: bytes.NewReader(body), Length: int64(len(body)),
	})
	if err != nil {
		return protocol.PairReply{}, fmt.Errorf("the link broke while pairing: %w\nTry again; if the code is spent, get a new one", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return protocol.PairReply{}, errors.New("the phone is not waiting to pair: the code has been used, has expired, or was ended by wrong tries\n" +
			"Run `termux-mcp pair` on the phone for a new one")
	}
	if response.StatusCode != http.StatusOK {
		return protocol.PairReply{}, conn.Refusal(response.StatusCode, response.Body)
	}
	var reply protocol.PairReply
	err = json.NewDecoder(io.LimitReader(response.Body, protocol.MaxPairBytes)).Decode(&reply)
	if err != nil || reply.Token == "" {
		return protocol.PairReply{}, errors.New("the phone's answer did not arrive whole\nRun `termux-mcp pair` on the phone for a new code")
	}
	return reply, nil
}

// Move saves a new address for the phone that is paired already, if its certificate is there.
func Move(ctx context.Context, file link.PhoneFile, address string) (link.Phone, error) {
	phone, err := file.Load()
	if err != nil {
		return phone, err
	}
	trust := link.Trusting(func(certificate []byte) bool { return link.Pin(certificate) == phone.Pin })
	conn, err := (&link.Link{Addresses: []string{address}, TLS: trust}).Dial(ctx)
	if _, wrong := errors.AsType[link.WrongCertificate](err); wrong {
		return phone, fmt.Errorf("the device at %s is not the paired phone, so nothing was sent\n"+
			"To pair with it, add the code that `termux-mcp pair` shows there", address)
	}
	if err != nil {
		return phone, err
	}
	conn.Close()
	phone.PairedAt(address)
	return phone, file.Save(phone)
}
