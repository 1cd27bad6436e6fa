package forward

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/lib/quickio"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// A resolver is the part of [net.Resolver] that finds a server's addresses.
type resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// addressBook remembers what a server's name resolves to.
type addressBook struct {
	resolver resolver

	mu      sync.Mutex
	known   []netip.Addr
	expires time.Time
	turn    int
}

// expire makes the next connection look the name up again.
func (b *addressBook) expire() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expires = time.Time{}
}

// addresses returns where to try, in order. While DNS is down, the last answer serves.
func (n *node) addresses(ctx context.Context, takeTurn bool) ([]netip.Addr, error) {
	b := &n.book
	b.mu.Lock()
	defer b.mu.Unlock()
	if !time.Now().Before(b.expires) {
		ctx, cancel := context.WithTimeout(ctx, n.connectTimeout())
		defer cancel()
		found, err := b.resolver.LookupNetIP(ctx, "ip", strings.Trim(n.Host, "[]"))
		if err == nil {
			b.known = found
		} else if b.known == nil {
			return nil, err
		}
		b.expires = time.Now().Add(n.ExpireDNSCache)
	}
	list := make([]netip.Addr, len(b.known))
	peers := 0 // of the preferred family; the other may well be unreachable
	for i, addr := range b.known {
		list[i] = addr.Unmap()
		if peers == i && list[i].Is4() == list[0].Is4() {
			peers++
		}
	}
	if takeTurn && n.DNSRoundRobin && peers > 1 {
		slices.SortFunc(list[:peers], netip.Addr.Compare) // DNS servers shuffle their answers
		b.turn = (b.turn + 1) % peers
		list = slices.Concat(list[b.turn:peers], list[:b.turn], list[peers:])
	}
	return list, nil
}

func (s *settings) connectTimeout() time.Duration { return cmp.Or(s.ConnectTimeout, s.HardTimeout) }

// connect tries the server's addresses until one completes the handshakes.
func (n *node) connect(ctx context.Context, takeTurn bool) (*link, error) {
	addresses, err := n.addresses(ctx, takeTurn)
	for _, addr := range addresses {
		l, failure := n.dial(ctx, netip.AddrPortFrom(addr, uint16(n.Port)))
		if failure == nil {
			return l, nil
		}
		err = errors.Join(err, failure)
	}
	n.book.expire()
	return nil, err
}

func (n *node) dial(ctx context.Context, addr netip.AddrPort) (*link, error) {
	deadline := time.Now().Add(min(n.connectTimeout(), n.HardTimeout))
	conn, err := quickio.Dial(ctx, &net.Dialer{Deadline: deadline}, "tcp", addr.String())
	if err != nil {
		return nil, err
	}
	l := &link{socket: &socket{Conn: conn}, expires: time.Now().Add(maxLinkAge)}
	if n.bursts {
		l.expires = time.Now().Add(min(burstLifetime, n.ExpireDNSCache))
	}
	defer context.AfterFunc(ctx, l.abort)()
	if err := n.shakeHands(l, deadline); err != nil {
		l.abort()
		return nil, err
	}
	l.socket.patience = n.SendTimeout
	return l, nil
}

func (n *node) shakeHands(l *link, deadline time.Time) error {
	l.Conn = l.socket
	if err := l.SetDeadline(deadline); err != nil {
		return err
	}
	if n.tls != nil {
		secure := tls.Client(l.socket, n.ownTLS())
		if err := secure.Handshake(); err != nil {
			return fmt.Errorf("TLS handshake: %w", err)
		}
		l.Conn = secure
	}
	l.answers = bufio.NewReaderSize(l.Conn, 512)
	if n.Security != nil {
		keepAlive, err := forward.Credentials{
			Hostname:  n.Security.SelfHostname,
			SharedKey: cmp.Or(n.SharedKey, n.Security.SharedKey),
			User:      forward.User{Name: n.Username, Password: n.Password},
		}.Present(struct {
			io.Reader
			io.Writer
		}{l.answers, l.Conn})
		if err != nil {
			return fmt.Errorf("shared key handshake: %w", err)
		}
		if !keepAlive {
			l.expires = time.Time{}
		}
	}
	return l.SetDeadline(time.Time{})
}

// ownTLS returns the TLS settings with the name that this server must have.
func (n *node) ownTLS() *tls.Config {
	config := n.tls.Clone()
	config.ServerName = strings.Trim(n.Host, "[]")
	if _, err := netip.ParseAddr(config.ServerName); err == nil && n.Name != "" {
		config.ServerName = n.Name
	}
	if verifyChain := config.VerifyConnection; verifyChain != nil && n.VerifyHostname {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return cmp.Or(verifyChain(state), tlsconf.VerifyName(state.PeerCertificates[0], config.ServerName))
		}
	}
	return config
}
