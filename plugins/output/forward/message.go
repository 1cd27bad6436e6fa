package forward

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"strconv"
	"sync"

	"github.com/runnel-log/runnel/lib/compress"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
)

// A message is the events of one tag, ready to be sent any number of times.
type message struct {
	forward.Envelope
	chunk plugin.Chunk  // holds the entries, unless there is a copy
	copy  *bytes.Buffer // the entries, if they had to be sorted out or compressed
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// split makes one message of a chunk, or one for each tag if that is not among the chunk keys.
func split(c plugin.Chunk) ([]*message, error) {
	id, err := hex.DecodeString(c.ID())
	if err != nil {
		return nil, fmt.Errorf("the chunk's id: %w", err)
	}
	if key := c.Key(); key.HasTag {
		return []*message{{Envelope: forward.Envelope{Tag: key.Tag, Events: c.Len(), Chunk: base64.StdEncoding.EncodeToString(id)}, chunk: c}}, nil
	}
	var messages []*message
	byTag := map[string]*message{}
	for entry, err := range c.Entries() {
		if err != nil {
			return nil, err
		}
		m := byTag[entry.Tag]
		if m == nil {
			partID := base64.StdEncoding.EncodeToString(append(strconv.AppendInt(nil, int64(len(messages)), 10), id...))
			m = &message{Envelope: forward.Envelope{Tag: entry.Tag, Chunk: partID}, copy: buffers.Get().(*bytes.Buffer)}
			byTag[entry.Tag], messages = m, append(messages, m)
		}
		m.Events++
		m.copy.Write(entry.Bytes)
	}
	return messages, nil
}

func (m *message) prepare(c *Config) error {
	if c.RequireAck != nil && !*c.RequireAck {
		m.Chunk = ""
	}
	if c.Compress != "text" {
		method := compress.Gzip
		if c.Compress == "zstd" {
			method = compress.Zstd
		}
		entries, _ := m.entries()
		packed := buffers.Get().(*bytes.Buffer)
		err := compress.Copy(method, packed, entries)
		m.release()
		m.copy, m.Compression = packed, c.Compress
		if err != nil {
			return err
		}
	}
	if _, size := m.entries(); size > math.MaxUint32 {
		return plugin.ErrTooLarge
	}
	return nil
}

func (m *message) entries() (r io.Reader, size int64) {
	if m.copy != nil {
		return bytes.NewReader(m.copy.Bytes()), int64(m.copy.Len())
	}
	return m.chunk.Reader(), m.chunk.Size()
}

func (m *message) writeTo(w io.Writer) error {
	entries, size := m.entries()
	if _, err := w.Write(m.AppendHead(nil, uint32(size))); err != nil {
		return err
	}
	if n, err := io.Copy(w, entries); err != nil {
		return err
	} else if n != size {
		return fmt.Errorf("the chunk yields %d bytes, not %d", n, size)
	}
	_, err := w.Write(m.AppendTail(nil))
	return err
}

func (m *message) release() {
	if m.copy != nil {
		m.copy.Reset()
		buffers.Put(m.copy)
		m.copy = nil
	}
}
