package message

import (
	"bytes"
	"errors"
)

// A span is where a message stands in the pending bytes.
type span struct {
	start, end int
}

// A framer finds the messages of one connection. It never looks at a message's bytes twice, however they arrive.
type framer struct {
	delimiter []byte // nil for octet counting
	limit     int
	tooLong   func(head []byte) // told of each message that is skipped

	need     int  // the least that must be pending for next to get further
	searched int  // the pending bytes that start no delimiter
	skipping bool // up to the next delimiter
	skip     int  // the bytes left of a counted message
}

var errBadCount = errors.New("a frame does not start with its length and a space, as frame_type octet_count requires")

// maxCountSize bounds a frame's length with the blanks around it.
const maxCountSize = 32

// maxPending is the most that the framer asks for.
func (f *framer) maxPending() int { return f.limit + len(f.delimiter) + maxCountSize }

// next looks at the frame that data starts with, and returns how many bytes it has dealt with: 0 if it needs more.
func (f *framer) next(data []byte) (message span, found bool, size int, err error) {
	if f.delimiter == nil {
		return f.nextCounted(data)
	}
	message, found, size = f.nextDelimited(data)
	return message, found, size, nil
}

func (f *framer) nextDelimited(data []byte) (message span, found bool, size int) {
	i := bytes.Index(data[f.searched:], f.delimiter)
	end := f.searched + i
	if i < 0 {
		end = max(len(data)-len(f.delimiter)+1, 0)
	}
	if end > f.limit && !f.skipping {
		f.tooLong(data[:end])
		f.skipping = true
	}
	f.searched = 0
	switch {
	case i >= 0:
		found, f.skipping = !f.skipping, false
		return span{0, end}, found, end + len(f.delimiter)
	case f.skipping && end > 0:
		return span{}, false, end
	}
	f.searched, f.need = end, len(data)+1
	return span{}, false, 0
}

func (f *framer) nextCounted(data []byte) (message span, found bool, size int, err error) {
	f.need = len(data) + 1
	if f.skip > 0 {
		size = min(f.skip, len(data))
		f.skip -= size
		return span{}, false, size, nil
	}
	if len(data) > 0 && data[0] <= ' ' { // some senders also end a frame with a line break
		return span{}, false, 1, nil
	}
	const maxDigits = 9
	length, digits := 0, 0
	for ; digits < min(len(data), maxDigits) && data[digits]-'0' < 10; digits++ {
		length = length*10 + int(data[digits]-'0')
	}
	start := digits + 1
	switch {
	case digits == len(data):
	case data[digits] != ' ':
		err = errBadCount
	case length > f.limit:
		f.tooLong(data[start:])
		f.skip, size = length, start
	case start+length > len(data):
		f.need = start + length
	default:
		return span{start, start + length}, true, start + length, nil
	}
	return span{}, false, size, err
}

// last reports whether what is left when a peer closes in order is a whole message that lacks only its delimiter.
func (f *framer) last(data []byte) bool {
	if f.delimiter != nil && len(data) > f.limit && !f.skipping {
		f.tooLong(data)
		f.skipping = true
	}
	return f.delimiter != nil && !f.skipping
}
