package child

import (
	"cmp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// Tags implements [plugin.Tagger].
func (c *Events) Tags() []string {
	if c.Extract.TagKey == nil {
		return []string{c.Tag}
	}
	if c.Tag == "" {
		return []string{c.TagPrefix + "**"}
	}
	return []string{c.Tag, c.TagPrefix + "**"}
}

// ReadText implements [plugin.TextReader].
func (c *Events) ReadText(b *event.Batch, text []byte, _ string) {
	r := reading{Events: c, begun: true}
	r.splitter, _ = c.Parser.(plugin.SplitParser)
	for b.Tag = cmp.Or(c.Tag, untagged); len(text) > 0; {
		text = text[r.next(b, text, true):]
	}
}
