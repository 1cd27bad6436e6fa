// Package kerberos proves a user's identity to services, from a keytab or from kinit's ticket cache.
package kerberos

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

// loginLife is how long a login is reused. The next reads its files afresh, and so sees a new key or ticket.
const loginLife = 10 * time.Minute

// A User logs in when first needed. The realms are described by $KRB5_CONFIG, or else /etc/krb5.conf.
// It is safe for concurrent use.
type User struct {
	Principal string // if empty, the keytab's first
	Keytab    string // if empty, the tickets are in $KRB5CCNAME or /tmp/krb5cc_UID
	// Host returns what _HOST stands for in Principal. It may be nil.
	Host func() string

	mu     sync.Mutex
	client *client.Client
	since  time.Time
}

// Negotiate returns the Authorization header for a web server.
func (u *User) Negotiate(host string) (string, error) {
	init, _, err := u.initiate("HTTP/" + strings.ToLower(host))
	if err != nil {
		return "", err
	}
	token, err := (&spnego.SPNEGOToken{Init: true, NegTokenInit: init}).Marshal()
	return "Negotiate " + base64.StdEncoding.EncodeToString(token), err
}

// Start begins a session with a service such as nn/host, and returns the first token to send to it.
func (u *User) Start(service string) (*Session, []byte, error) {
	init, key, err := u.initiate(service)
	return &Session{key: key}, init.MechTokenBytes, err
}

// Close forgets the tickets. A nil User has none.
func (u *User) Close() {
	if u != nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.logOut()
	}
}

func (u *User) logOut() {
	if u.client != nil {
		u.client.Destroy()
		u.client = nil
	}
}

func (u *User) initiate(service string) (init spnego.NegTokenInit, key types.EncryptionKey, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.client == nil || time.Since(u.since) > loginLife {
		u.logOut()
		if u.client, err = u.logIn(); err != nil {
			u.logOut()
			return init, key, fmt.Errorf("logging in to Kerberos: %w", err)
		}
		u.since = time.Now()
	}
	ticket, key, err := u.client.GetServiceTicket(service)
	if err != nil {
		u.logOut()
		return init, key, fmt.Errorf("getting a Kerberos ticket for %s: %w", service, err)
	}
	init, err = spnego.NewNegTokenInitKRB5(u.client, ticket, key)
	return init, key, err
}

func (u *User) logIn() (*client.Client, error) {
	realms, err := config.Load(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil && !errors.As(err, new(config.UnsupportedDirective)) {
		return nil, err
	}
	noFAST := client.DisablePAFXFAST(true) // Active Directory does not negotiate it
	if u.Keytab == "" {
		path := cmp.Or(strings.TrimPrefix(os.Getenv("KRB5CCNAME"), "FILE:"), "/tmp/krb5cc_"+strconv.Itoa(os.Getuid()))
		cache, err := loadCache(path)
		if err != nil {
			return nil, fmt.Errorf("no keytab is given, and kinit has left no tickets: %w", err)
		}
		return client.NewFromCCache(cache, realms, noFAST)
	}
	data, err := os.ReadFile(u.Keytab)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil || len(keys.Entries) == 0 { // that error would quote the keys
		return nil, fmt.Errorf("%s is not a keytab", u.Keytab)
	}
	name, realm, _ := strings.Cut(cmp.Or(u.Principal, keys.Entries[0].Principal.String()), "@")
	if service, found := strings.CutSuffix(name, "/_HOST"); found && u.Host != nil {
		name = service + "/" + strings.ToLower(u.Host())
	}
	c := client.NewWithKeytab(name, cmp.Or(realm, realms.LibDefaults.DefaultRealm), keys, realms, noFAST)
	return c, c.Login()
}

// loadCache outlives the library's panic on a file that kinit has written only a part of.
func loadCache(path string) (cache *credentials.CCache, err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("%s is not a ticket cache", path)
		}
	}()
	return credentials.LoadCCache(path)
}
