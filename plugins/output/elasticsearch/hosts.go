package elasticsearch

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/runnel-log/runnel/plugin/httpclient"
)

// A node is one server.
type node struct {
	scheme, address string
	path            string // escaped, without a final slash
	authorization   string
	failedAt        atomic.Pointer[time.Time]
}

// A cluster is a list of servers that take turns.
type cluster struct {
	nodes []*node
	turn  atomic.Uint32
}

// next returns the next server that has not failed within rest, or just the next if all have.
func (c *cluster) next(rest time.Duration) *node {
	advance := func() *node { return c.nodes[(c.turn.Add(1)-1)%uint32(len(c.nodes))] }
	for range c.nodes {
		n := advance()
		if failed := n.failedAt.Load(); failed == nil || time.Since(*failed) >= rest {
			return n
		}
	}
	return advance()
}

func (c *config) hosts() string { return cmp.Or(c.Hosts, c.Host) }

func (c *config) hostsParam() string {
	if c.Hosts != "" {
		return "hosts"
	}
	return "host"
}

// parseCluster reads a list of servers. Its errors quote nothing, since the list may hold passwords.
func (c *config) parseCluster(hosts string) (*cluster, error) {
	parsed := new(cluster)
	for i, text := range strings.Split(strings.TrimRight(hosts, ", "), ",") {
		n, err := c.parseNode(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("server %d %w", i+1, err)
		}
		parsed.nodes = append(parsed.nodes, n)
	}
	return parsed, nil
}

func (c *config) parseNode(text string) (*node, error) {
	isURL := strings.Contains(text, "://")
	if addr, err := netip.ParseAddr(text); err == nil && addr.Is6() {
		text = "[" + text + "]"
	}
	if !isURL {
		text = c.Scheme + "://" + text
	}
	u, err := url.Parse(escapeCredentials(text))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("is not a host, a host:port or an http(s) URL")
	}
	n := &node{scheme: u.Scheme, address: u.Host}
	if !isURL && u.Port() == "" {
		n.address = net.JoinHostPort(u.Hostname(), strconv.Itoa(c.Port))
	}
	if path := strings.Trim(cmp.Or(u.EscapedPath(), c.Path), "/"); path != "" {
		n.path = "/" + path
	}
	switch password, _ := u.User.Password(); {
	case u.User != nil:
		n.authorization = httpclient.BasicAuth(u.User.Username(), password)
	case c.User != "":
		n.authorization = httpclient.BasicAuth(unbrace(c.User), unbrace(c.Password))
	}
	return n, nil
}

// escapeCredentials reads scheme://%{user}:%{password}@host, in which the braces hold unescaped text.
func escapeCredentials(text string) string {
	scheme, rest, _ := strings.Cut(text, "://%{")
	user, rest, _ := strings.Cut(rest, "}:%{")
	end := strings.LastIndex(rest, "}@")
	if end < 0 {
		return text
	}
	return scheme + "://" + url.UserPassword(user, rest[:end]).String() + rest[end+1:]
}

func unbrace(text string) string {
	if strings.HasPrefix(text, "%{") && strings.HasSuffix(text, "}") {
		return text[2 : len(text)-1]
	}
	return text
}

// cloudURL decodes "name:" and the Base64 of "domain[:port]$cluster$kibana".
func cloudURL(id string) (string, bool) {
	encoded := strings.TrimRight(id[strings.LastIndexByte(id, ':')+1:], "=")
	decoded, err := base64.RawStdEncoding.DecodeString(encoded)
	parts := strings.Split(string(decoded), "$")
	if err != nil || len(parts) < 2 {
		return "", false
	}
	domain, domainPort, _ := strings.Cut(parts[0], ":")
	name, port, _ := strings.Cut(parts[1], ":")
	return "https://" + net.JoinHostPort(name+"."+domain, cmp.Or(port, domainPort, "443")), true
}
