package forward

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/server"
)

// Security is the <security> section.
type Security struct {
	SelfHostname         string `param:"self_hostname,required" doc:"The name that this receiver gives in the handshake. It must differ from the senders'."`
	SharedKey            string `param:"shared_key,required,secret" doc:"The key that senders must know."`
	UserAuth             bool   `param:"user_auth" doc:"Also demand the name and password of a <user>."`
	AllowAnonymousSource bool   `param:"allow_anonymous_source" default:"true" doc:"Admit senders that no <client> describes."`

	Users   []User   `section:"user" doc:"A user who may send, with user_auth."`
	Clients []Client `section:"client" doc:"A host or network that may send."`
}

// User is a <user> section.
type User struct {
	Name     string `param:"username,required" doc:"The user's name."`
	Password string `param:"password,required,secret" doc:"The user's password."`
}

// Client is a <client> section.
type Client struct {
	server.Client

	SharedKey string   `param:"shared_key,secret" doc:"The key for these senders, instead of the general one."`
	Users     []string `param:"users" doc:"The only users that these senders may be."`
}

// Prepare refuses a section that would admit nobody, and warns of one that protects less than it seems to.
func (s *Security) Prepare(env plugin.Env) error {
	var errs []error
	if s.UserAuth && len(s.Users) == 0 {
		errs = append(errs, plugin.Invalid("user_auth", "needs at least one <user>"))
	}
	if !s.AllowAnonymousSource && len(s.Clients) == 0 {
		errs = append(errs, plugin.Invalid("allow_anonymous_source", "false needs at least one <client>"))
	}
	switch {
	case s.SharedKey == "" && !s.UserAuth && s.AllowAnonymousSource:
		errs = append(errs, plugin.Invalid("shared_key", "is empty, which would admit everybody"))
	case len(s.Users) > 0 && !env.Given("user_auth"):
		env.Warn("shared_key", "alone admits a sender: <user> has no effect without user_auth true")
	}
	return errors.Join(errs...)
}

// fingerprint is equal for sections that admit the same senders.
func (s *Security) fingerprint() string {
	if s == nil {
		return ""
	}
	h := sha256.New()
	fmt.Fprintf(h, "%q %v %v %q", s.SharedKey, s.UserAuth, s.AllowAnonymousSource, s.Users)
	for _, c := range s.Clients {
		fmt.Fprintf(h, "%q %q %q %q", c.Host, c.Network, c.SharedKey, c.Users)
	}
	return hex.EncodeToString(h.Sum(nil))
}

func (s *Security) admit(conn *server.Conn, keepAlive bool) error {
	gate := s.gateFor(conn.Peer())
	gate.KeepAlive = keepAlive
	if err := conn.SetDeadline(time.Now().Add(server.HandshakeTimeout)); err != nil {
		return err
	}
	if err := gate.Admit(conn); err != nil {
		return fmt.Errorf("handshake: %w", err)
	}
	return conn.SetDeadline(time.Time{})
}

func (s *Security) gateFor(peer server.Peer) forward.Gate {
	gate := forward.Gate{Hostname: s.SelfHostname, NeedsUser: s.UserAuth}
	var client Client
	if i := slices.IndexFunc(s.Clients, func(c Client) bool { return c.Includes(peer) }); i >= 0 {
		client = s.Clients[i]
	} else if !s.AllowAnonymousSource {
		gate.Refusal = fmt.Sprintf("anonymous source host '%s' denied", peer.Addr())
	}
	gate.SharedKey = cmp.Or(client.SharedKey, s.SharedKey)
	for _, user := range s.Users {
		if len(client.Users) == 0 || slices.Contains(client.Users, user.Name) {
			gate.Users = append(gate.Users, forward.User(user))
		}
	}
	return gate
}
