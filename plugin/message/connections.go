package message

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/server"
)

// DefaultLimit is the most bytes in a message on a connection, unless the configuration says otherwise.
const DefaultLimit = 16 << 20

// maxSpans bounds the list of messages from one read.
const maxSpans = 8192

// Connections describes an input that reads messages from TCP or TLS connections.
type Connections struct {
	Address   server.Address
	Transport server.Transport
	Decoding  Decoding
	// Limit, if set, replaces DefaultLimit. A longer message is dropped and counted.
	Limit *plugin.Size
	// Delimiter ends each message, unless OctetCounted says that each starts with its length.
	Delimiter    string
	OctetCounted bool
	// Admit, if set, is asked whether a peer may connect.
	Admit func(server.Peer) bool
}

// Input builds the input.
func (c Connections) Input(env plugin.Env) (plugin.Input, error) {
	in := &connectionInput{decoding: c.Decoding, env: env, framer: framer{limit: DefaultLimit}}
	if c.Limit != nil {
		in.framer.limit = int(*c.Limit)
	}
	if !c.OctetCounted {
		if c.Delimiter == "" {
			return nil, plugin.Invalid("delimiter", "must not be empty")
		}
		in.framer.delimiter = []byte(c.Delimiter)
	}
	var err error
	in.Server, err = server.New(env, server.Options{
		Endpoint:   c.Address.TCP(),
		Transport:  c.Transport,
		MaxPending: in.framer.maxPending(),
		Admit:      c.Admit,
		Dialect:    fmt.Sprintf("messages delimited by %q", in.framer.delimiter),
	})
	return in, errors.Join(err, checkLimit(c.Limit))
}

type connectionInput struct {
	*server.Server
	decoding Decoding
	framer   framer // each connection gets a copy
	env      plugin.Env
}

func (in *connectionInput) Run(ctx context.Context, out plugin.Emitter) {
	in.Serve(ctx, func(conn *server.Conn) error {
		r := &reader{in: in, conn: conn, stream: out.Stream(), framer: in.framer, from: in.decoding.sender(conn.Peer())}
		r.framer.tooLong = r.dropped
		defer r.stream.Wait()
		return r.read()
	})
}

// A reader serves one connection.
type reader struct {
	in     *connectionInput
	conn   *server.Conn
	stream plugin.Stream
	framer framer
	from   Sender
}

func (r *reader) read() error {
	for {
		data, err := r.conn.Fill(max(r.framer.need, 1))
		if err != nil {
			return r.finish(data, err)
		}
		if err := r.emitMessages(data); err != nil {
			data, _ = r.conn.Fill(0)
			return r.finish(data, err)
		}
	}
}

// emitMessages emits the whole messages in the pending bytes, and leaves the rest pending.
func (r *reader) emitMessages(data []byte) (err error) {
	j, used := newJob(r), 0
	for len(j.messages) < maxSpans {
		message, found, size, failure := r.framer.next(data[used:])
		err = failure
		if size == 0 {
			break
		}
		if found {
			j.messages = append(j.messages, span{used + message.start, used + message.end})
		}
		used += size
	}
	more := len(j.messages) == maxSpans
	if more {
		r.framer.need = 0
	}
	switch {
	case len(j.messages) == 0:
		j.recycle()
		r.conn.Discard(used)
	case r.conn.Busy() && !more:
		j.owned = r.conn.Take(used)
		j.data = j.owned.Bytes
		r.stream.Go(unrepeatable, j.produce)
	default:
		j.data = data
		r.stream.Emit(unrepeatable, j.produce)
		r.conn.Discard(used)
	}
	return err
}

// finish deals with what is left when reading ends for the given reason, and returns the connection's error.
func (r *reader) finish(rest []byte, reason error) error {
	if errors.Is(reason, plugin.ErrReload) {
		if r.framer.skipping || r.framer.skip > 0 {
			return server.ErrStopped // the next reader would take the rest of a dropped message for a new one
		}
		return reason
	}
	whole := errors.Is(reason, io.EOF) && r.framer.last(rest)
	if len(rest) == 0 || r.framer.skipping {
		return reason
	}
	r.stream.Emit(unrepeatable, func(b *event.Batch, _ func()) {
		b.Tag = r.in.decoding.Tag
		if whole {
			r.in.decoding.Decode(b, rest, &r.from)
		} else {
			Unparsed(b, rest, fmt.Errorf("the connection ended before the message did: %w", reason))
		}
	})
	return reason
}

func (r *reader) dropped(head []byte) {
	r.in.env.CountDropped(1)
	r.in.env.Log().Warn("dropped a message that is longer than message_length_limit",
		"peer", r.conn.RemoteAddr(), "limit", r.framer.limit, "head", string(head[:min(len(head), 32)]))
}

// A job is the messages of one read.
type job struct {
	reader   *reader
	data     []byte
	owned    server.Buffer // holds data, if the connection has gone on reading
	messages []span
	produce  plugin.Producer // j.decode, kept so that a job allocates nothing
}

var jobs sync.Pool

func newJob(r *reader) *job {
	j, ok := jobs.Get().(*job)
	if !ok {
		j = new(job)
		j.produce = j.decode
	}
	j.reader = r
	return j
}

func (j *job) decode(b *event.Batch, pass func()) {
	defer j.recycle()
	decoding := &j.reader.in.decoding
	b.Tag = decoding.Tag
	for _, m := range j.messages {
		decoding.Decode(b, j.data[m.start:m.end:m.end], &j.reader.from)
		if len(b.Events) >= plugin.EventsPerPass {
			pass()
		}
	}
	pass()
}

func (j *job) recycle() {
	j.owned.Release()
	j.reader, j.data, j.messages = nil, nil, j.messages[:0]
	jobs.Put(j)
}
