package kafka

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"github.com/runnel-log/runnel/plugin/tlsconf"
)

// security gathers the properties that have their meaning only together.
type security struct {
	protocol struct{ tls, sasl bool }
	tls      tlsconf.Client
	login    Login
	jaas     string

	truststoreType, keystoreType string
}

func (s *security) setters() map[string]setter {
	t, l := &s.tls, &s.login
	setters := map[string]setter{
		"security.protocol": oneOf(&s.protocol, map[string]struct{ tls, sasl bool }{
			"plaintext": {}, "ssl": {tls: true}, "sasl_plaintext": {sasl: true}, "sasl_ssl": {true, true},
		}),
		"sasl.jaas.config": word(&s.jaas), "sasl.password": word(&l.Password),
		"sasl.kerberos.keytab": word(&l.Keytab), "sasl.kerberos.service.name": word(&l.Service),
		"ssl.truststore.location": word(&t.Truststore.Path), "ssl.truststore.password": word(&t.Truststore.Password),
		"ssl.keystore.location": word(&t.Keystore.Path), "ssl.keystore.password": word(&t.Keystore.Password),
		"ssl.truststore.type": word(&s.truststoreType), "ssl.keystore.type": word(&s.keystoreType),
		"ssl.certificate.location": word(&t.CertFile), "ssl.key.location": word(&t.KeyFile), "ssl.key.password": word(&t.Passphrase),
		"ssl.ca.location":                       func(path string) error { t.CAFiles = []string{path}; return nil },
		"ssl.endpoint.identification.algorithm": oneOf(&t.AnyName, map[string]bool{"https": false, "none": true, "": true}),
		"ssl.disableTLSHostnameVerification":    boolean(&t.AnyName),
		"enable.ssl.certificate.verification":   negated(&t.Insecure),
		"ssl.enabled.protocols":                 s.setVersions,
		"ssl.cipher.suites":                     s.setCiphers,
	}
	name(setters, "sasl.username sasl.kerberos.principal", word(&l.User))
	name(setters, "sasl.mechanism sasl.mechanisms", oneOf(&l.Mechanism, map[string]string{"plain": Plain, "scram-sha-256": SCRAM256, "scram-sha-512": SCRAM512, "gssapi": GSSAPI}))
	return setters
}

func (s *security) setVersions(list string) error {
	s.tls.MinVersion, s.tls.MaxVersion = 0, 0
	for i, version := range []string{"TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"} {
		if slices.Contains(fields(list), version) {
			s.tls.MaxVersion = tlsconf.Version(tls.VersionTLS10 + i)
			s.tls.MinVersion = cmp.Or(s.tls.MinVersion, s.tls.MaxVersion)
		}
	}
	if s.tls.MaxVersion == 0 {
		return fmt.Errorf("%q names no version of TLS, such as TLSv1.2", list)
	}
	return nil
}

// setCiphers takes Java's names or OpenSSL's.
func (s *security) setCiphers(list string) error {
	if !strings.HasPrefix(list, "TLS_") {
		return s.tls.Ciphers.UnmarshalText([]byte(list))
	}
	s.tls.Ciphers = tlsconf.CiphersNamed(func(suite string) bool { return slices.Contains(fields(list), suite) })
	if s.tls.Ciphers.Suites() == nil {
		s.tls.MinVersion = tls.VersionTLS13 // whose suites cannot be chosen
	}
	return nil
}

// settle gives c the TLS and the login that the protocol calls for.
func (s *security) settle(c *Connection, jaasFile string) error {
	if t := &s.tls; strings.EqualFold(s.truststoreType, "PEM") && t.Truststore.Path != "" {
		t.CAFiles, t.Truststore.Path = []string{t.Truststore.Path}, ""
	}
	if t := &s.tls; strings.EqualFold(s.keystoreType, "PEM") {
		t.CertFile, t.Keystore.Path = t.Keystore.Path, ""
	}
	c.TLS, c.Login = nil, Login{}
	if s.protocol.tls {
		c.TLS, s.tls.Keystore.KeyPassword = &s.tls, s.tls.Passphrase
	} else {
		c.Chain = ""
	}
	if !s.protocol.sasl {
		return nil
	}
	s.login.Mechanism = cmp.Or(s.login.Mechanism, GSSAPI)
	if err := s.login.readJAAS(s.jaas, jaasFile); err != nil {
		return err
	}
	if s.login.Mechanism != GSSAPI && (s.login.User == "" || s.login.Password == "") {
		return fmt.Errorf("%s needs a username and a password", s.login.Mechanism)
	}
	c.Login = s.login
	return nil
}
