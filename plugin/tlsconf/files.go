package tlsconf

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/youmark/pkcs8"
)

// LoadPool reads the certificates in PEM files, adding them to the system's if system is set.
func LoadPool(system bool, paths ...string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if system {
		var err error
		if pool, err = x509.SystemCertPool(); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		text, err := readPEM(path)
		if err != nil {
			return nil, err
		}
		if !pool.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no PEM certificate", path)
		}
	}
	return pool, nil
}

// LoadKeyPair reads a certificate chain and its private key, which may be
// encrypted. If keyPath is empty, the key is in the certificate's file.
func LoadKeyPair(certPath, keyPath, passphrase string) (tls.Certificate, error) {
	chain, err := readPEM(certPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	keyPath = cmp.Or(keyPath, certPath)
	key, err := LoadKey(keyPath, passphrase)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("the certificate %s with the key %s: %w", certPath, keyPath, err)
	}
	return pair, nil
}

// LoadKey returns the first private key in a file, as PEM without encryption.
func LoadKey(path, passphrase string) ([]byte, error) {
	text, err := readPEM(path)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
			continue
		}
		der, err := decrypt(block, []byte(passphrase))
		if err != nil {
			return nil, fmt.Errorf("cannot decrypt the key in %s: %w", path, err)
		}
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
	}
	return nil, fmt.Errorf("%s holds no PEM private key", path)
}

func decrypt(block *pem.Block, passphrase []byte) ([]byte, error) {
	legacy := block.Headers["DEK-Info"] != ""
	switch {
	case !legacy && block.Type != "ENCRYPTED PRIVATE KEY":
		return block.Bytes, nil
	case len(passphrase) == 0:
		return nil, errors.New("no passphrase is set")
	case legacy:
		return x509.DecryptPEMBlock(block, passphrase) //nolint:staticcheck // weak, but what fluent-ca-generate writes
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, passphrase)
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKCS8PrivateKey(key)
}

func readPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}
