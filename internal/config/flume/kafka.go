package flume

import "github.com/runnel-log/runnel/internal/config"

// addJavaSecurity gives a Kafka component the system properties that Kafka's Java client would read.
func (t *translator) addJavaSecurity(s *config.Section) {
	for _, name := range []string{
		"java.security.auth.login.config",
		"javax.net.ssl.trustStore", "javax.net.ssl.trustStorePassword",
		"javax.net.ssl.keyStore", "javax.net.ssl.keyStorePassword",
	} {
		if value := t.Properties[name]; value != "" {
			set(s, name, value)
		}
	}
}
