package hdfs

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
)

// Read returns up to length bytes of a closed file, from offset. It is for seeing how far an
// interrupted write came, and does not verify checksums.
func (c *Client) Read(ctx context.Context, path string, offset, length int64) ([]byte, error) {
	blocks, err := c.locate(ctx, path, offset, length)
	if err != nil {
		return nil, err
	}
	var data []byte
	for located := range blocks.each(2) {
		b := parseBlock(located)
		from, to := max(offset-located.int(2), 0), min(offset+length-located.int(2), b.size)
		if from >= to {
			continue
		}
		piece, err := c.readBlock(ctx, b, from, to)
		for err != nil && len(b.nodes) > 1 {
			b.nodes = b.nodes[1:]
			piece, err = c.readBlock(ctx, b, from, to)
		}
		if err != nil {
			return nil, err
		}
		data = append(data, piece...)
	}
	return data, nil
}

func (c *Client) readBlock(ctx context.Context, b *block, from, to int64) ([]byte, error) {
	l, answer, err := c.operate(ctx, b, opReadBlock, message{}.withInt(2, from).withInt(3, to-from).withBool(4, false))
	if err != nil {
		return nil, err
	}
	defer l.conn.Close()
	defer c.limit(ctx, l.conn)()
	start := answer.get(4).int(2) // the node starts at the edge of a chunk
	if start < 0 || start > from {
		return nil, errors.New("the DataNode sends another part of the block")
	}
	var data []byte
	for start+int64(len(data)) < to {
		var sizes [6]byte
		if _, err := io.ReadFull(l.r, sizes[:]); err != nil {
			return nil, err
		}
		payload, header := uint64(binary.BigEndian.Uint32(sizes[:])), uint64(binary.BigEndian.Uint16(sizes[4:]))
		if payload <= 4 {
			return nil, io.ErrUnexpectedEOF
		}
		packet, err := readSized(l.r, header+payload-4)
		if err != nil {
			return nil, err
		}
		data = append(data, packet[header:]...)
	}
	return data[from-start : to-start], nil
}
