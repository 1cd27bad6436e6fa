package hdfs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"
)

// The operations of the data transfer protocol.
const (
	opWriteBlock = 80
	opReadBlock  = 81
)

// A block is a LocatedBlockProto, taken apart.
type block struct {
	pool      string
	id, stamp int64
	size      int64
	token     message
	nodes     []node
}

// A node is a DataNode that has, or is to have, a replica.
type node struct {
	info        message // DatanodeInfoProto
	storageType int64
	storageID   string
}

func parseBlock(located message) *block {
	id := located.get(1)
	b := &block{pool: id.text(1), id: id.int(2), stamp: id.int(3), size: id.int(4), token: located.get(5)}
	types, ids := located.all(7), located.all(8)
	for i, info := range located.all(3) {
		const disk = 1
		n := node{info: info, storageType: disk}
		if i < len(types) && i < len(ids) {
			n.storageType, n.storageID = types[i].number(), string(ids[i])
		}
		b.nodes = append(b.nodes, n)
	}
	return b
}

// extended returns b's ExtendedBlockProto.
func (b *block) extended() message {
	return about(b.pool).withInt(2, b.id).withInt(3, b.stamp).withInt(4, b.size)
}

func (n node) port() int64 { return n.info.get(1).int(4) }

func (n node) address(byName bool) string {
	host := n.info.get(1).text(1)
	if byName {
		host = n.info.get(1).text(2)
	}
	return net.JoinHostPort(host, strconv.FormatInt(n.port(), 10))
}

// A link is a connection to a DataNode that has agreed to an operation.
type link struct {
	conn net.Conn
	r    *bufio.Reader
	w    io.Writer
}

// A nodeError blames one DataNode of a block.
type nodeError struct {
	index int
	err   error
}

func (e *nodeError) Error() string { return e.err.Error() }
func (e *nodeError) Unwrap() error { return e.err }

// operate starts an operation at the first node of b. The request lacks its header.
// The error is a [*nodeError] if a DataNode is to blame.
func (c *Client) operate(ctx context.Context, b *block, op byte, request message) (*link, message, error) {
	if len(b.nodes) == 0 {
		return nil, nil, errors.New("no DataNode that holds the block can be reached")
	}
	login, err := c.loginFor(ctx, b)
	if err != nil {
		return nil, nil, err
	}
	blame := func(i int, err error) error {
		return &nodeError{i, fmt.Errorf("the DataNode %s: %w", b.nodes[i].address(false), err)}
	}
	conn, err := c.dial(ctx, b.nodes[0].address(c.Site.isTrue("dfs.client.use.datanode.hostname")))
	if err != nil {
		return nil, nil, blame(0, err)
	}
	defer c.limit(ctx, conn)()
	l := &link{conn, bufio.NewReaderSize(conn, 256), conn}
	header := message{}.with(1, message{}.with(1, b.extended()).with(2, b.token)).withText(2, c.name)
	answer, err := l.begin(login, op, request.with(1, header))
	if err == nil && answer.get(1) != nil && answer.int(1) == 0 {
		return l, answer, nil
	}
	conn.Close()
	if err == nil {
		err = fmt.Errorf("it answers with status %d %s", answer.int(1), answer.text(5))
	}
	bad := slices.IndexFunc(b.nodes, func(n node) bool { return n.address(false) == answer.text(2) || n.address(true) == answer.text(2) })
	return nil, nil, blame(max(bad, 0), err)
}

func (l *link) begin(login *digestLogin, op byte, request message) (message, error) {
	if login != nil {
		if err := login.run(l); err != nil {
			return nil, fmt.Errorf("SASL: %w", err)
		}
	}
	const version = 28
	if _, err := l.w.Write(append([]byte{0, version, op}, delimited(request)...)); err != nil {
		return nil, err
	}
	return readDelimited(l.r)
}

// shunned lists the DataNodes that have failed of late, oldest first. A NameNode
// goes on offering a dead one for ten minutes, unless it is asked not to.
type shunned struct {
	mu    sync.Mutex
	nodes []shunnedNode
}

type shunnedNode struct {
	node
	until time.Time
}

const shunFor = 3 * time.Minute

func (s *shunned) add(n node) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodes = append(s.nodes, shunnedNode{n, time.Now().Add(shunFor)})
}

func (s *shunned) list() []shunnedNode {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodes = slices.DeleteFunc(s.nodes, func(n shunnedNode) bool { return time.Now().After(n.until) })
	return slices.Clone(s.nodes)
}

// forgive drops the oldest, and reports whether there was one. It may have been blamed for a silent node behind it.
func (s *shunned) forgive() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.nodes) == 0 {
		return false
	}
	s.nodes = s.nodes[1:]
	return true
}
