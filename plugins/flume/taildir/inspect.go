package taildir

import (
	"path/filepath"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

// Audit implements [plugin.Auditor].
func (s *source) Audit() (findings []plugin.Finding) {
	for _, p := range s.Paths {
		if g, err := newGroup(p.Value); err == nil && slices.Contains(s.Groups, p.Name) {
			findings = append(findings, follow.Audit("filegroups."+p.Name, groups{g})...)
		}
	}
	return findings
}

// ReadText implements [plugin.TextReader].
// Text from no file of any group is taken to be from the first.
func (s *source) ReadText(b *event.Batch, text []byte, path string) {
	g := s.groups.of(path)
	if g == nil {
		g, path = s.groups[0], filepath.Join(s.groups[0].dir, "sample")
	}
	s.consumerIn(g, path)(b, func() {}, follow.Chunk{Data: text})
}
