package rewritetagfilter

import (
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Hops implements [plugin.Rerouter].
func (o *output) Hops(tag string) (hops []plugin.Hop) {
	old, _ := o.trim(new(scratch), new(event.Arena), tag)
	if o.RemovePattern != nil && strings.Contains(tag, "*") {
		old = "**"
	}
	for _, r := range o.Rules {
		var shape strings.Builder
		for _, p := range r.pieces {
			switch {
			case p.kind == plainText:
				shape.WriteString(p.text)
			case p.kind == wholeTag:
				shape.WriteString(old)
			case p.kind == tagPart && strings.Contains(old, "**"):
				shape.WriteString("*")
			case p.kind == tagPart:
				shape.WriteString(part(old, p.index))
			default:
				shape.WriteString("**")
			}
		}
		hop := plugin.Hop{Label: r.Label, Tag: shape.String()}
		if dropped := hop == (plugin.Hop{Tag: tag}) && !strings.Contains(tag, "*"); !dropped {
			hops = append(hops, hop)
		}
	}
	return hops
}

// Rehearse implements [plugin.Rehearser]. The host's own name stands in for the output of hostname_command.
func (*output) Rehearse() (func(plugin.Emitter), error) { return nil, nil }
