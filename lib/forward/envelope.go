package forward

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/tinylib/msgp/msgp"

	"github.com/runnel-log/runnel/event"
)

// An Envelope is what a PackedForward message holds besides its entries.
type Envelope struct {
	Tag         string
	Events      int
	Compression string // empty for none
	Chunk       string // the id to acknowledge, or empty
}

// AppendHead appends what precedes size bytes of entries.
func (e *Envelope) AppendHead(dst []byte, size uint32) []byte {
	// Old receivers know no binary type, so the entries are a string, as Fluentd's are.
	const string32 = 0xdb
	dst = msgp.AppendString(msgp.AppendArrayHeader(dst, 3), e.Tag)
	return binary.BigEndian.AppendUint32(append(dst, string32), size)
}

// AppendTail appends what follows the entries.
func (e *Envelope) AppendTail(dst []byte) []byte {
	options := uint32(2)
	if e.Chunk != "" {
		options++
	}
	dst = msgp.AppendUint(appendStrings(msgp.AppendMapHeader(dst, options), "size"), uint(e.Events))
	dst = appendStrings(dst, "compressed", cmp.Or(e.Compression, "text"))
	if e.Chunk != "" {
		dst = appendStrings(dst, "chunk", e.Chunk)
	}
	return dst
}

// ErrWrongAck is wrapped by the error for an answer that is not the awaited acknowledgement.
var ErrWrongAck = errors.New("the answer does not acknowledge this chunk")

// ReadAck reads an answer, and checks that it acknowledges e.
func (e *Envelope) ReadAck(r io.Reader) error {
	var a event.Arena
	answer, err := readValue(r, &a)
	if err != nil && !errors.Is(err, errUnexpected) {
		return err
	}
	if members := answer.Array(&a); len(members) > 0 && members[0].String() == "HELO" {
		return fmt.Errorf("%w: the server wants a shared key, so add <security>", ErrWrongAck)
	}
	if id, _ := answer.Map(&a).Get(event.NewKey("ack")); string(id.Bytes()) != e.Chunk {
		return ErrWrongAck
	}
	return nil
}
