// Package msgpack parses MessagePack maps.
package msgpack

import (
	"fmt"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/parsing"
)

func init() {
	plugin.RegisterParser("msgpack", "Reads MessagePack: any number of maps, or of arrays of maps, each map a record.", New)
}

// Config is the parser's parameters.
type Config struct {
	parsing.Options
}

type parser struct {
	parsing.Options
	untouched bool // records pass as they are, so they need not be decoded
}

// New returns the parser.
func New(_ plugin.Env, c Config) (plugin.Parser, error) {
	return &parser{c.Options, c.TimeKey == nil && !c.Converts()}, nil
}

func (p *parser) Parse(b *event.Batch, data []byte) error {
	for rest := data; len(rest) > 0; {
		size, err := event.MessagePackSize(rest)
		if err != nil {
			size, err = len(rest), fmt.Errorf("MessagePack value at byte %d: %w", len(data)-len(rest)+1, err)
		} else {
			err = p.add(b, rest[:size])
		}
		if err != nil {
			size += strayValues(rest[size:])
			if size == len(data) {
				return err
			}
			b.AddUnparsed(rest[:size], err)
		}
		rest = rest[size:]
	}
	return nil
}

// strayValues measures the leading values of data that are neither maps nor arrays.
// Text taken for MessagePack has one in every byte, and should make one failure, not thousands.
func strayValues(data []byte) (size int) {
	for size < len(data) && !isContainer(data[size:]) {
		n, err := event.MessagePackSize(data[size:])
		if err != nil {
			return len(data)
		}
		size += n
	}
	return size
}

func isContainer(data []byte) bool {
	t := msgp.NextType(data)
	return t == msgp.MapType || t == msgp.ArrayType
}

func (p *parser) add(b *event.Batch, value []byte) error {
	if p.untouched && msgp.NextType(value) == msgp.MapType {
		b.AddPacked(p.Now(b), value)
		return nil
	}
	v, _, err := event.ReadMessagePack(b.Arena, value)
	if err != nil {
		return err
	}
	return p.AddValue(b, v)
}

func (p *parser) Split(_ *event.Arena, data []byte) (int, error) { return event.MessagePackSize(data) }
