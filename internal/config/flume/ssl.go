package flume

import (
	"cmp"
	"os"
	"strings"

	"github.com/runnel-log/runnel/internal/config"
)

// globalSSL lists the keys that a system property, or else an environment variable, sets for every component with TLS.
var globalSSL = []struct {
	only                    kind // empty for both sources and sinks
	key, property, variable string
	isList                  bool
}{
	{source, "keystore", "javax.net.ssl.keyStore", "FLUME_SSL_KEYSTORE_PATH", false},
	{source, "keystore-password", "javax.net.ssl.keyStorePassword", "FLUME_SSL_KEYSTORE_PASSWORD", false},
	{sink, "truststore", "javax.net.ssl.trustStore", "FLUME_SSL_TRUSTSTORE_PATH", false},
	{sink, "truststore-password", "javax.net.ssl.trustStorePassword", "FLUME_SSL_TRUSTSTORE_PASSWORD", false},
	{"", "include-protocols", "flume.ssl.include.protocols", "FLUME_SSL_INCLUDE_PROTOCOLS", true},
	{"", "exclude-protocols", "flume.ssl.exclude.protocols", "FLUME_SSL_EXCLUDE_PROTOCOLS", true},
	{"", "include-cipher-suites", "flume.ssl.include.cipherSuites", "FLUME_SSL_INCLUDE_CIPHERSUITES", true},
	{"", "exclude-cipher-suites", "flume.ssl.exclude.cipherSuites", "FLUME_SSL_EXCLUDE_CIPHERSUITES", true},
}

// addGlobalSSL gives a component that turns TLS on the settings of the whole process, where it has none of its own.
func (t *translator) addGlobalSSL(s *config.Section, of kind) {
	oldNames := map[string]string{"ssl": "enableSSL", "keystore-password": "keystorePassword", "exclude-protocols": "excludeProtocols"}
	own := func(key string) *config.Param { return cmp.Or(s.Param(key), s.Param(oldNames[key])) }
	if on := own("ssl"); on == nil || !strings.EqualFold(on.Value, "true") {
		return
	}
	for _, g := range globalSSL {
		value := cmp.Or(t.Properties[g.property], os.Getenv(g.variable))
		if g.isList {
			value = strings.ReplaceAll(value, ",", " ")
		}
		if value != "" && cmp.Or(g.only, of) == of && own(g.key) == nil {
			set(s, g.key, value)
		}
	}
}
