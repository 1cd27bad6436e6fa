// Package tlsconf turns the TLS parameters of plugins into a [tls.Config].
package tlsconf

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

// Client says how to connect to a TLS server. Plugins name these parameters
// differently, so each fills it from its own. The zero Client trusts the system's authorities.
type Client struct {
	CAFiles     []string // the authorities to trust, instead of the system's
	SystemRoots bool     // trust the system's as well as CAFiles

	CertFile   string // the client's certificate, then any intermediates
	KeyFile    string // if empty, the key is in CertFile
	Passphrase string

	Truststore, Keystore Keystore // those that have a path take the place of CAFiles and CertFile

	MinVersion, MaxVersion Version
	Ciphers                Ciphers

	ServerName string // the name to verify, if not the one dialled
	AnyName    bool   // verify the chain, but not whom it names
	Insecure   bool   // verify nothing
}

// Config reads the files that c names.
func (c Client) Config() (*tls.Config, error) {
	if c.MaxVersion != 0 && c.MinVersion > c.MaxVersion {
		return nil, fmt.Errorf("the lowest version, %v, is above the highest, %v", c.MinVersion, c.MaxVersion)
	}
	config := &tls.Config{
		MinVersion:         uint16(c.MinVersion),
		MaxVersion:         uint16(c.MaxVersion),
		CipherSuites:       c.Ciphers.Suites(),
		ServerName:         c.ServerName,
		InsecureSkipVerify: c.Insecure || c.AnyName,
	}
	var err error
	if c.Truststore.Path != "" {
		config.RootCAs, err = c.Truststore.Pool()
	} else if len(c.CAFiles) > 0 {
		config.RootCAs, err = LoadPool(c.SystemRoots, c.CAFiles...)
	}
	if err != nil {
		return nil, err
	}
	if c.AnyName && !c.Insecure {
		config.VerifyConnection = verifyChain(config.RootCAs)
	}
	if c.CertFile == "" && c.KeyFile != "" {
		return nil, errors.New("a client key needs a client certificate")
	}
	if c.CertFile != "" || c.Keystore.Path != "" {
		if _, err := c.certificate(nil); err != nil {
			return nil, err
		}
		config.GetClientCertificate = c.certificate
	}
	return config, nil
}

// certificate reads the files for each handshake, so that a renewed certificate is used at once.
func (c Client) certificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	if c.Keystore.Path != "" {
		pair, err := c.Keystore.KeyPair()
		return &pair, err
	}
	pair, err := LoadKeyPair(c.CertFile, c.KeyFile, c.Passphrase)
	return &pair, err
}

// ForHost returns a copy of a client's config, which may be nil, for one server. It checks names with [VerifyName].
func ForHost(config *tls.Config, host string) *tls.Config {
	config = cmp.Or(config.Clone(), new(tls.Config))
	config.ServerName = cmp.Or(config.ServerName, host)
	if !config.InsecureSkipVerify {
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			return cmp.Or(verifyChain(config.RootCAs)(state), VerifyName(state.PeerCertificates[0], config.ServerName))
		}
	}
	return config
}

func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, cert := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(cert)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
