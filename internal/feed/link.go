package feed

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/runnel-log/runnel/lib/forward"
)

const (
	retryPause = time.Second
	// idleLimit is the silence after which a connection is not trusted to be alive, as in fluent-cat.
	idleLimit = 10 * time.Second
)

// A Link carries messages to a forward or unix input. Call Close after the last.
type Link struct {
	Network, Address string
	Retries          int
	Timeout          time.Duration
	// Retrying is told of each failure that is followed by another attempt.
	Retrying func(error)

	conn     net.Conn
	lastUsed time.Time
}

// Deliver is for [Feed.Deliver].
func (l *Link) Deliver(ctx context.Context, envelope *forward.Envelope, message []byte) error {
	for attempt := 0; ; attempt++ {
		err := l.try(ctx, envelope, message)
		if err == nil {
			return nil
		}
		connected := l.conn != nil
		l.abort()
		switch {
		case errors.Is(err, forward.ErrWrongAck):
			return fmt.Errorf("%s is no forward input, or one with <security>: %w", l.Address, err)
		case connected && errors.Is(err, os.ErrDeadlineExceeded): // the events may well have arrived, so they are not sent again
			return fmt.Errorf("%s has not acknowledged the events within %v; if it never does, add --no-ack", l.Address, l.Timeout)
		case errors.Is(err, io.EOF):
			err = fmt.Errorf("%s closed the connection without an acknowledgement", l.Address)
		}
		if attempt >= l.Retries {
			return err
		}
		l.Retrying(err)
		time.Sleep(retryPause)
	}
}

func (l *Link) try(ctx context.Context, envelope *forward.Envelope, message []byte) (err error) {
	if time.Since(l.lastUsed) > idleLimit {
		l.abort()
	}
	if l.conn == nil {
		if l.conn, err = (&net.Dialer{Timeout: l.Timeout}).DialContext(ctx, l.Network, l.Address); err != nil {
			return err
		}
	}
	if err = l.conn.SetDeadline(time.Now().Add(l.Timeout)); err == nil {
		_, err = l.conn.Write(message)
	}
	if err == nil && envelope.Chunk != "" {
		err = envelope.ReadAck(l.conn)
	}
	l.lastUsed = time.Now()
	return err
}

func (l *Link) abort() {
	if l.conn != nil {
		l.conn.Close()
		l.conn = nil
	}
}

// Close waits a moment for the input to close its side too, which shows that it has read everything.
func (l *Link) Close() error {
	defer l.abort()
	conn, ok := l.conn.(interface{ CloseWrite() error })
	if !ok || conn.CloseWrite() != nil || l.conn.SetDeadline(time.Now().Add(retryPause)) != nil {
		return nil
	}
	// Fluentd closes with a reset.
	if _, err := io.Copy(io.Discard, l.conn); !errors.Is(err, syscall.ECONNRESET) && !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}
