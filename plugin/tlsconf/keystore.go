package tlsconf

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

// A Keystore is one of Java's files of keys and certificates. As in Java, it may be JKS or PKCS #12 whichever it is declared to be.
type Keystore struct {
	Path, Password string
	// KeyPassword is that of the key in a JKS file, if it has one of its own.
	KeyPassword string
}

const jksMagic = "\xfe\xed\xfe\xed"

// KeyPair returns the store's private key with its chain. Of several, it takes the first by alias.
func (k Keystore) KeyPair() (tls.Certificate, error) {
	return loadStore(k, k.jksKeyPair, func(data []byte) (pair tls.Certificate, err error) {
		var chain []*x509.Certificate
		if pair.PrivateKey, pair.Leaf, chain, err = pkcs12.DecodeChain(data, k.Password); err != nil {
			return pair, err
		}
		for _, cert := range append([]*x509.Certificate{pair.Leaf}, chain...) {
			pair.Certificate = append(pair.Certificate, cert.Raw)
		}
		return pair, nil
	})
}

func (k Keystore) jksKeyPair(store jks.KeyStore) (pair tls.Certificate, err error) {
	for _, alias := range store.Aliases() {
		if !store.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := store.GetPrivateKeyEntry(alias, []byte(cmp.Or(k.KeyPassword, k.Password)))
		if err != nil {
			return pair, fmt.Errorf("the password does not open the key %q", alias)
		}
		for _, cert := range entry.CertificateChain {
			pair.Certificate = append(pair.Certificate, cert.Content)
		}
		pair.PrivateKey, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return pair, err
	}
	return pair, errors.New("it holds no private key")
}

// Pool returns the certificates that the store trusts. As in Java, those of its own keys count.
func (k Keystore) Pool() (*x509.CertPool, error) {
	certs, err := loadStore(k, jksTrusted, func(data []byte) ([]*x509.Certificate, error) {
		if _, own, others, err := pkcs12.DecodeChain(data, k.Password); err == nil {
			return append(others, own), nil
		}
		return pkcs12.DecodeTrustStore(data, k.Password)
	})
	if err == nil && len(certs) == 0 {
		err = fmt.Errorf("the key store %s holds no certificate", k.Path)
	}
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool, err
}

func jksTrusted(store jks.KeyStore) ([]*x509.Certificate, error) {
	var all []byte
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			all = append(all, entry.Certificate.Content...)
		} else if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			all = append(all, chain[0].Content...)
		}
	}
	return x509.ParseCertificates(all)
}

func loadStore[T any](k Keystore, fromJKS func(jks.KeyStore) (T, error), fromPKCS12 func([]byte) (T, error)) (result T, err error) {
	data, err := os.ReadFile(k.Path)
	if err != nil {
		return result, err
	}
	if bytes.HasPrefix(data, []byte(jksMagic)) {
		store, rest := jks.New(jks.WithOrderedAliases()), bytes.NewReader(data)
		// Without a password Java skips the digest, which is the last thing to be read.
		if err = store.Load(rest, []byte(k.Password)); err == nil || k.Password == "" && rest.Len() == 0 {
			result, err = fromJKS(store)
		} else {
			err = fmt.Errorf("its password is wrong, or it is damaged: %w", err)
		}
	} else {
		result, err = fromPKCS12(data)
	}
	if err != nil {
		err = fmt.Errorf("cannot read the JKS or PKCS #12 key store %s: %w", k.Path, err)
	}
	return result, err
}
