package flume

import (
	"net/netip"
	"testing"

	"github.com/runnel-log/runnel/event"
)

// The second order is what multiport_syslogtcp gives in Flume 1.11.
func TestHeadersComeInJavasOrder(t *testing.T) {
	for copied, want := range map[int]string{
		0: "{Priority=, host=, Severity=, Facility=, timestamp=}",
		5: "{host=, Severity=, Facility=, Priority=, timestamp=}",
	} {
		var headers event.Record
		for _, name := range []string{"Priority", "host", "Severity", "Facility", "timestamp"} {
			headers = append(headers, event.Field{Key: event.NewKey(name), Value: event.String("")})
		}
		e := Add(event.NewBatch(), nil, headers)
		NoteCopy(e, copied)
		if string(AppendHeaders(nil, e)) != want {
			t.Errorf("with %d copied, got %s", copied, AppendHeaders(nil, e))
		}
	}
}

func TestAddressesAreJavas(t *testing.T) {
	for address, want := range map[string]string{"::ffff:10.0.0.1": "10.0.0.1", "2001:db8::1": "2001:db8:0:0:0:0:0:1"} {
		if got := AppendAddress(nil, netip.MustParseAddr(address)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
