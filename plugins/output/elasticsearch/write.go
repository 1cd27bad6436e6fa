package elasticsearch

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/runnel-log/runnel/event"
	"github.com/runnel-log/runnel/plugin"
	"github.com/runnel-log/runnel/plugin/httpclient"
)

// A destination is where one bulk request goes.
type destination struct {
	hosts string
	index string // in the URL, if any
}

func (o *output) Write(ctx context.Context, c plugin.Chunk) error {
	to, err := o.destination(c.Key())
	if err != nil {
		return err
	}
	if err := o.setup.forChunk(ctx, to.hosts, c.Key()); err != nil {
		return err
	}
	failures, err := o.deliver(ctx, to, c)
	if err != nil || len(failures) == 0 {
		return err
	}
	slices.SortFunc(failures, func(a, b plugin.Failure) int { return cmp.Compare(a.Index, b.Index) })
	if o.RetryTag != "" {
		failures = o.retag(ctx, c, failures)
	}
	if len(failures) == 0 {
		return nil
	}
	return failures
}

// deliver sends the chunk as it is, if it can be one request, and otherwise piece by piece.
func (o *output) deliver(ctx context.Context, to destination, c plugin.Chunk) (plugin.Partial, error) {
	if !o.rewrites() && (o.SplitAbove < 0 || c.Size() <= int64(o.SplitAbove)) {
		failures, err := o.bulk(ctx, to, c, c.Len())
		if err == nil {
			return failures, nil
		}
		err = o.verdict(c.Key(), err)
		switch {
		case errors.Is(err, event.ErrDropped):
			return plugin.DropAll(c), nil
		case !errors.Is(err, errMalformed):
			return nil, err
		}
	}
	return o.deliverInParts(ctx, to, c)
}

// bulk sends one request, and returns the failures of its documents or the error of the whole.
func (o *output) bulk(ctx context.Context, to destination, body httpclient.Body, documents int) (failures plugin.Partial, err error) {
	path := []string{to.index, "_bulk"}
	if to.index == "" {
		path = path[1:]
	}
	// An item may quote its document, with escapes, in each of a few nested causes.
	maxAnswer := 1<<20 + 8*body.Size() + int64(documents)<<14
	err = o.client.do(ctx, call{
		hosts: to.hosts, method: http.MethodPost, path: path, query: bulkQuery, body: body, isBulk: true,
		read: func(r io.Reader) error {
			refusals, err := readAnswer(io.LimitReader(r, maxAnswer), documents)
			for _, r := range refusals {
				failures = append(failures, plugin.Failure{Index: r.position, Err: o.fate(r)})
			}
			return err
		},
	})
	return failures, err
}
