package cli

import (
	"testing"
	"testing/fstest"
)

func TestOnlyAnInstalledServiceHasItsOwnState(t *testing.T) {
	image := fstest.MapFS{"var/lib/runnel/.local": {}}
	host := fstest.MapFS{"var/lib/runnel/runnel": {}, "etc/init.d/runnel": {}}
	if got := serviceFolder(host, runnelConfig); got != "/var/lib/runnel" {
		t.Errorf("the package's is %q", got)
	}
	if got := serviceFolder(host, "/home/me/fluent.conf") + serviceFolder(image, runnelConfig); got != "" {
		t.Errorf("another configuration, or the image, has %q", got)
	}
}
