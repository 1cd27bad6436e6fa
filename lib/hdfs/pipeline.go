package hdfs

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	chunkSize  = 512       // the bytes under one checksum
	packetSize = 256 << 10 // the most data in a packet
	window     = 64        // packets sent but not acknowledged; their acks fit any socket's buffer

	heartbeat = -1 // in place of a packet's number

	// The stages in which a pipeline is set up.
	stageAppend         = 0
	stageAppendRecovery = 1
	stageCreate         = 6
)

var (
	castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })
	packets    = sync.Pool{New: func() any { return new([]byte) }}
)

// A pipeline streams one block through its DataNodes.
type pipeline struct {
	*link
	block *block
	// tail is what has been sent of the last, unfinished chunk. The next packet starts with it again.
	tail        []byte
	sent, acked int64 // packets
}

// openPipeline readies the nodes of b, whose replicas get the generation stamp given.
func (c *Client) openPipeline(ctx context.Context, b *block, stage, stamp int64) (*pipeline, error) {
	const crc32c = 2
	request := message{}.withInt(4, stage).withInt(5, int64(len(b.nodes))).withInt(6, b.size).withInt(7, b.size).withInt(8, stamp).
		with(9, message{}.withInt(1, crc32c).withInt(2, chunkSize))
	for i, n := range b.nodes {
		if i == 0 {
			request = request.withInt(11, n.storageType).withText(16, n.storageID)
		} else {
			request = request.with(2, n.info).withInt(12, n.storageType).withBool(15, false).withText(17, n.storageID)
		}
	}
	l, _, err := c.operate(ctx, b, opWriteBlock, request)
	if err != nil {
		return nil, err
	}
	return &pipeline{link: l, block: b}, nil
}

// write sends the first packet's worth of data, and returns how much that is.
func (p *pipeline) write(data []byte) (int, error) {
	start := p.block.size - int64(len(p.tail))
	room := packetSize
	if within := int(start % chunkSize); within > 0 {
		room = chunkSize - within // an append began here, and the DataNodes finish that chunk's checksum themselves
	}
	data = data[:min(len(data), room-len(p.tail))]
	if err := p.send(p.sent, start, p.tail, data, false, false); err != nil {
		return 0, err
	}
	p.block.size += int64(len(data))
	if unfinished := int(p.block.size % chunkSize); unfinished <= len(data) {
		p.tail = append(p.tail[:0], data[len(data)-unfinished:]...)
	} else {
		p.tail = append(p.tail, data...)
	}
	return len(data), p.await(window)
}

// sync returns once every node has all that was written on its disk. With last, the block ends there.
func (p *pipeline) sync(last bool) error {
	if last { // the nodes finalize the block on seeing its end, so all before must be sound
		if err := p.await(0); err != nil {
			return err
		}
	}
	if err := p.send(p.sent, p.block.size, nil, nil, last, true); err != nil {
		return err
	}
	return p.await(0)
}

func (p *pipeline) send(number, offset int64, head, data []byte, last, durable bool) error {
	size := len(head) + len(data)
	sums := 4 * ((size + chunkSize - 1) / chunkSize)
	borrowed := packets.Get().(*[]byte)
	defer packets.Put(borrowed)

	b := append(binary.BigEndian.AppendUint32((*borrowed)[:0], uint32(4+sums+size)), 0, 0)
	b = protowire.AppendFixed64(protowire.AppendTag(b, 1, protowire.Fixed64Type), uint64(offset))
	b = protowire.AppendFixed64(protowire.AppendTag(b, 2, protowire.Fixed64Type), uint64(number))
	b = message(b).withBool(3, last)
	b = protowire.AppendFixed32(protowire.AppendTag(b, 4, protowire.Fixed32Type), uint32(size))
	if durable {
		b = message(b).withBool(5, true)
	}
	binary.BigEndian.PutUint16(b[4:], uint16(len(b)-6))

	at := len(b)
	b = append(append(append(b, make([]byte, sums)...), head...), data...)
	for rest := b[at+sums:]; len(rest) > 0; at += 4 {
		n := min(len(rest), chunkSize)
		binary.BigEndian.PutUint32(b[at:], crc32.Checksum(rest[:n], castagnoli()))
		rest = rest[n:]
	}
	*borrowed = b
	if number != heartbeat {
		p.sent++
	}
	_, err := p.w.Write(b)
	return err
}

// await reads acks until no more than the given number of packets lack theirs.
func (p *pipeline) await(outstanding int64) error {
	for p.sent-p.acked > outstanding {
		if err := p.readAck(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pipeline) readAck() error {
	ack, err := readDelimited(p.r)
	if err != nil {
		return err
	}
	replies := 0
	for status := range ack.each(2) {
		if status.number() != 0 {
			return fmt.Errorf("node %d of the pipeline reports status %d", replies+1, status.number())
		}
		replies++
	}
	switch number := ack.signed(1); {
	case number == heartbeat:
	case number != p.acked || replies < len(p.block.nodes):
		return errors.New("an acknowledgement is out of turn or incomplete")
	default:
		p.acked++
	}
	return nil
}

// leave lets the first node of a failed pipeline store the packets that it has been sent. To hang up on it
// would interrupt that, and HDFS refuses for good to recover a replica that is shorter than its node believes.
func (p *pipeline) leave() {
	if conn, ok := p.conn.(*net.TCPConn); ok && conn.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, conn) // until the node hangs up, or the exchange's time is over
	}
}

// beat keeps the nodes from hanging up on an idle pipeline.
func (p *pipeline) beat() error {
	if err := p.await(0); err != nil {
		return err
	}
	if err := p.send(heartbeat, 0, nil, nil, false, false); err != nil {
		return err
	}
	return p.readAck()
}
