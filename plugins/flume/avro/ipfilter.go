package avro

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/runnel-log/runnel/lib/regex"
	"github.com/runnel-log/runnel/plugin/flume"
	"github.com/runnel-log/runnel/plugin/flume/escape"
	"github.com/runnel-log/runnel/plugin/server"
)

// Rules is a parameter that lists who may connect. The first rule that fits decides, and a peer that fits none is admitted.
type Rules []rule

type rule struct {
	allow, byName bool
	pattern       *regex.Java // nil for this host
}

// UnmarshalText reads rules such as allow:ip:10.0.*, with commas between them.
func (r *Rules) UnmarshalText(text []byte) error {
	wildcards := strings.NewReplacer(".", `\.`, "*", ".*", "?", ".")
	*r = nil
	for written := range strings.SplitSeq(strings.TrimRight(string(text), ","), ",") {
		parts := strings.SplitN(strings.TrimSpace(written), ":", 3)
		if len(parts) < 3 || parts[0] != "allow" && parts[0] != "deny" || parts[1] != "ip" && parts[1] != "name" {
			return fmt.Errorf("%q is not a rule such as allow:ip:10.0.* or deny:name:*.example.com", written)
		}
		next := rule{allow: parts[0] == "allow", byName: parts[1] == "name"}
		if !next.byName || parts[2] != "localhost" {
			var err error
			if next.pattern, err = regex.CompileJava(wildcards.Replace(parts[2])); err != nil {
				return fmt.Errorf("%q: %w", written, err)
			}
		}
		*r = append(*r, next)
	}
	return nil
}

func (r Rules) admit(p server.Peer) bool {
	for _, rule := range r {
		if fits, err := rule.fits(p); fits || err != nil {
			return rule.allow && err == nil
		}
	}
	return true
}

func (r rule) fits(p server.Peer) (bool, error) {
	switch address := p.Addr().Unmap(); {
	case r.pattern == nil:
		return address.String() == "127.0.0.1" || address == netip.IPv6Loopback() || address.String() == escape.HostAddress(), nil
	case r.byName:
		return r.pattern.MatchWhole([]byte(p.Hostname()))
	default:
		return r.pattern.MatchWhole(flume.AppendAddress(nil, address))
	}
}
