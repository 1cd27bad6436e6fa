package ssl

import (
	"fmt"
	"strings"
	"testing"
)

func TestVersionsAndSuites(t *testing.T) {
	const suite = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"
	for _, test := range []struct {
		include, exclude, suites, want string
	}{
		{"", "SSLv3", "", "TLS 1.2 to TLS 1.3, 0 suites"},
		{"", "TLSv1.3", "", "TLS 1.2 to TLS 1.2, 0 suites"},
		{"TLSv1.1 TLSv1.2", "", "", "TLS 1.1 to TLS 1.2, 0 suites"},
		{"", "", suite, "TLS 1.2 to TLS 1.2, 1 suites"},
		{"", "", "TLS_AES_256_GCM_SHA384", "TLS 1.3 to TLS 1.3, 0 suites"},
		{"TLSv1.3", "", suite, "refused"},
		{"SSLv3", "", "", "refused"},
	} {
		c := Common{Enabled: true, IncludeProtocols: strings.Fields(test.include), ExcludeProtocols: strings.Fields(test.exclude), IncludeSuites: strings.Fields(test.suites)}
		got := "refused"
		if c.Prepare(nil) == nil {
			got = fmt.Sprintf("%v to %v, %d suites", c.lowest, c.highest, len(c.ciphers.Suites()))
		}
		if got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}
