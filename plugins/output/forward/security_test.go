package forward

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"testing"

	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin/tlsconf"
	"github.com/runnel-log/runnel/plugin/tlsconf/tlstest"
)

const securitySection = "<security>\nself_hostname out\nshared_key general\n</security>"

func TestSharedKeyAndUser(t *testing.T) {
	gate := &forward.Gate{Hostname: "in", SharedKey: "own", NeedsUser: true, Users: []forward.User{{Name: "ann", Password: "pw"}}}
	server := (&mock{gate: gate}).listen(t, "127.0.0.1:0")
	must(t, write(build(t, securitySection, server.section("shared_key own", "username ann", "password pw"))))
	expectError(t, write(build(t, securitySection, server.section("username ann", "password pw"))), "shared_key mismatch")
	expectError(t, write(build(t, securitySection, server.section("shared_key own"))), "password mismatch")
	expectError(t, write(build(t, server.section())), "add <security>")
}

func TestSilentHandshakeGivesWayToTheNextServer(t *testing.T) {
	good := (&mock{gate: &forward.Gate{Hostname: "in", SharedKey: "general"}}).listen(t, "127.0.0.1:0")
	must(t, write(build(t, securitySection, "connect_timeout 1", deaf(t).section(), good.section())))
}

func serverTLS(pair *tlstest.Pair) *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{pair.Cert.Raw}, PrivateKey: pair.Key}}}
}

func TestServerCertificateIsVerified(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	server := (&mock{tls: serverTLS(authority.Issue(t, "logs.example"))}).listen(t, "127.0.0.1:0")
	trust := "transport tls\ntls_cert_path " + authority.CertPath

	must(t, write(build(t, trust, server.section())))
	must(t, write(build(t, trust, server.section("name logs.example"))))
	expectError(t, write(build(t, trust, server.section("name other.example"))), "not other.example")
	must(t, write(build(t, trust, server.section("name other.example"), "tls_verify_hostname false")))
	expectError(t, write(build(t, "transport tls", server.section(), "tls_verify_hostname false")), "certificate")
	must(t, write(build(t, "transport tls", server.section("name other.example"), "tls_insecure_mode true")))
}

func TestCommonNameServesWhereThereIsNoOther(t *testing.T) {
	cert := &x509.Certificate{Subject: pkix.Name{CommonName: "logs.example"}}
	must(t, tlsconf.VerifyName(cert, "logs.example"))
	expectError(t, tlsconf.VerifyName(cert, "other.example"), "not other.example")
	cert.DNSNames = []string{"other.example"}
	expectError(t, tlsconf.VerifyName(cert, "logs.example"), "certificate")
}

func TestMutualTLS(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	config, client := serverTLS(authority.Issue(t, "logs.example")), authority.Issue(t, "agent")
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	config.ClientCAs.AddCert(authority.Cert)
	params := "transport tls\ntls_ca_cert_path " + authority.CertPath + "\n" + (&mock{tls: config}).listen(t, "127.0.0.1:0").section()

	must(t, write(build(t, params, "tls_client_cert_path "+client.CertPath, "tls_client_private_key_path "+client.KeyPath)))
	if write(build(t, params)) == nil {
		t.Error("a chunk counts as delivered to a server that refused the sender")
	}
}
