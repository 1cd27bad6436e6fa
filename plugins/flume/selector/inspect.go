package selector

import (
	"slices"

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

// Audit implements [plugin.Auditor].
func (r *replicating) Audit() []plugin.Finding {
	if slices.Contains(r.choice, optional) {
		return []plugin.Finding{optionalLoses("optional")}
	}
	return nil
}

// Audit implements [plugin.Auditor].
func (s *sorter) Audit() []plugin.Finding { return s.findings }

func (c MultiplexingConfig) audit() (findings []plugin.Finding) {
	if len(c.Default) == 0 {
		findings = append(findings, plugin.Finding{
			Cause: "can lose data: an event whose header has no mapping is dropped", Hint: "name a channel in selector.default", Note: true,
		})
	}
	for _, p := range c.Optional {
		findings = append(findings, optionalLoses("optional."+p.Name))
	}
	return findings
}

func optionalLoses(param string) plugin.Finding {
	return plugin.Finding{Param: param, Cause: "can lose data: an optional channel that stays full drops events", Note: true}
}
