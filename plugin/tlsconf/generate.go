package tlsconf

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"strings"
	"time"
)

const minKeyBits, maxKeyBits = 1024, 8192

// Generation describes a certificate that a server makes for itself.
type Generation struct {
	KeyBits    int           `param:"generate_private_key_length" default:"2048" doc:"The bits in a generated certificate's RSA key."`
	Country    string        `param:"generate_cert_country" default:"US" doc:"The country in a generated certificate."`
	State      string        `param:"generate_cert_state" default:"CA" doc:"The state in a generated certificate."`
	Locality   string        `param:"generate_cert_locality" default:"Mountain View" doc:"The town in a generated certificate."`
	CommonName string        `param:"generate_cert_common_name" doc:"The name in a generated certificate. The default is this host's."`
	Lifetime   time.Duration `param:"generate_cert_expiration" default:"3650d" doc:"How long a generated certificate is valid."`
	Digest     string        `param:"generate_cert_digest" default:"sha256" enum:"sha1,sha256,sha384,sha512" doc:"The digest that a generated certificate is signed with."`
}

// generate makes a certificate that is signed by authority, or by itself if that is nil.
func (g *Generation) generate(hostname string, authority *tls.Certificate) (tls.Certificate, error) {
	key, err := rsa.GenerateKey(rand.Reader, g.KeyBits)
	if err != nil {
		return tls.Certificate{}, err
	}
	cert := g.template(cmp.Or(g.CommonName, hostname))
	if authority == nil {
		authority = &tls.Certificate{Leaf: cert, PrivateKey: key}
	}
	cert.SignatureAlgorithm = g.algorithm(authority.PrivateKey)
	der, err := x509.CreateCertificate(rand.Reader, cert, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot generate a certificate: %w", err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

func (g *Generation) template(name string) *x509.Certificate {
	cert := &x509.Certificate{
		Subject:               pkix.Name{Country: []string{g.Country}, Province: []string{g.State}, Locality: []string{g.Locality}, CommonName: name},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Now().Add(g.Lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	// Many clients no longer look at the common name.
	if ip := net.ParseIP(name); ip != nil {
		cert.IPAddresses = []net.IP{ip}
	} else if name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
		cert.DNSNames = []string{name}
	}
	return cert
}

func (g *Generation) algorithm(signer any) x509.SignatureAlgorithm {
	switch signer.(type) {
	case *rsa.PrivateKey:
		return map[string]x509.SignatureAlgorithm{"sha1": x509.SHA1WithRSA, "sha256": x509.SHA256WithRSA, "sha384": x509.SHA384WithRSA, "sha512": x509.SHA512WithRSA}[g.Digest]
	case *ecdsa.PrivateKey:
		return map[string]x509.SignatureAlgorithm{"sha1": x509.ECDSAWithSHA1, "sha256": x509.ECDSAWithSHA256, "sha384": x509.ECDSAWithSHA384, "sha512": x509.ECDSAWithSHA512}[g.Digest]
	}
	return x509.UnknownSignatureAlgorithm // the key's type leaves no choice
}
