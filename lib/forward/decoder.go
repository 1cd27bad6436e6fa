package forward

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/runnel-log/runnel/event"
)

// Limits on the parts of a message that are copied or decoded whole.
const (
	maxTag     = 64 << 10
	maxChunkID = 1 << 10
	maxOptions = 64 << 10
)

const (
	blanks        = " \t\r\n"
	byteOrderMark = "\xef\xbb\xbf"
)

// A Decoder cuts one stream into messages. It reads each byte once, however the stream is divided.
// The first message decides between MessagePack and JSON. The zero Decoder is ready to use.
type Decoder struct {
	decided, json bool
	progress
}

// progress is what is known of the message being read.
type progress struct {
	skipper
	ends      bounds
	members   int // of the message, if it is an array; in JSON, those that have ended
	begun     int // members whose reading has begun
	forgotten bool
}

// Next decodes the message that data starts with, and returns its length. With [event.ErrTruncated]
// the length is the least that it can turn out to have, and the next call must get the same bytes
// with more after them. After any other error the stream makes no sense.
func (d *Decoder) Next(data []byte, m *Message) (size int, err error) {
	if !d.decided {
		switch text := bytes.TrimLeft(bytes.TrimPrefix(data, []byte(byteOrderMark)), blanks); {
		case len(data) < len(byteOrderMark) && strings.HasPrefix(byteOrderMark, string(data)):
			return len(data) + 1, event.ErrTruncated
		case len(text) < len(data):
			*m = Message{}
			return len(data) - len(text), nil
		}
		d.decided, d.json = true, data[0] == '[' || data[0] == '{'
	}
	if d.json {
		err = d.scanJSON(data)
	} else {
		err = d.scanPacked(data)
	}
	if err != nil {
		return max(d.at+d.left, len(data)+1), err
	}
	size = d.at
	*m = Message{JSON: d.json}
	d.describe(data[:size], m)
	d.progress = progress{}
	switch {
	case len(m.Tag) > maxTag:
		err = fmt.Errorf("a tag is longer than %d bytes", maxTag)
	case len(m.Chunk) > maxChunkID:
		err = fmt.Errorf("a chunk id is longer than %d bytes", maxChunkID)
	}
	return size, err
}

// Forget gives up a message that Next found truncated in data, so that it need not be kept. It
// returns how many bytes to leave out of the next call. Next reports the message's end as [Forgotten].
func (d *Decoder) Forget(data []byte) int {
	n := min(d.at, len(data))
	d.at -= n
	d.forgotten = d.forgotten || n > 0
	return n
}

func (d *Decoder) describe(data []byte, m *Message) {
	switch {
	case d.forgotten:
		m.Mode = Forgotten
	case d.json && data[0] == '[':
		m.splitJSON(data, d.members, &d.ends)
	case d.json && data[0] == '{':
		m.Mode, m.Entries = Stray, data
	case d.json, data[0] == packedNil:
		m.Mode = Heartbeat
	case isArray(data[0]):
		m.splitPacked(data, d.members, &d.ends)
		m.checked = m.Mode == Single && d.containers <= event.MaxDepth
	default:
		m.Mode, m.Entries = Noise, data
		if _, isString := stringOf(data); isString || isMap(data[0]) {
			m.Mode = Stray
		}
	}
}

func (d *Decoder) scanPacked(data []byte) error {
	if d.at == 0 && d.left == 0 && !d.forgotten {
		members, rest, ok := cutArray(data)
		switch {
		case ok:
			d.members, d.at = members, len(data)-len(rest)
		case len(data) == 0 || isArray(data[0]):
			return event.ErrTruncated
		default:
			d.left = 1
		}
	}
	for {
		if err := d.skip(data); err != nil {
			return err
		}
		if d.begun <= maxMembers {
			d.ends[d.begun] = d.at
		}
		if d.begun == d.members {
			return nil
		}
		d.begun++
		d.left = 1
	}
}

var errNotJSON = errors.New("invalid JSON: a message must start with a bracket")

func (d *Decoder) scanJSON(data []byte) error {
	if d.depth == 0 {
		if len(data) == 0 || data[0] != '[' && data[0] != '{' {
			return d.scanGap(data)
		}
		d.at, d.depth, d.ends[0] = 1, 1, 1
	}
	for d.depth > 0 {
		if !d.skipMember(data) {
			return event.ErrTruncated
		}
		d.members++
		if d.members <= maxMembers {
			d.ends[d.members] = d.at
		}
	}
	return nil
}

// scanGap passes what may stand between JSON messages.
func (d *Decoder) scanGap(data []byte) error {
	const null = "null"
	d.at = len(data) - len(bytes.TrimLeft(data, blanks))
	switch {
	case d.at > 0:
	case bytes.HasPrefix(data, []byte(null)):
		d.at = len(null)
	case len(data) < len(null) && strings.HasPrefix(null, string(data)):
		return event.ErrTruncated
	default:
		return errNotJSON
	}
	return nil
}
