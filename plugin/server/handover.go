package server

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/runnel-log/runnel/plugin"
)

// handOverTime is how long a connection waits, after a reload, for a server to adopt it.
const handOverTime = 30 * time.Second

// handOvers holds a chan *Conn for each kind of server. A sender that awaits
// no answers cannot tell what a closed connection lost, so a reload must not close it.
var handOvers sync.Map

func (s *Server) handOvers() chan *Conn {
	kind := fmt.Sprint(s.Addr(), s.protocol(), s.options.Transport.Server, s.options.Dialect)
	conns, _ := handOvers.LoadOrStore(kind, make(chan *Conn))
	return conns.(chan *Conn)
}

func (s *Server) stopReason(ctx context.Context) error {
	if s.options.Dialect != "" && errors.Is(context.Cause(ctx), plugin.ErrReload) {
		return plugin.ErrReload
	}
	return ErrStopped
}

func (s *Server) handOver(c *Conn) {
	c.deadlines.resume()
	select {
	case s.handOvers() <- c:
	case <-time.After(handOverTime):
		s.env.Log().Warn("closing a connection that the new configuration has no input for", "peer", c.RemoteAddr())
		c.finish()
	}
}

// adopt starts the connections that earlier servers hand over.
func (s *Server) adopt(ctx context.Context, slots chan<- struct{}, start func(*Conn)) {
	conns := s.handOvers()
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case c := <-conns:
			if !s.takeSlot(ctx, slots) {
				c.finish()
				return
			}
			start(c)
		}
	}
}
