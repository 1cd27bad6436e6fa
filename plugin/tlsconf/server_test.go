package tlsconf_test

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/youmark/pkcs8"

	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/tlsconf"
	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
)

type serverEnv struct{ plugin.Env }

func (serverEnv) Log() *slog.Logger           { return slog.New(slog.DiscardHandler) }
func (serverEnv) System() plugin.System       { return plugin.System{Hostname: "logs.example"} }
func (serverEnv) Warn(string, string, ...any) {}

func openServer(t *testing.T, s tlsconf.Server) *tls.Config {
	t.Helper()
	config, err := s.Open(serverEnv{})
	err = errors.Join(s.Check(serverEnv{}), err)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// shakeHands returns what the client saw, and the error of either side.
func shakeHands(t *testing.T, server *tls.Config, client tlsconf.Client) (tls.ConnectionState, error) {
	t.Helper()
	client.ServerName = cmp.Or(client.ServerName, "logs.example")
	config, err := client.Config()
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = io.WriteString(conn, "welcome")
			conn.Close()
		}
	}()
	conn, err := tls.DialWithDialer(&net.Dialer{Timeout: time.Minute}, "tcp", listener.Addr().String(), config)
	if err != nil {
		return tls.ConnectionState{}, err
	}
	defer conn.Close()
	_, err = io.ReadFull(conn, make([]byte, len("welcome")))
	return conn.ConnectionState(), err
}

func trusting(authority *tlstest.Pair) tlsconf.Client {
	return tlsconf.Client{CAFiles: []string{authority.CertPath}}
}

func serving(p *tlstest.Pair) tlsconf.Server {
	return tlsconf.Server{CertPath: p.CertPath, PrivateKeyPath: p.KeyPath}
}

func TestServerUsesReplacedFilesOnceTheyAreComplete(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	old, renewed := authority.Issue(t, "logs.example"), authority.Issue(t, "logs.example")
	server := openServer(t, serving(old))
	for _, step := range []struct {
		from, to string
		want     *tlstest.Pair
	}{
		{old.CertPath, old.CertPath, old},
		{renewed.CertPath, old.CertPath, old}, // its key is still to come
		{renewed.KeyPath, old.KeyPath, renewed},
		{old.KeyPath, renewed.KeyPath, renewed}, // now the key is missing
	} {
		if err := os.Rename(step.from, step.to); err != nil {
			t.Fatal(err)
		}
		if state, err := shakeHands(t, server, trusting(authority)); err != nil || !state.PeerCertificates[0].Equal(step.want.Cert) {
			t.Fatalf("after replacing %s: the wrong certificate, or %v", step.to, err)
		}
	}
}

func TestServerAdmitsOnlyClientsOfItsAuthority(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	s := serving(authority.Issue(t, "logs.example"))
	s.ClientCertAuth, s.CAPath = true, authority.CertPath
	server := openServer(t, s)
	for name, pair := range map[string]*tlstest.Pair{"member": authority.Issue(t, "a"), "stranger": tlstest.NewAuthority(t).Issue(t, "a"), "anonymous": {}} {
		client := trusting(authority)
		client.CertFile, client.KeyFile = pair.CertPath, pair.KeyPath
		if _, err := shakeHands(t, server, client); (err == nil) != (name == "member") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestServerKeyMayBeEncrypted(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	pair := authority.Issue(t, "logs.example")
	der, err := pkcs8.MarshalPrivateKey(pair.Key, []byte("sesame"), nil)
	err = errors.Join(err, os.WriteFile(pair.KeyPath, pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: der}), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	s := serving(pair)
	s.PrivateKeyPassphrase = "barley"
	if _, err := s.Open(serverEnv{}); err == nil || !strings.Contains(err.Error(), pair.KeyPath) || strings.Contains(err.Error(), "barley") {
		t.Errorf("a wrong passphrase gives %v", err)
	}
	s.PrivateKeyPassphrase = "sesame"
	if _, err := shakeHands(t, openServer(t, s), trusting(authority)); err != nil {
		t.Error(err)
	}
}

func TestServerVersionsAndCiphers(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	pair := authority.Issue(t, "logs.example")
	const v11, v12, v13 = tls.VersionTLS11, tls.VersionTLS12, tls.VersionTLS13
	for _, c := range []struct{ only, lowest, highest, client, want tlsconf.Version }{
		{client: v13, want: v13},
		{client: v12, want: v12},
		{client: v11},
		{only: v12, client: v13, want: v12},
		{only: v13, client: v12},
		{only: v12, lowest: v11, highest: v13, client: v11, want: v11},
	} {
		s, client := serving(pair), trusting(authority)
		s.Version, s.MinVersion, s.MaxVersion = c.only, c.lowest, c.highest
		client.MinVersion, client.MaxVersion = v11, c.client
		if state, err := shakeHands(t, openServer(t, s), client); state.Version != uint16(c.want) {
			t.Errorf("%+v: got %x, %v", c, state.Version, err)
		}
	}

	s := serving(pair)
	s.Version = v12
	_ = s.Ciphers.UnmarshalText([]byte("ECDHE-ECDSA-AES256-GCM-SHA384"))
	if state, err := shakeHands(t, openServer(t, s), trusting(authority)); state.CipherSuite != tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384 {
		t.Errorf("got %s, %v", tls.CipherSuiteName(state.CipherSuite), err)
	}
}

func TestServerGeneratesCertificates(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	generation := tlsconf.Generation{KeyBits: 1024, Country: "JP", State: "Tokyo", Locality: "Minato", Lifetime: time.Hour, Digest: "sha384"}
	signed := tlsconf.Server{CACertPath: authority.CertPath, CAPrivateKeyPath: authority.KeyPath, Generation: generation}
	state, err := shakeHands(t, openServer(t, signed), trusting(authority))
	if err != nil {
		t.Fatal(err)
	}
	if cert := state.PeerCertificates[0]; cert.Subject.String() != "CN=logs.example,L=Minato,ST=Tokyo,C=JP" || cert.SignatureAlgorithm != x509.ECDSAWithSHA384 {
		t.Errorf("got %v, signed with %v", cert.Subject, cert.SignatureAlgorithm)
	}

	generation.CommonName, generation.Digest = "Größe und Name", "sha1"
	state, err = shakeHands(t, openServer(t, tlsconf.Server{Insecure: true, Generation: generation}), tlsconf.Client{Insecure: true})
	if err != nil || state.PeerCertificates[0].Issuer.CommonName != generation.CommonName {
		t.Errorf("no self-signed certificate: %v", err)
	}
}

func TestServerSettingsThatCannotWorkAreRefused(t *testing.T) {
	for param, s := range map[string]tlsconf.Server{
		"@arg":                        {},
		"cert_path":                   {CertPath: "a"},
		"ca_cert_path":                {CACertPath: "a"},
		"generate_private_key_length": {Insecure: true},
		"min_version":                 {CertPath: "a", PrivateKeyPath: "b", MinVersion: tls.VersionTLS13, MaxVersion: tls.VersionTLS12},
		"ensure_fips":                 {CertPath: "a", PrivateKeyPath: "b", EnsureFIPS: true},
	} {
		if blamed, ok := errors.AsType[*plugin.ParamError](s.Check(serverEnv{})); !ok || blamed.Param != param {
			t.Errorf("want a complaint about %s, got %v", param, blamed)
		}
	}
}
