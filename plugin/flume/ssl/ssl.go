// Package ssl holds the TLS parameters of Flume's sources and of its avro sink.
package ssl

import (
	"cmp"
	"crypto/tls"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/server"
	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// Common holds the parameters that both ends have.
type Common struct {
	Enabled          flume.Bool  `param:"ssl" alias:"enableSSL" doc:"Use TLS."`
	IncludeProtocols flume.Names `param:"include-protocols" doc:"The only versions to speak, with blanks between them. The default is TLSv1.2 TLSv1.3."`
	ExcludeProtocols flume.Names `param:"exclude-protocols" alias:"excludeProtocols" doc:"Versions not to speak."`
	IncludeSuites    flume.Names `param:"include-cipher-suites" doc:"The only cipher suites to use with TLS 1.2 and below, by Java's names."`
	ExcludeSuites    flume.Names `param:"exclude-cipher-suites" doc:"Cipher suites not to use with TLS 1.2 and below."`

	lowest, highest tlsconf.Version
	ciphers         tlsconf.Ciphers
}

// Prepare works out the versions and the suites.
func (c *Common) Prepare(plugin.Env) error {
	if !c.Enabled {
		return nil
	}
	if len(c.IncludeSuites)+len(c.ExcludeSuites) > 0 {
		c.ciphers = tlsconf.CiphersNamed(func(name string) bool {
			return chosen(name, c.IncludeSuites, c.ExcludeSuites, strings.HasPrefix(name, "TLS_ECDHE_"))
		})
	}
	hasOldSuites := len(c.IncludeSuites)+len(c.ExcludeSuites) == 0 || c.ciphers.Suites() != nil
	hasNewSuites := slices.ContainsFunc(tls.CipherSuites(), func(s *tls.CipherSuite) bool {
		return s.SupportedVersions[0] == tls.VersionTLS13 && chosen(s.Name, c.IncludeSuites, c.ExcludeSuites, true)
	})
	for i, name := range []string{"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"} {
		version := tlsconf.Version(tls.VersionTLS10 + i)
		hasSuites := version == tls.VersionTLS13 && hasNewSuites || version < tls.VersionTLS13 && hasOldSuites
		if hasSuites && chosen(name, c.IncludeProtocols, c.ExcludeProtocols, version >= tls.VersionTLS12) {
			c.lowest, c.highest = cmp.Or(c.lowest, version), version
		}
	}
	if c.highest == 0 {
		return plugin.Invalid("ssl", "the protocols and cipher suites that are included and not excluded leave no version of TLS to speak")
	}
	return nil
}

func chosen(name string, included, excluded []string, byDefault bool) bool {
	return (len(included) == 0 && byDefault || slices.Contains(included, name)) && !slices.Contains(excluded, name)
}

// Server holds the parameters of a source. Embed it.
type Server struct {
	Common
	Keystore string `param:"keystore" doc:"A JKS or PKCS #12 file with the key and its certificates. New connections use a new file as soon as it is in place."`
	Password string `param:"keystore-password,secret" alias:"keystorePassword" doc:"The password of that file and its key."`

	_ plugin.Unneeded `param:"keystore-type" doc:"The file itself tells JKS from PKCS #12."`
}

// Prepare checks that there is a key.
func (s *Server) Prepare(env plugin.Env) error {
	switch missing := s.Keystore == "" || s.Password == ""; {
	case bool(s.Enabled) && missing:
		return plugin.Invalid("ssl", "needs keystore and keystore-password")
	case !bool(s.Enabled) && s.Keystore != "":
		env.Warn("keystore", "has no effect, as ssl is not true: connections are not encrypted")
	}
	return nil
}

// Transport returns what a [server.Server] takes.
func (s *Server) Transport() server.Transport {
	if !s.Enabled {
		return server.Transport{}
	}
	return server.Transport{Protocol: "tls", Server: tlsconf.Server{
		Keystore:   tlsconf.Keystore{Path: s.Keystore, Password: s.Password},
		MinVersion: s.lowest, MaxVersion: s.highest, Ciphers: s.ciphers,
	}}
}

// Client holds the parameters of a sink. Embed it.
type Client struct {
	Common
	TrustAll   flume.Bool `param:"trust-all-certs" doc:"Do not verify the server's certificate."`
	Truststore string     `param:"truststore" doc:"A JKS or PKCS #12 file with the certificates to trust, instead of the system's. As in Flume, the name in a certificate that it trusts is not checked."`
	Password   string     `param:"truststore-password,secret" doc:"The password of that file."`

	_ plugin.Unneeded `param:"truststore-type" doc:"The file itself tells JKS from PKCS #12."`
}

// Config reads the trust store. It returns nil if TLS is off.
func (c *Client) Config() (*tls.Config, error) {
	if !c.Enabled {
		return nil, nil
	}
	client := tlsconf.Client{MinVersion: c.lowest, MaxVersion: c.highest, Ciphers: c.ciphers, Insecure: bool(c.TrustAll)}
	if !c.TrustAll {
		// Anyone can get a certificate that the system trusts, so there the name must count.
		client.Truststore, client.AnyName = tlsconf.Keystore{Path: c.Truststore, Password: c.Password}, c.Truststore != ""
	}
	return client.Config()
}
