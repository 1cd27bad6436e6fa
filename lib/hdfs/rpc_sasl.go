package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"
)

// The states of RpcSaslProto.
const (
	saslSuccess   = 0
	saslNegotiate = 1
	saslInitiate  = 2
	saslResponse  = 4
	saslWrap      = 5
)

// A protection is one of the levels that SASL negotiates.
type protection struct {
	name string // in the site files
	bit  byte   // in GSSAPI
	qop  string // in DIGEST-MD5
}

var (
	privacy        = protection{"privacy", 4, "auth-conf"}
	integrity      = protection{"integrity", 2, "auth-int"}
	authentication = protection{"authentication", 1, "auth"}
)

// choose returns the strongest protection that the server offers and the site allows. An empty list allows any.
func choose(allowed []string, offered func(protection) bool) (protection, error) {
	for _, p := range []protection{privacy, integrity, authentication} {
		if offered(p) && (len(allowed) == 0 || slices.Contains(allowed, p.name)) {
			return p, nil
		}
	}
	return protection{}, fmt.Errorf("the server offers none of the protections that Hadoop's site files allow: %v", allowed)
}

func saslMessage(state int64) message { return message{}.withInt(2, state) }

func (r *rpcConn) negotiate(request message) (message, error) {
	if err := r.send(saslCall, -1, request); err != nil {
		return nil, err
	}
	return r.receive(saslCall)
}

// authenticate runs SASL's GSSAPI exchange. The server proves itself by signing its offer with the ticket's key.
func (c *Client) authenticate(r *rpcConn, address string) error {
	answer, err := r.negotiate(saslMessage(saslNegotiate))
	if err != nil {
		return err
	}
	methods := answer.all(4)
	i := slices.IndexFunc(methods, func(m message) bool { return m.text(1) == "KERBEROS" })
	if i < 0 {
		return errors.New("it does not use Kerberos")
	}
	service, host := methods[i].text(3), methods[i].text(4)
	if !c.expects(service, host, address, r.RemoteAddr()) {
		return fmt.Errorf("it calls itself %s/%s, which is not dfs.namenode.kerberos.principal", service, host)
	}
	session, token, err := c.Kerberos.Start(service + "/" + host)
	if err != nil {
		return err
	}
	if answer, err = r.negotiate(saslMessage(saslInitiate).with(3, token).with(4, methods[i])); err != nil {
		return err
	}
	offer, err := session.Unwrap(answer.get(3))
	if err != nil {
		return err
	}
	level, err := choose(c.Site.list("hadoop.rpc.protection"), func(p protection) bool { return len(offer) == 4 && offer[0]&p.bit != 0 })
	if err != nil {
		return err
	}
	if token, err = session.Wrap([]byte{level.bit, offer[1], offer[2], offer[3]}); err != nil {
		return err
	}
	if answer, err = r.negotiate(saslMessage(saslResponse).with(3, token)); err != nil || answer.int(2) != saslSuccess {
		return cmp.Or(err, errors.New("it has not accepted the Kerberos ticket"))
	}
	session.Sealed = level == privacy
	if level != authentication {
		r.session = session
	}
	return nil
}

// expects reports whether the principal that a NameNode claims is the one that the site files name, if they name any.
func (c *Client) expects(service, host, address string, peer net.Addr) bool {
	if pattern, _, _ := strings.Cut(c.Site.Get("dfs.namenode.kerberos.principal.pattern"), "@"); pattern != "" {
		matches, _ := path.Match(strings.ReplaceAll(pattern, "/", " "), service+" "+host) // here a * passes a slash
		return matches
	}
	want, _, _ := strings.Cut(c.Site.Get("dfs.namenode.kerberos.principal"), "@")
	if want != service+"/_HOST" {
		return want == "" || want == service+"/"+host
	}
	if dialled, _, _ := net.SplitHostPort(address); strings.EqualFold(dialled, host) {
		return true
	}
	ip, _, _ := net.SplitHostPort(peer.String())
	addresses, _ := net.LookupHost(host)
	return slices.Contains(addresses, ip)
}
