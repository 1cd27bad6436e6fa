package message

import (
	"bytes"
	"net/netip"

	"github.com/runnel-log/runnel/event"
)

func (d *Decoding) tags() []string {
	if d.Tags == nil {
		return []string{d.Tag}
	}
	return d.Tags
}

// readText takes each line as a message from this host.
func (d *Decoding) readText(b *event.Batch, text []byte) {
	from := Sender{Address: netip.AddrFrom4([4]byte{127, 0, 0, 1}), Hostname: "localhost"}
	b.Tag = d.Tag
	for line := range bytes.Lines(text) {
		d.Decode(b, bytes.TrimSuffix(line, []byte("\n")), &from)
	}
}

func (in *connectionInput) Tags() []string { return in.decoding.tags() }
func (in *datagramInput) Tags() []string   { return in.Decoding.tags() }

func (in *connectionInput) ReadText(b *event.Batch, text []byte, _ string) {
	in.decoding.readText(b, text)
}
func (in *datagramInput) ReadText(b *event.Batch, text []byte, _ string) {
	in.Decoding.readText(b, text)
}
