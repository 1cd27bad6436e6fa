package tlsconf

import (
	"crypto/x509"
	"net"
)

// VerifyName checks that cert names a host. As OpenSSL does and Go no longer
// does, it goes by the common name of a certificate that has no alternative names.
func VerifyName(cert *x509.Certificate, host string) error {
	if len(cert.DNSNames)+len(cert.IPAddresses) == 0 {
		name := cert.Subject.CommonName
		cert = &x509.Certificate{DNSNames: []string{name}}
		if ip := net.ParseIP(name); ip != nil {
			cert.IPAddresses = []net.IP{ip}
		}
	}
	return cert.VerifyHostname(host)
}
