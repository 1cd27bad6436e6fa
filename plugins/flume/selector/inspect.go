package selector

import (
	"github.com/runnel-log/runnel/plugin"
)

// Hops implements [plugin.Rerouter].
func (r *replicating) Hops(tag string) []plugin.Hop { return hopsTo(r.channels, tag) }

// Hops implements [plugin.Rerouter].
func (s *sorter) Hops(tag string) []plugin.Hop { return hopsTo(s.channels, tag) }

func hopsTo(channels []plugin.Label, tag string) (hops []plugin.Hop) {
	for _, channel := range channels {
		hops = append(hops, plugin.Hop{Label: channel, Tag: tag})
	}
	return hops
}
