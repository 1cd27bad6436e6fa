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
// The text is UTF-8 already. If it is from no file that the input reads, a name is made up.
func (in *input) ReadText(b *event.Batch, text []byte, path string) {
	c := in.Config
	c.FromEncoding = fileCharset{}
	if !in.finder.Matches(path) {
		path = strings.NewReplacer("**", "sample", "*", "sample").Replace(in.finder.include[0].text)
	}
	newReader(in.env, &c).consumer(path)(b, func() {}, follow.Chunk{Data: text})
}

// Audit implements [plugin.Auditor].
func (in *input) Audit() []plugin.Finding { return follow.Audit("path", in.finder) }
