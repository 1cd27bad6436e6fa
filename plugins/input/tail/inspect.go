package tail

import (
	"slices"
	"strings"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/follow"
)

// Tags implements [plugin.Tagger].
func (in *input) Tags() (tags []string) {
	for _, p := range in.finder.include {
		tags = append(tags, expandTag(in.Tag, p.shape()))
	}
	return slices.Compact(tags)
}

// shape returns the path with ** for all that lies between its fixed start and its fixed end.
func (p *pathPattern) shape() string {
	start, end := strings.IndexAny(p.text, `*?[{%\`), strings.LastIndexAny(p.text, "*?]}")
	switch {
	case start < 0:
		return p.text
	case p.layout != nil || end < start:
		return p.text[:start] + "**"
	}
	return p.text[:start] + "**" + strings.TrimPrefix(p.text[end+1:], "/")
}

// ReadText implements [plugin.TextReader].
// The text is taken to come from the first file that path names, and to be UTF-8 already.
func (in *input) ReadText(b *event.Batch, text []byte) {
	c := in.Config
	c.FromEncoding = fileCharset{}
	path := strings.ReplaceAll(in.finder.include[0].text, "*", "sample")
	newReader(in.env, &c).consumer(path)(b, func() {}, follow.Chunk{Data: text})
}

// Audit implements [plugin.Auditor].
func (in *input) Audit() []plugin.Finding { return follow.Audit("path", in.finder) }
