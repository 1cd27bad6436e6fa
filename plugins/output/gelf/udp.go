package gelf

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"syscall"
	"time"

	"github.com/klauspost/compress/zlib"

	"github.com/runnel-log/runnel/plugin"
)

const (
	pieceMagic = "\x1e\x0f"
	pieceSize  = 1420 // fits a packet on nearly any path
	maxPieces  = 128  // by GELF's rules
	burst      = 32   // datagrams between looks at the clock
)

// datagrams sends each message compressed, in pieces if it is large. Chunks take turns, so that the rate holds for them all.
type datagrams struct {
	address string
	rate    int

	mu     sync.Mutex
	zlib   *zlib.Writer
	packed bytes.Buffer
	piece  []byte
	sent   int
	due    time.Time // when the next burst may start
}

func (d *datagrams) Write(ctx context.Context, c plugin.Chunk) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	// A connected socket hears that nothing listens, so that the chunk can be kept.
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "udp", d.address)
	if err != nil {
		return err
	}
	defer conn.Close()
	var tooLarge plugin.Partial
	index := 0
	for e, err := range c.Entries() {
		if err == nil {
			err = d.send(ctx, conn, bytes.TrimSuffix(e.Bytes, []byte{0}))
		}
		if plugin.IsPermanent(err) {
			tooLarge = append(tooLarge, plugin.Failure{Index: index, Err: err})
		} else if err != nil {
			return err
		}
		index++
	}
	if err := refusal(conn); err != nil || tooLarge == nil {
		return err
	}
	return tooLarge
}

// refusal returns the error that the last datagram has caused, if word of it comes at once.
func refusal(conn net.Conn) error {
	_ = conn.SetReadDeadline(time.Now().Add(5 * time.Millisecond))
	if _, err := conn.Read(make([]byte, 1)); errors.Is(err, syscall.ECONNREFUSED) {
		return err
	}
	return nil
}

func (d *datagrams) send(ctx context.Context, conn net.Conn, message []byte) error {
	data := d.compress(message)
	count := (len(data) + pieceSize - 1) / pieceSize
	switch {
	case count == 1:
		return d.write(ctx, conn, data)
	case count > maxPieces:
		return plugin.Permanent(fmt.Errorf("the message is %d bytes when compressed, and GELF over UDP carries %d; use protocol tcp", len(data), maxPieces*pieceSize))
	}
	id := rand.Uint64()
	for i := range count {
		d.piece = binary.BigEndian.AppendUint64(append(d.piece[:0], pieceMagic...), id)
		d.piece = append(d.piece, byte(i), byte(count))
		d.piece = append(d.piece, data[i*pieceSize:min((i+1)*pieceSize, len(data))]...)
		if err := d.write(ctx, conn, d.piece); err != nil {
			return err
		}
	}
	return nil
}

func (d *datagrams) compress(message []byte) []byte {
	d.packed.Reset()
	if d.zlib == nil {
		d.zlib, _ = zlib.NewWriterLevel(&d.packed, zlib.BestSpeed) // the level is valid
	}
	d.zlib.Reset(&d.packed)
	_, _ = d.zlib.Write(message) // into memory
	_ = d.zlib.Close()
	return d.packed.Bytes()
}

func (d *datagrams) write(ctx context.Context, conn net.Conn, datagram []byte) error {
	d.sent++
	if d.sent%burst == 0 && d.rate > 0 {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Until(d.due)):
		}
		d.due = time.Now().Add(burst * time.Second / time.Duration(d.rate))
	}
	_, err := conn.Write(datagram)
	return err
}
