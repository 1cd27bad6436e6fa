package avro

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// MaxMessage is the most bytes in a call.
const MaxMessage = 128 << 20

// ErrTooLarge is wrapped by the error for a message or a block that exceeds its limit.
var ErrTooLarge = errors.New("the Avro data is too large")

const (
	wordSize = 4
	// frameHead is a serial number, a count of one buffer, and its length.
	frameHead = 3 * wordSize
)

// appendFrameHead starts a frame of one buffer with so many bytes.
func appendFrameHead(dst []byte, serial uint32, size int) []byte {
	dst = binary.BigEndian.AppendUint32(dst, serial)
	dst = binary.BigEndian.AppendUint32(dst, 1)
	return binary.BigEndian.AppendUint32(dst, uint32(size))
}

// endFrame fills in the length of the frame that is all of dst from start on.
func endFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start+frameHead-wordSize:], uint32(len(dst)-start-frameHead))
	return dst
}

// A FrameReader reads the messages of a connection in Netty's framing: a serial
// number, and a list of buffers. Call Next, and then Read until [io.EOF].
type FrameReader struct {
	From io.Reader
	// Limit is the most bytes in a message. A larger one fails as soon as it says so.
	Limit int64

	buffers int64 // that have yet to begin
	left    int64 // in the current buffer
	size    int64 // so far, with the lengths
	word    [wordSize]byte
}

// Next starts a message. The error is [io.EOF] if the connection ended before it.
func (f *FrameReader) Next() (serial uint32, err error) {
	if serial, err = f.readWord(); err != nil {
		return 0, err
	}
	count, err := f.readWord()
	f.buffers, f.left, f.size = int64(count), 0, 0
	if err != nil {
		return 0, cutShort(err)
	}
	return serial, f.claim(f.buffers * wordSize)
}

// Read yields the message's buffers, joined.
func (f *FrameReader) Read(p []byte) (int, error) {
	for ; f.left == 0; f.buffers-- {
		if f.buffers == 0 {
			return 0, io.EOF
		}
		length, err := f.readWord()
		if err != nil {
			return 0, cutShort(err)
		}
		if err := f.claim(int64(length)); err != nil {
			return 0, err
		}
		f.left = int64(length)
	}
	n, err := f.From.Read(p[:min(int64(len(p)), f.left)])
	f.left -= int64(n)
	return n, cutShort(err)
}

func (f *FrameReader) claim(size int64) error {
	f.size += size
	if f.size > f.Limit {
		return fmt.Errorf("%w: a message claims more than %d bytes; do both ends agree on ssl and compression-type?", ErrTooLarge, f.Limit)
	}
	return nil
}

func (f *FrameReader) readWord() (uint32, error) {
	_, err := io.ReadFull(f.From, f.word[:])
	return binary.BigEndian.Uint32(f.word[:]), err
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
