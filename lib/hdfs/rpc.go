package hdfs

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/runnel-log/runnel/lib/kerberos"
)

const (
	clientProtocol = "org.apache.hadoop.hdfs.protocol.ClientProtocol"

	// The call numbers of what precedes calls.
	contextCall = -3
	saslCall    = -33
)

// An rpcConn is a connection to a NameNode.
type rpcConn struct {
	net.Conn
	clientID []byte
	session  *kerberos.Session // set if each message is signed or encrypted
}

// call asks the active NameNode, trying each once. A repeat bears the same number,
// by which a NameNode knows a call that it has carried out, but whose answer was lost.
func (c *Client) call(ctx context.Context, method string, request message) (message, error) {
	c.callMu.Lock()
	defer c.callMu.Unlock()
	c.calls = (c.calls + 1) & math.MaxInt32
	var errs []error
	for attempt, tried := int64(0), 0; tried < len(c.NameNodes) && ctx.Err() == nil; attempt++ {
		reused := c.conn != nil
		answer, err := c.ask(ctx, attempt, message{}.withText(1, method).withText(2, clientProtocol).withInt(3, 1), request)
		if err == nil {
			return answer, nil
		}
		err = fmt.Errorf("%s at the NameNode %s: %w", method, c.NameNodes[c.active], err)
		refused := errors.As(err, new(*Exception))
		if refused && c.conn != nil && !errors.Is(err, ErrStandby) {
			return nil, err
		}
		c.hangUp()
		errs = append(errs, err)
		if onlyIdle := reused && !refused && !errors.Is(err, os.ErrDeadlineExceeded); !onlyIdle { // a NameNode hangs up on those
			c.active = (c.active + 1) % len(c.NameNodes)
			tried++
		}
	}
	return nil, errors.Join(append(errs, ctx.Err())...)
}

func (c *Client) hangUp() {
	if c.conn != nil {
		c.conn.Close()
		c.conn = nil
	}
}

func (c *Client) ask(ctx context.Context, attempt int64, header, request message) (_ message, err error) {
	if c.conn == nil {
		if c.conn, err = c.connect(ctx, c.NameNodes[c.active]); err != nil {
			return nil, err
		}
	}
	defer c.limit(ctx, c.conn)()
	if err := c.conn.send(c.calls, attempt, header, request); err != nil {
		return nil, err
	}
	answer, err := c.conn.receive(c.calls)
	if err != nil && !errors.As(err, new(*Exception)) {
		err = fmt.Errorf("%w: %w", ErrNoAnswer, err)
	}
	return answer, err
}

// limit gives the next exchange on conn its time, which ends early with ctx. Call the result after the exchange.
func (c *Client) limit(ctx context.Context, conn net.Conn) func() bool {
	_ = conn.SetDeadline(time.Now().Add(c.Timeout)) // it fails only on a closed connection, as the exchange will
	return context.AfterFunc(ctx, func() { conn.Close() })
}

func (c *Client) dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: c.Timeout}).DialContext(ctx, "tcp", address)
}

func (c *Client) connect(ctx context.Context, address string) (*rpcConn, error) {
	conn, err := c.dial(ctx, address)
	if err != nil {
		return nil, err
	}
	defer c.limit(ctx, conn)()
	r := &rpcConn{Conn: conn, clientID: c.id[:]}
	if err := c.greet(r, address); err != nil {
		conn.Close()
		return nil, err
	}
	return r, nil
}

func (c *Client) greet(r *rpcConn, address string) error {
	greeting, user := "hrpc\x09\x00\x00", about(c.User)
	switch {
	case c.Kerberos != nil:
		greeting, user = "hrpc\x09\x00\xdf", nil // the ticket says who we are
		if c.ProxyUser != "" {
			user = about(c.ProxyUser)
		}
	case c.ProxyUser != "":
		user = about(c.ProxyUser).withText(2, c.User)
	}
	if _, err := r.Write([]byte(greeting)); err != nil {
		return err
	}
	if c.Kerberos != nil {
		if err := c.authenticate(r, address); err != nil {
			return err
		}
	}
	return r.send(contextCall, -1, message{}.with(2, user).withText(3, clientProtocol))
}

func (r *rpcConn) send(call int32, attempt int64, body ...message) error {
	packet := r.packet(call, attempt, body...)
	if r.session != nil {
		token, err := r.session.Wrap(packet)
		if err != nil {
			return err
		}
		packet = r.packet(saslCall, -1, saslMessage(saslWrap).with(3, token))
	}
	_, err := r.Write(packet)
	return err
}

func (r *rpcConn) packet(call int32, attempt int64, body ...message) []byte {
	const protocolBuffers, finalPacket = 2, 0
	header := message{}.withInt(1, protocolBuffers).withInt(2, finalPacket).withSigned(3, int64(call)).with(4, r.clientID).withSigned(5, attempt)
	return frame(append(delimited(header), delimited(body...)...))
}

func (r *rpcConn) receive(call int32) (message, error) {
	packet, err := readFrame(r)
	if err != nil {
		return nil, err
	}
	if r.session != nil {
		wrapped, err := parseAnswer(packet, saslCall)
		if err != nil {
			return nil, err
		}
		if packet, err = r.session.Unwrap(wrapped.get(3)); err != nil {
			return nil, err
		}
		packet = packet[min(4, len(packet)):]
	}
	return parseAnswer(packet, call)
}

func parseAnswer(packet []byte, call int32) (message, error) {
	content, size := protowire.ConsumeBytes(packet)
	header := message(content)
	switch {
	case size < 0 || header.get(2) == nil:
		return nil, errors.New("the answer is not Hadoop's: is this the NameNode's RPC port?")
	case header.int(2) != 0:
		return nil, NewException(header.text(4), header.text(5))
	case int32(header.int(1)) != call:
		return nil, errors.New("the answer belongs to another call")
	}
	body, size := protowire.ConsumeBytes(packet[size:])
	if size < 0 {
		return nil, errors.New("the answer is cut short")
	}
	return body, nil
}
