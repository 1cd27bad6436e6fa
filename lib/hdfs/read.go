package hdfs

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
)

// Read copies length bytes of a closed file, from offset, to w. It is for seeing how far an
// interrupted write came, and does not verify checksums.
func (c *Client) Read(ctx context.Context, path string, offset, length int64, w io.Writer) error {
	blocks, err := c.locate(ctx, path, offset, length)
	if err != nil {
		return err
	}
	end := offset + length
	for located := range blocks.each(2) {
		b, start := parseBlock(located), located.int(2)
		for to := min(end-start, b.size); offset >= start && offset-start < to; b.nodes = b.nodes[1:] {
			n, err := c.readBlock(ctx, b, offset-start, to, w)
			offset += n
			if err != nil && len(b.nodes) <= 1 {
				return err
			}
		}
	}
	if offset < end {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// readBlock copies a range of b from its first node, and returns how much of that it has.
func (c *Client) readBlock(ctx context.Context, b *block, from, to int64, w io.Writer) (copied int64, err error) {
	l, answer, err := c.operate(ctx, b, opReadBlock, message{}.withInt(2, from).withInt(3, to-from).withBool(4, false))
	if err != nil {
		return 0, err
	}
	defer l.conn.Close()
	skip := from - answer.get(4).int(2) // the node starts at the edge of a chunk
	if skip < 0 || skip >= chunkSize {
		return 0, errors.New("the DataNode sends another part of the block")
	}
	for copied < to-from {
		release := c.limit(ctx, l.conn)
		data, err := readPacket(l.r)
		release()
		if err != nil {
			return copied, err
		}
		skipped := min(skip, int64(len(data)))
		data = data[skipped:]
		skip -= skipped
		n, err := w.Write(data[:min(int64(len(data)), to-from-copied)])
		copied += int64(n)
		if err != nil {
			return copied, err
		}
	}
	return copied, nil
}

// readPacket returns the data of a packet that has no checksums.
func readPacket(r io.Reader) ([]byte, error) {
	var sizes [6]byte
	if _, err := io.ReadFull(r, sizes[:]); err != nil {
		return nil, err
	}
	payload, header := uint64(binary.BigEndian.Uint32(sizes[:])), uint64(binary.BigEndian.Uint16(sizes[4:]))
	if payload <= 4 { // which counts the size itself
		return nil, io.ErrUnexpectedEOF
	}
	packet, err := readSized(r, header+payload-4)
	if err != nil {
		return nil, err
	}
	return packet[header:], nil
}
