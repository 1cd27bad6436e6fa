package forward

import (
	"crypto/rand"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
)

// A User is a name with its password.
type User struct {
	Name, Password string
}

// A Gate is what a receiver demands of one sender.
type Gate struct {
	Hostname  string // the receiver's
	SharedKey string
	NeedsUser bool
	Users     []User
	KeepAlive bool   // the sender may use the connection for more than one message
	Refusal   string // if set, the sender is turned away with this reason
}

// Admit performs the receiver's side of the handshake. It reads nothing beyond it.
func (g *Gate) Admit(conn io.ReadWriter) error {
	nonce, userSalt := rand.Text(), rand.Text()
	helo := msgp.AppendMapHeader(appendStrings(msgp.AppendArrayHeader(nil, 2), "HELO"), 3)
	helo = msgp.AppendBytes(appendStrings(helo, "nonce"), []byte(nonce))
	helo = msgp.AppendBytes(appendStrings(helo, "auth"), []byte(userSalt))
	helo = msgp.AppendBool(appendStrings(helo, "keepalive"), g.KeepAlive)
	if _, err := conn.Write(helo); err != nil {
		return err
	}
	ping, err := readGreeting(conn, "PING", 6)
	if err != nil && !errors.Is(err, errUnexpected) {
		return err
	}
	refusal := g.check(ping, nonce, userSalt)
	pong := msgp.AppendBool(appendStrings(msgp.AppendArrayHeader(nil, 5), "PONG"), refusal == "")
	if refusal != "" {
		_, _ = conn.Write(appendStrings(pong, refusal, "", "")) // the refusal matters more than a failure to send it
		return errors.New(refusal)
	}
	_, err = conn.Write(appendStrings(pong, "", g.Hostname, digest(ping[2].String(), g.Hostname, nonce, g.SharedKey)))
	return err
}

// check returns the reason to refuse a sender, in the words that Fluentd's clients know.
func (g *Gate) check(ping []event.Value, nonce, userSalt string) string {
	if ping == nil {
		return "invalid ping message"
	}
	hostname, salt, keyProof, name, userProof := ping[1].String(), ping[2].String(), ping[3], ping[4].String(), ping[5]
	isSender := func(u User) bool { return proves(userProof, userSalt, name, u.Password) && u.Name == name }
	switch {
	case g.Refusal != "":
		return g.Refusal
	case !proves(keyProof, salt, hostname, nonce, g.SharedKey):
		return "shared_key mismatch"
	case g.NeedsUser && !slices.ContainsFunc(g.Users, isSender):
		return "username/password mismatch"
	}
	return ""
}

// Credentials are what a sender shows to a receiver.
type Credentials struct {
	Hostname  string // the sender's
	SharedKey string
	User      User
}

// Present performs the sender's side of the handshake. It reports whether the receiver takes more than one message.
func (c Credentials) Present(conn io.ReadWriter) (keepAlive bool, err error) {
	helo, err := readGreeting(conn, "HELO", 2)
	if err != nil {
		return false, err
	}
	options := helo[1].Map(new(event.Arena))
	nonce, _ := options.Get(event.NewKey("nonce"))
	userSalt, _ := options.Get(event.NewKey("auth"))
	kept, stated := options.Get(event.NewKey("keepalive"))

	salt := rand.Text()
	ping := appendStrings(msgp.AppendArrayHeader(nil, 6), "PING", c.Hostname, salt, digest(salt, c.Hostname, nonce.String(), c.SharedKey))
	if userSalt.String() == "" {
		ping = appendStrings(ping, "", "")
	} else {
		ping = appendStrings(ping, c.User.Name, digest(userSalt.String(), c.User.Name, c.User.Password))
	}
	if _, err := conn.Write(ping); err != nil {
		return false, err
	}

	switch pong, err := readGreeting(conn, "PONG", 5); {
	case err != nil:
		return false, err
	case !pong[1].Truthy():
		return false, fmt.Errorf("the server refused: %.200q", pong[2].Bytes())
	case pong[3].String() == c.Hostname:
		// Its proof would then be a mere echo of ours.
		return false, errors.New("the server has the same self_hostname as this sender")
	case !proves(pong[4], salt, pong[3].String(), nonce.String(), c.SharedKey):
		return false, errors.New("the server has another shared_key")
	}
	return !stated || kept.Truthy(), nil
}

var errUnexpected = errors.New("the peer sent something else")

// readGreeting reads an array of the given length that starts with name.
func readGreeting(r io.Reader, name string, length int) ([]event.Value, error) {
	var a event.Arena
	v, err := readValue(r, &a)
	members := v.Array(&a)
	if err == nil && (len(members) != length || members[0].String() != name) {
		err = errUnexpected
	}
	if err != nil {
		return nil, fmt.Errorf("waiting for %s: %w", name, err)
	}
	return members, nil
}

// maxValue bounds the messages of the handshake, and acknowledgements.
const maxValue = 4 << 10

// readValue reads one small value and not a byte more.
func readValue(r io.Reader, a *event.Arena) (event.Value, error) {
	var data []byte
	for {
		v, size, err := event.ReadMessagePack(a, data)
		switch {
		case err == nil:
			return v, nil
		case !errors.Is(err, event.ErrTruncated) || size > maxValue:
			return v, errUnexpected
		}
		have := len(data)
		data = slices.Grow(data, size-have)[:size]
		if _, err := io.ReadFull(r, data[have:]); err != nil {
			return v, err
		}
	}
}

func digest(parts ...string) string {
	h := sha512.New()
	for _, part := range parts {
		h.Write([]byte(part))
	}
	return hex.EncodeToString(h.Sum(nil))
}

func proves(proof event.Value, parts ...string) bool {
	return subtle.ConstantTimeCompare(proof.Bytes(), []byte(digest(parts...))) == 1
}

func appendStrings(dst []byte, texts ...string) []byte {
	for _, text := range texts {
		dst = msgp.AppendString(dst, text)
	}
	return dst
}
