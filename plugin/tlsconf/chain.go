package tlsconf

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
)

// A CertificateSource is the GetClientCertificate of a [tls.Config].
type CertificateSource = func(*tls.CertificateRequestInfo) (*tls.Certificate, error)

// WithChain returns a source that adds the intermediate certificates in a PEM file to those of own.
func WithChain(own CertificateSource, path string) CertificateSource {
	return func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
		pair, err := own(request)
		if err != nil {
			return nil, err
		}
		data, err := readPEM(path)
		if err != nil {
			return nil, err
		}
		before := len(pair.Certificate)
		for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
			if block.Type == "CERTIFICATE" {
				pair.Certificate = append(pair.Certificate, block.Bytes)
			}
		}
		if len(pair.Certificate) == before {
			return nil, fmt.Errorf("%s holds no certificate", path)
		}
		return pair, nil
	}
}
