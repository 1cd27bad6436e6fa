package tlsconf

import (
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
)

// A Version is a parameter that names a version of TLS, as TLSv1_2 or TLS1_2. Zero leaves the choice to Go.
type Version uint16

// UnmarshalText reads a version's name.
func (v *Version) UnmarshalText(text []byte) error {
	switch strings.Replace(string(text), "TLSv", "TLS", 1) {
	case "TLS1":
		*v = tls.VersionTLS10
	case "TLS1_1":
		*v = tls.VersionTLS11
	case "TLS1_2":
		*v = tls.VersionTLS12
	case "TLS1_3":
		*v = tls.VersionTLS13
	default:
		return fmt.Errorf("%q is not one of TLSv1, TLSv1_1, TLSv1_2 and TLSv1_3", text)
	}
	return nil
}

func (v Version) String() string { return tls.VersionName(uint16(v)) }

// Ciphers is a parameter that holds an OpenSSL cipher list, such as "ECDHE+AESGCM:!aNULL".
// As in OpenSSL, it does not affect TLS 1.3 and unknown words select nothing.
// Suites without forward secrecy are chosen only by their full names. Go decides the order.
type Ciphers struct {
	suites []uint16
}

// Suites returns the suites for [tls.Config], or nil if no list was given.
func (c Ciphers) Suites() []uint16 { return c.suites }

// CiphersNamed returns the supported suites whose standard names, which Java uses, pass a test.
func CiphersNamed(keep func(name string) bool) (c Ciphers) {
	for _, s := range suites {
		if keep(tls.CipherSuiteName(s.id)) {
			c.suites = append(c.suites, s.id)
		}
	}
	return c
}

// UnmarshalText reads a cipher list.
func (c *Ciphers) UnmarshalText(text []byte) error {
	words := strings.FieldsFunc(string(text), func(r rune) bool { return r == ':' || r == ',' || r == ' ' })
	c.suites = nil
	for _, s := range suites {
		if s.chosenBy(words) {
			c.suites = append(c.suites, s.id)
		}
	}
	if c.suites == nil {
		return fmt.Errorf("%q selects no supported cipher; try ECDHE+AESGCM:ECDHE+CHACHA20", text)
	}
	return nil
}

type suite struct {
	id       uint16
	name     string
	keywords string
}

const (
	forwardSecret = "ALL DEFAULT HIGH ECDHE EECDH ECDH kECDHE kEECDH "
	signedByRSA   = forwardSecret + "aRSA "
	signedByECDSA = forwardSecret + "aECDSA ECDSA "
	staticRSA     = "RSA kRSA aRSA "
)

var suites = []suite{
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, "ECDHE-ECDSA-AES128-GCM-SHA256", signedByECDSA + "TLSv1.2 AES AES128 AESGCM"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384, "ECDHE-ECDSA-AES256-GCM-SHA384", signedByECDSA + "TLSv1.2 AES AES256 AESGCM"},
	{tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-ECDSA-CHACHA20-POLY1305", signedByECDSA + "TLSv1.2 CHACHA20"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA, "ECDHE-ECDSA-AES128-SHA", signedByECDSA + "TLSv1 AES AES128 CBC SHA SHA1"},
	{tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA, "ECDHE-ECDSA-AES256-SHA", signedByECDSA + "TLSv1 AES AES256 CBC SHA SHA1"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, "ECDHE-RSA-AES128-GCM-SHA256", signedByRSA + "TLSv1.2 AES AES128 AESGCM"},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, "ECDHE-RSA-AES256-GCM-SHA384", signedByRSA + "TLSv1.2 AES AES256 AESGCM"},
	{tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256, "ECDHE-RSA-CHACHA20-POLY1305", signedByRSA + "TLSv1.2 CHACHA20"},
	{tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA, "ECDHE-RSA-AES128-SHA", signedByRSA + "TLSv1 AES AES128 CBC SHA SHA1"},
	{tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA, "ECDHE-RSA-AES256-SHA", signedByRSA + "TLSv1 AES AES256 CBC SHA SHA1"},
	{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, "AES128-GCM-SHA256", staticRSA + "TLSv1.2 AES AES128 AESGCM"},
	{tls.TLS_RSA_WITH_AES_256_GCM_SHA384, "AES256-GCM-SHA384", staticRSA + "TLSv1.2 AES AES256 AESGCM"},
	{tls.TLS_RSA_WITH_AES_128_CBC_SHA, "AES128-SHA", staticRSA + "AES AES128 CBC SHA SHA1"},
	{tls.TLS_RSA_WITH_AES_256_CBC_SHA, "AES256-SHA", staticRSA + "AES AES256 CBC SHA SHA1"},
}

func (s suite) chosenBy(words []string) (chosen bool) {
	for _, word := range words {
		switch {
		case word[0] == '!' && s.matches(word[1:]):
			return false
		case word[0] == '-' && s.matches(word[1:]):
			chosen = false
		case word == s.name, strings.HasPrefix(s.keywords, forwardSecret) && s.matches(word):
			chosen = true
		}
	}
	return chosen
}

// matches reports whether s has all the properties that word joins with plus signs.
func (s suite) matches(word string) bool {
	keywords := strings.Fields(s.keywords)
	return word == s.name || !slices.ContainsFunc(strings.Split(word, "+"), func(part string) bool {
		return !slices.Contains(keywords, part)
	})
}
