package engine

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"time"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/buffer"
	"github.com/runnel-log/runnel/internal/state"
	"github.com/runnel-log/runnel/plugin"
)

// A plugin's dead letters are a buffer that never flushes, and drops its oldest chunk when full.
const (
	deadLetterSpace  = 256 << 20
	deadLetterMemory = 4 << 20 // without a state folder
	longestReason    = 2 << 10
)

// A Postmark says why and where an event became a dead letter. It is stored as the event's encoded bytes.
type Postmark struct {
	Reason  string       `json:"reason"`
	At      int64        `json:"at"` // seconds since the epoch
	Label   plugin.Label `json:"label"`
	Worker  int          `json:"worker"`
	Filters int          `json:"filters"` // how many the event had passed in the label
}

func (p *Postmark) Error() string { return p.Reason }

// postmarkOf reads the mark of an event that a buffer gave back.
func postmarkOf(e *event.Event) (mark Postmark, ok bool) {
	stored, _ := errors.AsType[buffer.Stored](e.Err())
	return mark, json.Unmarshal([]byte(stored), &mark) == nil && mark.Label != ""
}

// deadLetterOutput encodes dead letters. The buffer keeps each record beside its postmark.
type deadLetterOutput struct {
	section plugin.Buffering
}

func newDeadLetterTarget(space plugin.Size) *buffer.Target {
	return &buffer.Target{Encoding: "dead-letter", Output: &deadLetterOutput{plugin.Buffering{
		FlushMode: "lazy", FlushThreadCount: 1, ChunkFullThreshold: 1, TotalLimitSize: &space, OverflowAction: "drop_oldest_chunk",
	}}}
}

func (o *deadLetterOutput) Buffering() *plugin.Buffering { return &o.section }

func (o *deadLetterOutput) Write(context.Context, plugin.Chunk) error { return errors.ErrUnsupported }

func (o *deadLetterOutput) Encode(w *plugin.Encoder, e *event.Event) error {
	mark := e.Err().(*Postmark) //nolint:errorlint // set by deadLetter, just before
	b := w.Bytes
	b = event.String(mark.Reason[:min(len(mark.Reason), longestReason)]).AppendJSON(append(b, `{"reason":`...), nil)
	b = event.String(string(mark.Label)).AppendJSON(append(b, `,"label":`...), nil)
	b = strconv.AppendInt(append(b, `,"at":`...), mark.At, 10)
	b = strconv.AppendInt(append(b, `,"worker":`...), int64(mark.Worker), 10)
	b = strconv.AppendInt(append(b, `,"filters":`...), int64(mark.Filters), 10)
	b = append(b, "}\n"...)
	w.Bytes = b
	return nil
}

var postmarks event.Local[Postmark]

// deadLetter keeps an event that would otherwise end nowhere.
func (f *flow) deadLetter(n *node, e *event.Event, reason error) {
	if f.ownLog {
		return
	}
	f.deadLetters++
	dead := n.engine.deadLetters(n.home, n)
	now, mark := time.Now(), postmarks.In(f.batch.Arena)
	*mark = Postmark{reason.Error(), now.Unix(), f.label.name, f.label.worker, f.filters}
	letter := append(f.batch.Arena.Events(1), *e)
	letter[0].Fail(mark)
	if f.loadFor(dead, n.engine.deadLetterTarget).Encode(letter, false) > 0 {
		n.home.dropped.Add(1)
	}
	last, pause := n.home.warnedAt.Load(), f.pipeline.system.ErrorLogInterval
	if now.UnixNano()-last < int64(pause) || !n.home.warnedAt.CompareAndSwap(last, now.UnixNano()) {
		return
	}
	attrs := []any{"tag", e.Tag, "error", reason, "dead_letters", dead.Accepted.Load() + 1}
	if text, ok := e.Record().Get(event.UnparsedKey); ok && n.kind == plugin.KindInput {
		attrs = append(attrs, "text", text.Bytes())
	}
	n.log.Warn("events are being kept as dead letters; see runnel dead-letters", attrs...)
}

// deadLetters opens the dead letters of a home, on behalf of a node.
func (e *Engine) deadLetters(h *home, n *node) *buffer.Buffer {
	if dead := h.dead.Load(); dead != nil {
		return dead
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.dead.Load() == nil {
		dead, err := e.pool.Open(h.dir(state.DeadLetters), &buffer.Policy{Primary: e.deadLetterTarget, Log: n.log, Keep: true}, nil)
		if err != nil {
			n.log.Error("cannot open the dead letters, so new ones are kept in memory", "error", err)
			dead, _ = e.pool.Open("", &buffer.Policy{Primary: newDeadLetterTarget(deadLetterMemory), Log: n.log, Keep: true}, nil)
		}
		h.dead.Store(dead)
	}
	return h.dead.Load()
}
