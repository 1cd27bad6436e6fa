package admin

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/internal/engine"
	"github.com/runnel-log/runnel/lib/forward"
	"github.com/runnel-log/runnel/plugin"
)

const largestInjection = 64 << 20

// Inject puts the events of a Forward message into the pipeline where a source's own go in, and returns once they are safe.
// If tag is empty, they get the source's.
func (c Collector) Inject(ctx context.Context, source, tag string, message []byte) error {
	answer, err := c.send(ctx, http.MethodPost, "/send", url.Values{"source": {source}, "tag": {tag}}, bytes.NewReader(message))
	if err != nil {
		return err
	}
	return answer.Close()
}

func inject(e *engine.Engine, r *http.Request) error {
	data, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, largestInjection))
	if err != nil {
		return err
	}
	entrance, err := e.Entrance(r.URL.Query().Get("source"))
	if err != nil {
		return err
	}
	rules := forward.Rules{Tag: cmp.Or(r.URL.Query().Get("tag"), entrance.Tag)}
	if rules.Tag == "" {
		return errors.New("the source has no one tag of its own, so name one")
	}
	var message forward.Message
	if _, err := new(forward.Decoder).Next(data, &message); err != nil {
		return err
	}
	return entrance.Emit(r.Context(), func(b *event.Batch, pass func()) { rules.Unpack(b, &message, plugin.EventsPerPass, pass) })
}
