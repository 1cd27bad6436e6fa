package forward_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
)

// dam is an output that fails until it is opened.
type dam struct {
	Buffer plugin.Buffering `section:"buffer"`
}

var damOpen atomic.Bool

func (d *dam) Buffering() *plugin.Buffering { return &d.Buffer }

func (*dam) Encode(w *plugin.Encoder, _ *event.Event) error {
	w.OwnMessagePack()
	return nil
}

func (*dam) Write(context.Context, plugin.Chunk) error {
	if !damOpen.Load() {
		return errors.New("the destination is down")
	}
	return nil
}

func init() {
	plugin.RegisterBufferedOutput("dam", "", func(_ plugin.Env, d dam) (plugin.BufferedOutput, error) { return &d, nil })
}

func TestFullBufferHoldsTheSenderBackAndLosesNothing(t *testing.T) {
	damOpen.Store(false)
	r := start(t, "", `dam
		<buffer>
		  total_limit_size 1m
		  chunk_limit_size 256k
		  flush_mode immediate
		  retry_type periodic
		  retry_wait 0.02
		</buffer>`)
	conn := r.dial("tcp")
	message := []byte(`["app",1,{"text":"` + strings.Repeat("x", 10_000) + `"}]`)

	var sent int64
	for blocked := false; !blocked; sent++ {
		if sent > 20_000 {
			t.Fatal("the input reads on although the buffer is full")
		}
		must(t, conn.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		n, err := conn.Write(message)
		blocked = errors.Is(err, os.ErrDeadlineExceeded)
		if blocked {
			damOpen.Store(true)
			must(t, conn.SetWriteDeadline(time.Now().Add(patience)))
			_, err = conn.Write(message[n:])
		}
		must(t, err)
	}
	r.Until("all is delivered", func() bool { return r.Status("dam").Delivered == sent })
}
